"""A finder that a program adds sees the very next import."""
import sys


class Spy:
    def find_spec(name, path=None, target=None):
        print("asked for", name)


import colorsys

sys.meta_path.insert(0, Spy)
try:
    import absent_module
except ImportError as error:
    print(error)

sys.meta_path.remove(Spy)
import token
