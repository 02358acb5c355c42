# Tracing sees the StopIteration that ends a loop or a delegation, and where a re-raise leaves a frame.
import sys
def t(f,e,a):
    print(f.f_code.co_name,f.f_lineno,e,a[0].__name__ if e=='exception' else ''); return t
def g():
    yield 1
    return 5
class I:
    def __iter__(s): return s
    def __next__(s): raise StopIteration
def h():
    yield from g()
def f():
    for x in h(): pass
    for x in I(): pass
    for x in iter([]): pass
sys.settrace(t); f(); sys.settrace(None)


def cleans_up():
    try:
        1 / 0
    finally:
        pass


try:
    cleans_up()
except ZeroDivisionError as error:
    print(error.__traceback__.tb_next.tb_frame.f_lineno)
