import copy
import types


def outer(a, /, b=2, *rest, c: int = 3, **more) -> str:
    """Doc."""
    return lambda: (a, b, c)


code = outer.__code__
print(code.co_varnames, code.co_cellvars, code.co_argcount, code.co_posonlyargcount, code.co_nlocals)
print(outer.__defaults__, outer.__kwdefaults__, outer.__annotations__, outer.__doc__)
print(list(code.co_lines()), list(code.co_positions())[-1])
print(code == code.replace(), code == code.replace(co_name="other"), hash(code) == hash(copy.replace(code)))

inner = outer(1)
cells = tuple(types.CellType(value) for value in "xyz")
print(types.FunctionType(inner.__code__, {}, "rebuilt", None, cells)(), inner.__closure__[0] < types.CellType(2))

for action in (
    lambda: types.FunctionType(inner.__code__, {}),
    lambda: types.FunctionType(inner.__code__, {}, closure=cells[:1]),
    lambda: setattr(outer, "__code__", inner.__code__),
    lambda: setattr(outer, "__defaults__", [1]),
    lambda: code.replace(co_nlocals=0),
    lambda: types.CellType().cell_contents,
):
    try:
        action()
    except (TypeError, ValueError) as error:
        print(type(error).__name__, error)

bound = types.MethodType(outer, 7)
print(bound, bound.__doc__, bound == types.MethodType(outer, 7), bound()())
print(len, list.append, int.__add__, [].append.__qualname__, (1).__add__.__self__, dict.fromkeys.__self__)
print(staticmethod(outer).__annotations__, classmethod(outer).__qualname__, property(outer).__name__)
