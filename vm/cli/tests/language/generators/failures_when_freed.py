# What is reported when a generator or coroutine fails as it is freed.
import sys
import warnings


def hook(report):
    print(report.err_msg.split(" <")[0], repr(report.exc_value), report.exc_traceback is not None)


def stubborn():
    try:
        yield
    finally:
        yield


async def forgotten():
    pass


sys.unraisablehook = hook
generator = stubborn()
next(generator)
del generator
warnings.simplefilter("error")
forgotten()
warnings._warn_unawaited_coroutine = lambda coroutine: 1 / 0
forgotten()
print("done")
