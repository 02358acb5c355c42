"""Each way to reach a namespace finds it whole, even as the first thing that a program does."""
import subprocess
import sys

FIRST_STEPS = [
    "__loader__",
    "globals()['__loader__']",
    "vars()['__loader__']",
    "(lambda: 0).__globals__['__loader__']",
    "(lambda: 0).__builtins__['help']",
    "(_ for _ in ()).gi_frame.f_globals['__loader__']",
    "(_ for _ in ()).gi_frame.f_builtins['__spec__']",
    "len.__self__.__spec__",
    "__builtins__.exit",
    "(exec('', space := {}), space['__builtins__']['license'])[1]",
    "quit",
    "__import__('math').__spec__",
    "__import__('json').__loader__",
    "__import__('os').__spec__.loader_state",
]
for step in FIRST_STEPS:
    source = f"it = {step}; print(type(it).__name__, callable(it))"
    print(step, subprocess.check_output([sys.executable, "-c", source], text=True).strip())

import collections.abc
import importlib.util
import json
import os

for name in "os", "posixpath", "_collections_abc", "importlib.util", "json":
    spec = importlib.util.find_spec(name)
    print(name, spec.origin == "frozen", spec.has_location, os.path.basename(sys.modules[name].__file__))
print(hasattr(sys, "__getattr__"), collections.abc.__name__)
