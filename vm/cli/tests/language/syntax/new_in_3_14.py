# The syntax that Python 3.14 added, and its warnings and suggestions.
import annotationlib
import traceback
import warnings

name, width = "x", 4
template = t"a {name!r:>{width}} {width = }" t"{ name }"
print(template.strings, [(it.expression, it.conversion, it.format_spec) for it in template.interpolations])

try:
    raise KeyError
except ValueError, KeyError:
    print("caught")


def scale(size: Missing, by: list[Missing] = ()) -> int:
    pass


class Odd:
    __classdict__: int


class Outer:
    size: int

    def method[T](self, item: T):
        pass


print(annotationlib.get_annotations(scale, format=annotationlib.Format.STRING))
print(type(annotationlib.get_annotations(scale, format=annotationlib.Format.FORWARDREF)["size"]))
print(Odd.__annotations__)
print([it.__annotate__.__qualname__ for it in (scale, Outer, Outer.method)])
print(scale.__annotate__.__code__.co_qualname)

for source in (
    "def f():\n  try: pass\n  finally: return",
    "for x in y:\n  try: pass\n  finally: break",
    "try: pass\nfinally:\n  for x in y: continue",
    "'\\q' 1",
):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            compile(source, "<test>", "exec")
        except SyntaxError as error:
            print(error.msg)
    print([str(it.message)[:40] for it in caught])

for source in ("whille x:\n  pass", "fur a in b: pass", "improt os", "[x for x in y\nof x]"):
    try:
        compile(source, "<test>", "exec")
    except SyntaxError as error:
        print(traceback.format_exception_only(error)[-1], end="")
