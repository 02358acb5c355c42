# Python calls use no native stack, and the limit is exact.
import sys


def depth(n):
    try:
        return depth(n + 1)
    except RecursionError:
        return n


def total(n):
    a = b = c = d = e = f = g = h = i = j = n
    return n and total(n - 1) + j


def chain(n):
    yield from chain(n - 1) if n else [n]


print(depth(0), depth(0))
sys.setrecursionlimit(200_000)
print(total(150_000), total(150_000), list(chain(2_000)))
