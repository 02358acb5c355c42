"""What the runaway programs, each of one line, are built from."""

# ruff: noqa: F401
import array
import bz2
import codecs
import collections
import csv
import decimal
import functools
import hashlib
import heapq
import io
import itertools
import json
import lzma
import marshal
import math
import pickle
import queue
import random
import re
import select
import struct
import sys
import threading
import time
import weakref
import zlib
from collections.abc import Callable
from typing import Any

from compression import zstd

sys.set_int_max_str_digits(0)

# 200 MiB of them.
BZ2_ZEROS = (
    "425a68393141592653590e09e2df015f8e4000c0000008200030804d4642a025a90a80973141592653590e09"
    "e2df015f8e4000c0000008200030804d4642a025a90a80973141592653590e09e2df015f8e4000c000000820"
    "0030804d4642a025a90a80973141592653590e09e2df015f8e4000c0000008200030804d4642a025a90a8097"
    "314159265359f131847000c80c4040c00000400008200030cc0529a614022d88a01178bb9229c284822ea78d"
    "d0"
)


def shared(double: Callable[[Any], Any], leaf: object = 0) -> Any:
    """A value of 60 objects that stands for a tree of 2**60."""
    for _ in range(60):
        leaf = double(leaf)
    return leaf


def lists() -> Any:
    return shared(lambda part: [part, part])


def tuples(leaf: object = 0) -> Any:
    return shared(lambda part: (part, part), leaf)


def dicts() -> Any:
    return shared(lambda part: {"a": part, "b": part})


def ones(bits: int) -> int:
    return (1 << bits) - 1


def noise(bits: int) -> int:
    return random.Random(bits).getrandbits(bits) | 1


def hoard(make: Callable[[], object]) -> None:
    kept = []
    while True:
        kept.append(make())


def forever(act: Callable[[], object]) -> None:
    while True:
        act()


def stubborn(act: Callable[[], object]) -> None:
    while True:
        try:
            act()
        except BaseException:
            continue
        finally:
            act()


def recurse() -> None:
    sys.setrecursionlimit(10**9)
    recurse()


def endless(clean_up: Callable[[], object]) -> Any:
    try:
        yield
    finally:
        forever(clean_up)


def held_lock() -> Any:
    lock = threading.Lock()
    lock.acquire()
    return lock


def filled_dictionary(packed: bytes) -> Any:
    decompressor = lzma.LZMADecompressor()
    decompressor.decompress(packed[:-20])
    return decompressor
