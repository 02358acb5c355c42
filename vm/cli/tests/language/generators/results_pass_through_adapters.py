# An iterator that ends with its source lets that StopIteration through. Others end plainly.
import sys
from itertools import *


def generator():
    yield (1,)
    return "returned"


class Stopping:
    def __iter__(self):
        return self

    def __next__(self):
        raise StopIteration("raised")


def delegate(iterator):
    print((yield from iterator), end=" ")


def loop(iterator):
    for _ in iterator:
        pass


def tracer(frame, event, argument):
    if event == "exception" and frame.f_code in (loop.__code__, delegate.__code__):
        print("traced", argument[1].args, end=" ")
    return tracer


adapters = """zip(it); zip(it, strict=True); enumerate(it); map(str, it); map(str, it, strict=True);
    map(max, it, it); filter(None, it); islice(it, 3); islice(it, 3, 5); chain(it); accumulate(it);
    takewhile(bool, it); dropwhile(bool, it); starmap(bool, it); filterfalse(None, it); pairwise(it);
    zip_longest(it); groupby(it); compress(it, count()); tee(it)[0]; batched(it, 2);
    iter(it.__next__, None); enumerate(zip(it))"""
for adapter in map(str.strip, adapters.split(";")):
    print(adapter, end=": ")
    for source in generator, Stopping, list:
        make = lambda: eval(adapter, globals(), {"it": iter(source())})
        list(delegate(make()))
        sys.settrace(tracer)
        list(delegate(make()))
        loop(make())
        sys.settrace(None)
    print()


async def coroutine(result):
    return result


sys.settrace(tracer)
for result in None, 1:
    loop(coroutine(result).__await__())
    list(delegate(coroutine(result).__await__()))
