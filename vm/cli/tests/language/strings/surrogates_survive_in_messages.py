"""A name with a lone surrogate, as from a file name, keeps it in every message and repr."""
import types

ODD = "a\udc80\ufffdb"


def show(action):
    try:
        print(ascii(action()))
    except Exception as error:
        print(type(error).__name__, ascii(str(error)))


class Odd:
    def __repr__(self):
        return ODD


def function():
    pass


function.__qualname__ = ODD
show(lambda: getattr(1, ODD))
show(lambda: getattr(types, ODD))
show(lambda: function(1))
show(lambda: (lambda: 0)(**{ODD: 1}))
show(lambda: repr(types.SimpleNamespace(**{ODD: 1})))
show(lambda: repr(slice(Odd())))
show(lambda: repr(ValueError(Odd())))
show(lambda: repr(function).split(" at ")[0])
show(lambda: repr(compile("", ODD, "exec")).split(", ")[1])
show(lambda: str(OSError(1, ODD)))
show(lambda: str(SyntaxError(ODD, (ODD, 1, 1, ""))))
show(lambda: str(ExceptionGroup(ODD, [KeyError()])))
show(lambda: str(UnicodeDecodeError("x", b"a", 0, 1, ODD)))
show(lambda: repr(list[Odd()]))
show(lambda: repr(staticmethod(Odd())))
show(lambda: __import__(ODD))
