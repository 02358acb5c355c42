import array
import gc
import io
import marshal
import os
import pickle
import sys
import tempfile

heard = []
sys.addaudithook(lambda *event: heard.append(event))


def show(prefix):
    print([event for event in heard if event[0].startswith(prefix)])
    heard.clear()


heard.clear()
marshal.loads(bytearray(marshal.dumps(5, 2)))
marshal.dump(None, io.BytesIO(), 3)
marshal.load(io.BytesIO(b"N"))
show("marshal")
pickle.loads(b"c__builtin__\nlen\n.")
show("pickle")
array.array("b"), array.array("b", [1])
show("array")
gc.get_referents(1, 2), gc.get_objects(0)
show("gc")

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "audited.py")
    open(path, "w").close()
    sys.path.insert(0, folder)
    heard.clear()
    import audited
    import audited

    for event, arguments in heard:
        if event == "import":
            print(event, arguments[:2], arguments[2:] == (sys.path, sys.meta_path, sys.path_hooks))
        elif event == "open" and arguments[0] == path:
            print("source opened", arguments[1])


class Faulty:
    def __del__(self):
        raise KeyError("lost")


sys.unraisablehook = lambda _: None
Faulty()
print([(it[0] is sys.unraisablehook, it[1].exc_value) for name, it in heard if "unrais" in name])
