"""A file of the library runs as a script, by its `__file__`."""

import base64
import os
import subprocess
import sys

run = subprocess.run([sys.executable, "-BE", base64.__file__], input=b"abc", capture_output=True)
print(run.stdout, run.stderr, sys.flags.gil)
with open(os.path.join(os.path.dirname(base64.__file__), "json", "..", "base64.py")) as file:
    print("def b64encode" in file.read())
