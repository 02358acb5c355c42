"""Starts importlib, and teaches it the library that is embedded in the executable.

Until a program looks at the import system, the runtime imports modules by itself.
"""

import _frozen_importlib as _bootstrap
import _frozen_importlib_external as _external
import _imp
import sys


class LibraryLoader(_external.SourceFileLoader):
    """Loads a module of the embedded library."""

    def get_code(self, fullname):
        return _imp._library_code(self.path)

    def get_data(self, path):
        source = _imp._library_source(path)
        if source is None:
            raise FileNotFoundError(2, "No such file in the embedded library", path)
        return source

    def get_resource_reader(self, module):
        return None


class LibraryFinder:
    """The entry of `sys.path_importer_cache` for a folder of the embedded library."""

    def __init__(self, path):
        if not (path + "/").startswith(sys._stdlib_dir + "/"):
            raise ImportError("not a folder of the embedded library", path=path)
        self.path = path.rstrip("/")

    def __repr__(self):
        return f"LibraryFinder({self.path!r})"

    def find_spec(self, fullname, target=None):
        stem = f"{self.path}/{fullname.rpartition('.')[2]}"
        for origin, locations in (f"{stem}/__init__.py", [stem]), (f"{stem}.py", None):
            if _imp._in_library(origin):
                return make_spec(fullname, origin, locations)
        return None

    def iter_modules(self, prefix=""):
        for path in _imp._library_paths():
            if path.startswith(self.path + "/"):
                name, _, rest = path[len(self.path) + 1 :].partition("/")
                if rest == "__init__.py" or not rest and name != "__init__.py":
                    yield prefix + name.removesuffix(".py"), bool(rest)

    def invalidate_caches(self):
        """The library never changes."""


class ReservedImporter:
    """Keeps the files on `sys.path` from shadowing the modules that CPython has built in."""

    @staticmethod
    def find_spec(fullname, path=None, target=None):
        if _imp._is_reserved(fullname):
            return LibraryFinder(sys._stdlib_dir).find_spec(fullname)
        return None


def make_spec(name, origin, locations):
    """Describe a module: built in if `origin` is None, and a package if it has `locations`."""
    if origin is None:
        return _bootstrap.ModuleSpec(name, _bootstrap.BuiltinImporter, origin="built-in")
    if origin.startswith(sys._stdlib_dir + "/"):
        loader = LibraryLoader
    elif origin.endswith(".pyc"):
        loader = _external.SourcelessFileLoader
    else:
        loader = _external.SourceFileLoader
    spec = _bootstrap.ModuleSpec(name, loader(name, origin), origin=origin)
    spec.submodule_search_locations = locations
    spec.has_location = True
    return spec


def install():
    # A program may have assigned these without ever reading them, and then its lists stand.
    given = {name: vars(sys)[name] for name in ("meta_path", "path_hooks") if name in vars(sys)}
    sys.meta_path = []
    sys.path_hooks = [LibraryFinder]
    vars(sys).setdefault("path_importer_cache", {})
    for module in _bootstrap, _external:
        module.__loader__ = _bootstrap.FrozenImporter
        module.__spec__ = _bootstrap.ModuleSpec(module.__name__, module.__loader__, origin="frozen")
    _bootstrap._install(sys, _imp)
    sys.meta_path.append(ReservedImporter)
    _bootstrap._bootstrap_external = _external
    _external._install(_bootstrap)

    import zipimport

    sys.path_hooks.insert(1, zipimport.zipimporter)
    vars(sys).update(given)
