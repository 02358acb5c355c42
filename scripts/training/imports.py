"""Training: code that runs once, from the embedded library and from cached files."""

import contextlib
import importlib
import inspect
import py_compile
import sys
import tempfile
import warnings
from pathlib import Path

# These act when they are imported.
SKIPPED = {"antigravity", "this", "idlelib", "turtledemo"}
COPIED = ["argparse", "ast", "calendar", "configparser", "ipaddress", "statistics", "tarfile"]

warnings.simplefilter("ignore")
for name in sorted(sys.stdlib_module_names - SKIPPED):
    with contextlib.suppress(ImportError):
        importlib.import_module(name)

with tempfile.TemporaryDirectory() as folder:
    sys.path.insert(0, folder)
    for name in COPIED:
        path = Path(folder, f"copy_of_{name}.py")
        path.write_text(inspect.getsource(sys.modules[name]))
        py_compile.compile(str(path), doraise=True)
    importlib.invalidate_caches()
    for name in COPIED * 40:
        del sys.modules[importlib.import_module(f"copy_of_{name}").__name__]
