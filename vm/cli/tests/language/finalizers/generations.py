import gc
import weakref


class Node:
    def __init__(self):
        self.itself = self


def generation_of(value):
    return [n for n in range(3) if any(it is value for it in gc.get_objects(generation=n))]


gc.collect()
cycle = [None] * 3
cycle[0] = cycle
for generation in range(3):
    print(generation_of(cycle))
    gc.collect(generation)

phases = []
gc.callbacks.append(lambda phase, info: phases.append(phase))
watcher, kept = weakref.ref(Node()), []
while watcher() is not None and len(kept) < 20_000:
    kept.append([])
print("collected unasked:", watcher() is None, phases[:2])
gc.callbacks.clear()

gc.collect()
gc.set_debug(gc.DEBUG_SAVEALL)
del cycle
print(gc.collect(), gc.garbage)
gc.set_debug(0)

watcher = weakref.ref(Node())
gc.freeze()
gc.collect()
print("frozen:", watcher() is not None, gc.get_freeze_count() > 0)
gc.unfreeze()
gc.collect()
print("thawed:", watcher() is None, gc.get_freeze_count())

print(sorted(gc.get_referents([1, 2.5], (3,))))
print([gc.is_tracked(it) for it in (object(), 1j, bytearray(), int, Node, Node(), [])])
