"""tracemalloc finds the line that made an object, and follows buffers as they grow and die."""

import threading
import tracemalloc

MEBIBYTE = 1 << 20
older = []


def line_of(value):
    return tracemalloc.get_object_traceback(value)[-1].lineno


def make():
    return bytearray(MEBIBYTE)


def mebibytes():
    return [size // MEBIBYTE for size in tracemalloc.get_traced_memory()]


tracemalloc.start(2)
print(tracemalloc.is_tracing(), tracemalloc.get_traceback_limit(), mebibytes())
block = make()
print([frame.lineno for frame in tracemalloc.get_object_traceback(block)], mebibytes())
del block
print(mebibytes())
tracemalloc.reset_peak()
print(mebibytes())

grown, chunk = bytearray(), b"x" * (2 * MEBIBYTE)
grown += chunk
del grown, chunk
print(mebibytes())

older.extend([None] * (3 * MEBIBYTE // 8))
print(mebibytes()[0])
older.clear()

texts = list(
    map(
        lambda count: "x" * count,
        [5000, 6000],
    )
)
print(line_of(texts[0]), tracemalloc.get_object_traceback(MEBIBYTE.__class__))

thread = threading.Thread(target=lambda: older.append(make()))
thread.start()
thread.join()
print(line_of(older[0]))
largest = tracemalloc.take_snapshot().statistics("lineno")[0]
print(largest.traceback[0].lineno, largest.size // MEBIBYTE)

tracemalloc.clear_traces()
print(tracemalloc.get_object_traceback(older[0]), mebibytes())
tracemalloc.stop()
print(tracemalloc.is_tracing(), tracemalloc.get_traced_memory())
