import codeop
import warnings

namespace = {}
exec(b"# coding: cp1252\nprice = '\x80'", namespace)
print(namespace["price"], eval("  a + 1", {"a": 1}), eval("a", {}, {"a": 2}))
exec(compile("1 + 1; None; 'shown'", "<prompt>", "single"))
print([codeop.compile_command(source) is None for source in ("if x:", "(1,", "x", "if x: y\n")])

future = {}
exec("from __future__ import annotations\ndef f(a: list[int | None], *b: lambda x=1: -x ** 2): ...", future)
print(future["f"].__annotations__)

try:
    compile("x = 1\nif x = 2: pass\n", "file.py", "exec")
except SyntaxError as error:
    print(error.args)

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    compile("\n1()", "file.py", "exec")
print([(it.category, it.filename, it.lineno, str(it.message)) for it in caught])
