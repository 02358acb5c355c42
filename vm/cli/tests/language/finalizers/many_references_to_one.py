"""Weak references to an object, and the subclasses of a class, keep their order as some die."""

import gc
import weakref


class Target:
    pass


def watch(name):
    return weakref.ref(target, lambda reference: print("called", name))


target = Target()
references = {name: watch(name) for name in "abcdef"}
proxy, plain = weakref.proxy(target), weakref.ref(target)
print(weakref.proxy(target) is proxy, weakref.ref(target) is plain, target.__weakref__ is plain)
del references["a"], references["d"], references["f"], proxy
references["g"] = watch("g")
proxy = weakref.proxy(target)
print(weakref.proxy(target) is proxy, weakref.ref(target) is plain)
del plain
print(weakref.proxy(target) is proxy, weakref.getweakrefcount(target))
del target


class Mixin:
    pass


heirs = {name: type(name, (Target, Mixin) if name in "BE" else (Target,), {}) for name in "ABCDE"}
heirs["F"] = type("F", (Mixin,), {})
del heirs["A"], heirs["E"]
gc.collect()
heirs["C"].__bases__ = (Mixin, Target)
print(*([it.__name__ for it in base.__subclasses__()] for base in (Target, Mixin)))
