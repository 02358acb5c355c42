# The words and the place of syntax errors, with at least one for each rule that gives them.
SOURCES = r"""
import a as b.c
try: pass⏎except E as a.b:⏎  pass
match x:⏎  case (1 as a) | (2 as b()): pass
[x for x if y]
for i < (): pass
f() = 1
a, b += 1
x, y: int
del f()
(a.b := 1)
def f(*, **k): pass
def f(a, /*, b): pass
lambda *a, *b: 0
def f(a, b=, c): pass
def f(*a=1): pass
def f(a, (b, c)): pass
def f[*T: int](): pass
f(a=1, b)
f(**a, *b)
f(*a=1)
f(True=1)
f((a)=1)
f(a=)
f(a for a in b, c)
f(a=b for b in c)
(*a)
(**a)
a[*]
[a, b for a in c]
x = 1 if y else pass
x = pass if y else 1
x = 1 if y
{1: 2, 3:}
'say 'hello there' now'
b'' ''
1 <> 2
if x: pass⏎else: pass⏎elif y: pass
try: pass⏎except A, B as c: pass
try: pass⏎except A: pass⏎except* B: pass
from a import b,
import a from b
def f() -> : pass
while x
class C:
print "hello"
if x = 1: pass
f(a b)
x = (1,⏎y = 2
x = 1 +  # comment
await = 1
ub''
1e+
f'{a b}'
f'{a $}'
f'{}'
f'{a! r}'
f'{a!z}'
f'{1, lambda: x}'
f'{+ lambda: x}'
f'{a:⏎}'
f'{a#}'
f'}'
t'{a'
f'{"a}'
"""
for source in SOURCES.strip().split("\n"):
    try:
        compile(source.replace("⏎", "\n"), "<test>", "exec")
    except SyntaxError as error:
        place = f"{error.lineno}:{error.offset}-{error.end_lineno}:{error.end_offset}"
        print(ascii(source), place, error.msg)
    else:
        print(ascii(source), "compiles")

for contents in (b"x = 1\n'\xc3\xa9' \xff\n", b"\xef\xbb\xbf\n# coding: latin-1\n"):
    try:
        compile(contents, "<test>", "exec")
    except SyntaxError as error:
        print(error.lineno, error.offset, ascii(error.text))
