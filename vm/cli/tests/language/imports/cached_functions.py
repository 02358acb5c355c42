# Functions from a bytecode cache are the same as those from their source, whether or not they have run.
import importlib
import inspect
import marshal
import os
import sys
import tempfile
import traceback

SOURCE = '''
def outer(a, /, b=2.5, *rest, c=b"c", **more):
    "The doc."
    def inner(d: int):
        class Local:
            table = {k: (k, ("é", 10**30, ...)) for k in "ab" if k in {"a", "z"}}
        return Local.table, a, rest[1:], 1 / d
    return inner

def deep():
    return ((((((((((((((((1,),),),),),),),),),),),),),),),)

async def later():
    yield lambda: 1j
'''


def load(folder):
    sys.modules.pop("cached", None)
    sys.path[0] = folder
    importlib.invalidate_caches()
    return importlib.import_module("cached")


sys.dont_write_bytecode = False
with tempfile.TemporaryDirectory() as top:
    first, moved = os.path.join(top, "first"), os.path.join(top, "moved")
    os.mkdir(first)
    with open(os.path.join(first, "cached.py"), "w", encoding="utf-8") as file:
        file.write(SOURCE)
    fresh = load(first)
    for name in ("outer", "deep", "later"):
        ours, theirs = getattr(load(first), name).__code__, getattr(fresh, name).__code__
        print(name, ours == theirs, hash(ours) == hash(theirs), marshal.loads(marshal.dumps(ours)) == theirs)
    print(inspect.signature(load(first).outer), load(first).outer.__doc__, load(first).deep())
    print(load(first).outer(1, 2, 3, 4)(2), load(first).outer(1).__annotations__)
    with open(fresh.__cached__, "rb") as file:
        print(marshal.loads(file.read()[16:]).co_names)
    os.rename(first, moved)
    try:
        load(moved).outer(1)(0)
    except ZeroDivisionError as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        print(os.path.relpath(frame.filename, top), frame.lineno, frame.name, frame.line)
