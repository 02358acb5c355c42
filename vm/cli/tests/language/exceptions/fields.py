import copy

errors = [
    OSError(2, "missing", "a", None, "b"),
    OSError(13, "denied"),
    OSError("bare"),
    BlockingIOError(11, "busy", 5),
    SyntaxError("bad", ("dir/file.py", 3, 4, "text")),
    ImportError("gone", name="module", path="path"),
    KeyError(""),
    StopIteration(1, 2),
    SystemExit(1, 2),
    AttributeError("absent", name="x"),
    UnicodeEncodeError("ascii", "a\u20ac", 1, 2, "too high"),
    UnicodeDecodeError("utf-8", bytearray(b"\xff\xfe"), 0, 2, "invalid"),
    UnicodeTranslateError("\U0001f600", 0, 1, "unmapped"),
]
names = "errno filename2 characters_written lineno name path value code object".split()
for error in map(copy.copy, errors):
    print(repr(error), error, {name: getattr(error, name) for name in names if hasattr(error, name)})


class Custom(OSError):
    def __init__(self, extra):
        super().__init__(2, extra)


print(repr(Custom("extra")), Custom("extra").errno)

group = BaseExceptionGroup("all", [ValueError(1), ExceptionGroup("inner", [TypeError(2), ValueError(3)])])
group.add_note("note")
matching, rest = group.split(ValueError)
print(type(group).__name__, group, repr(matching), repr(rest), rest.__notes__, group.subgroup(KeyError))
for members in ([], [1], [KeyboardInterrupt()]):
    try:
        ExceptionGroup("bad", members)
    except (TypeError, ValueError) as error:
        print(error)
