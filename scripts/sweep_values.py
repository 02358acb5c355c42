"""The values that the sweep passes, as source, so that each call gets fresh ones."""

import importlib
import sys
from collections.abc import Generator
from typing import Any


class Index:
    """A number in disguise."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __index__(self) -> int:
        return self.number


class Liar:
    """A sequence that is far shorter than it says."""

    def __len__(self) -> int:
        return sys.maxsize

    def __getitem__(self, index: int) -> int:
        return (1, 2)[index]


class Anything:
    """Has every method, and each returns the same value."""

    def __init__(self, answer: object) -> None:
        self.answer = answer

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *_, **__: self.answer


def after(value: Any, method: str) -> Any:
    getattr(value, method)()
    return value


def looped() -> list[object]:
    items: list[object] = []
    items.append(items)
    return items


def generator() -> Generator[int]:
    yield 1


def traceback() -> object:
    try:
        raise KeyError
    except KeyError as error:
        return error.__traceback__


MODULES = """
    _contextvars _csv _functools _hashlib _io _pickle _struct array collections datetime itertools
    mmap operator posix re select time types typing weakref zlib
"""
SCOPE: dict[str, Any] = {
    **globals(),
    **{name: importlib.import_module(name) for name in MODULES.split()},
    **{
        f"Sub{base.__name__.title()}": type("Sub", (base,), {})
        for base in (bytes, dict, float, int, list, str, tuple)
    },
}

# No path here leads out of the working folder.
ARGUMENTS = r"""
None
True
0
1
2
-1
7
255
0x110000
2**31 - 1
-(2**31)
2**32
2**62
2**63 - 1
-(2**63)
2**64
-(10**400)
0.5
-1e308
float("inf")
float("nan")
1j
""
"a"
"é\ud800𝄞"
"a\0b"
"utf-8"
"%s{}%"
b""
b"a"
b"\xff\xfe\x00\x80" * 4
bytearray(b"abcd")
memoryview(bytearray(8))[::-2]
memoryview(bytes(8)).cast("i", (1, 2))
after(memoryview(b"a"), "release")
array.array("d", [1])
()
(1,)
(1, 2)
("a", "b", None)
(2**63 - 1,) * 9
[]
[3, 1, 2]
["a", b"b"]
[(1, 2)]
looped()
{}
{"a": 1}
{1: ()}
{1, 2}
range(2**62)
slice(None, None, -(2**63))
slice(1, 2**63)
iter("ab")
object()
int
KeyError
KeyError(1)
len
lambda *a, **k: a
Index(2**63 - 1)
Index(-1)
Liar()
Anything(2**62)
Anything(b"abc")
Anything("é")
SubInt(3)
SubFloat(2)
SubStr("é")
SubBytes(b"a")
SubList([1])
SubTuple((1,))
SubDict(a=1)
_io.BytesIO(b"a\nb")
_io.StringIO("a\nb")
datetime.timedelta.max
datetime.datetime.min
""".strip().splitlines()

# Instances that wrong arguments would hardly make.
RECEIVERS = r"""
"aé b\tc"
b"a b\tc"
5
10**30
range(1, 9, 3)
frozenset([1])
{1: 2}.keys()
{1: 2}.values()
{1: 2}.items()
iter({1: 2})
iter({1: 2}.items())
reversed({1: 2}.values())
iter([1, 2])
reversed([1, 2])
reversed((1, 2))
iter((1, 2))
iter({1})
iter(b"ab")
iter(bytearray(2))
iter("éa")
iter(range(3))
iter(range(2**70))
iter(Liar())
iter(int, 1)
iter(memoryview(b"ab"))
iter(array.array("b", [1]))
memoryview(bytearray(8))
array.array("w", "ab")
generator()
after(generator(), "__next__")
after(generator(), "close")
(lambda: 0).__code__
(lambda x: lambda: x)(1).__closure__[0]
traceback()
traceback().tb_frame
traceback().tb_frame.f_locals
type("Kind", (), {})
types.MappingProxyType({1: 2})
types.MethodType(len, 1)
types.ModuleType("a")
types.SimpleNamespace(a=1)
[].append
(1).__add__
property(len, len, len)
super(int, 1)
list[typing.AnyStr]
int | str
typing.ParamSpec("P")
typing.TypeVarTuple("T")
typing.TypeAliasType("A", int)
ExceptionGroup("a", [KeyError()])
OSError(2, "a", "b")
SyntaxError("a", ("b", 1, 2, "c"))
UnicodeDecodeError("a", b"b", 0, 9, "c")
UnicodeEncodeError("a", "b", -9, 1, "c")
collections.deque([1, 2, 3], 5)
iter(collections.deque([1]))
collections.OrderedDict(a=1, b=2)
collections.OrderedDict(a=1).items()
collections.defaultdict(int, a=1)
datetime.date.max
datetime.datetime.max.replace(tzinfo=datetime.UTC)
datetime.time(1, tzinfo=datetime.UTC)
datetime.UTC
itertools.tee("ab")[0]
next(itertools.groupby("aa"))[1]
_functools.partial(max, 1)
_functools.cmp_to_key(max)(1)
_contextvars.ContextVar("a").set(1)
_csv.reader(["a,b"])
_csv.writer(_io.StringIO())
_hashlib.new("sha256")
_hashlib.new("shake_128")
_hashlib.hmac_new(b"", None, "md5")
_io.FileIO("file", "w+") if "Class" in globals() else None
_io.BufferedReader(_io.BytesIO(b"a\nb"))
_io.BufferedWriter(_io.BytesIO())
_io.BufferedRandom(_io.BytesIO(b"a\nb"), 2)
_io.BufferedRWPair(_io.BytesIO(b"a"), _io.BytesIO())
_io.TextIOWrapper(_io.BytesIO(b"a\r\n\xc3\xa9"), "utf-8")
_io.TextIOWrapper(_io.BytesIO(), "utf-16")
after(_io.BytesIO(), "close")
after(_io.StringIO(), "close")
_pickle.Pickler(_io.BytesIO()).memo
_pickle.Unpickler(_io.BytesIO(b"N."))
_struct.Struct("2ih")
_struct.iter_unpack("b", b"ab")
mmap.mmap(-1, 16)
after(mmap.mmap(-1, 16), "close")
posix.stat(".")
posix.scandir()
re.compile("(a)(?P<b>b)?")
re.match("(a)(?P<b>b)?", "a")
re.compile("a").scanner("aa")
select.poll()
time.gmtime(0)
weakref.ref(Liar)
weakref.proxy(Liar)
zlib.compressobj()
zlib.decompressobj()
""".strip().splitlines()
