# Type comments, the optimized tree, older versions, and the future's `<>`.
import ast


def show(source, **options):
    try:
        print(ast.dump(ast.parse(source, **options)))
    except SyntaxError as error:
        print(error.msg)


for source in (
    "x = 1  # type: int",
    "for x in y:  # type: int\n  pass",
    "with a as b:  # type: T\n  pass  # type: ignore[misc]\n",
    "def f(a,  # type: int\n  b=(1)  # type: str\n):\n  # type: (...) -> None\n  pass",
    "def f():  # type: () -> a\n  # type: () -> b\n  pass",
    "print(x)  # type: int",
    "x = 1  # type: ignored",
    "def f(*,  # type: int\n  a): pass",
):
    show(source, type_comments=True)
show("print(x)  # type: int")
show('u"a" f"{b}u"')

for source in ("() -> int", "(a, *b, **c) -> d[e]", "(*a, b) -> c", "(a,) -> b", "(a) -> b, c", "a"):
    show(source, mode="func_type")

for source in (
    "'%s: %5r' % (a, __debug__)",
    "'%d' % (a,)",
    "match x:\n  case -1 - 2j | {-3: _}: pass",
    "def f():\n  'doc'",
    "class C:\n  'doc'\n  'not doc'",
    "from __future__ import annotations\nx: '%s' % (a,)",
):
    show(source, optimize=2)

tree = ast.parse("x = __debug__")
copy = compile(tree, "<test>", "exec", ast.PyCF_OPTIMIZED_AST)
print(ast.unparse(tree), ast.unparse(copy), sep="; ")

for minor, source in ((4, "a @ b"), (5, "1_000"), (5, "x: int"), (12, "type A[*T = x] = y")):
    show(source, feature_version=minor)

show("from __future__ import barry_as_FLUFL\n1 <> 2")
show("from __future__ import barry_as_FLUFL\n1 != 2")

for source, field, value in (("def f(): pass", "name", "None"), ("import a", "names", [])):
    tree = ast.parse(source)
    setattr(tree.body[0], field, value)
    try:
        compile(tree, "<test>", "exec")
    except ValueError as error:
        print(error)
