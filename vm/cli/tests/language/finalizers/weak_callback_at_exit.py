# With no other finalizer about, a program's own weak reference callback still runs at exit.
import os
import sys
import weakref


class Owner:
    pass


owner = Owner()
sys.kept = weakref.ref(owner, eval("lambda reference: write(1, b'gone')", {"write": os.write}))
print("end", flush=True)
