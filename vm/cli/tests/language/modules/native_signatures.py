"""Natives show CPython's signatures, and `open` is one object."""

import atexit
import collections
import functools
import hashlib
import inspect
import io
import itertools
import operator
import pickle
import re
import weakref

for native in (
    re.Pattern.search,
    re.Match.span,
    hashlib.blake2s,
    io.BytesIO.read,
    io.TextIOWrapper.reconfigure,
    collections.deque.__setitem__,
    weakref.ProxyType.__xor__,
    itertools.starmap,
    atexit.register,
    set.add,
):
    print(inspect.signature(native))
print(open is io.open, open.__module__, pickle.loads(pickle.dumps(open)) is open)


class Labelled(itertools.chain):
    def __init__(self, *parts, label):
        self.label = label


print(list(Labelled("ab", "c", label="letters")))
print(inspect.signature(operator.itemgetter(1)), inspect.signature(functools.cmp_to_key(max)))
