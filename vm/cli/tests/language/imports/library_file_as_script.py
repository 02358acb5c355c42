"""A file of the library runs as a script, by its `__file__`."""

import base64
import subprocess
import sys

run = subprocess.run([sys.executable, "-BE", base64.__file__], input=b"abc", capture_output=True)
print(run.stdout, run.stderr, sys.flags.gil)
