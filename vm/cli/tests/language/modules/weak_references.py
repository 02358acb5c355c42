import gc
import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence


class Thing(list):
    __hash__ = object.__hash__


thing = Thing([1])
plain = weakref.ref(thing)
noisy = weakref.ref(thing, lambda reference: print("gone", reference()))
proxy = weakref.proxy(thing)
print(plain is weakref.ref(thing), plain == noisy, weakref.getweakrefcount(thing))
print(proxy + [2], len(proxy), isinstance(proxy, Thing), proxy == [1])
table = weakref.WeakValueDictionary(key=thing)
del thing
print(plain(), plain == noisy, len(table))
try:
    proxy.append
except ReferenceError as error:
    print(error)


class Shape(ABC):
    @abstractmethod
    def area(self): ...


class Pair:
    __len__ = lambda self: 2
    __getitem__ = lambda self, index: "ab"[index]


print(Shape.__abstractmethods__, isinstance(Pair(), Sequence))
Sequence.register(Pair)
match Pair():
    case [a, b]:
        print(isinstance(Pair(), Sequence), a, b)
registered = weakref.ref(Pair)
del Pair
gc.collect()
print(registered())
