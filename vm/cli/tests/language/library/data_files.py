"""The library's data files can be read, and are not modules."""
import os, pathlib, pkgutil, pydoc_data, sys

folder = os.path.dirname(pydoc_data.__file__)
with open(os.path.join(folder, "_pydoc.css")) as file:
    print("body {" in file.read())
print(b"body {" in pkgutil.get_data("pydoc_data", "_pydoc.css"))
print([it.name for it in pkgutil.iter_modules([folder])])
print("PYTHON SOFTWARE FOUNDATION LICENSE" in pathlib.Path(os.__file__).with_name("LICENSE.txt").read_text())
print("LICENSE" in sys.stdlib_module_names, repr(license))
