"""An audit hook hears of code that is compiled, run, read or replaced, and can refuse."""

import sys
import types

heard = []
refused = None


def hook(event, arguments):
    if event == refused:
        raise PermissionError(event)
    names = [it for it in arguments if isinstance(it, (str, bytes))]
    heard.append((event, *names[-1:]))


def sample(x=1):
    yield x


class Sample:
    pass


def show(action):
    heard.clear()
    action()
    print(heard)


code = sample.__code__
sys.addaudithook(hook)
show(lambda: eval("1 + 1"))
show(lambda: compile("pass", "name", "exec"))
show(lambda: [id(sample) for _ in range(3)])
show(lambda: sample.__code__.replace(co_name="other"))
show(lambda: types.FunctionType(code, {}))
show(lambda: setattr(sample, "__defaults__", (2,)))
show(lambda: setattr(Sample, "__name__", "Other"))
show(lambda: setattr(Sample(), "__class__", Sample))
show(lambda: sample().gi_frame.f_code)
show(lambda: sys._getframe())
show(lambda: sys.settrace(None))
refused = "exec"
try:
    exec("print('ran')")
except PermissionError as error:
    print(repr(error))
