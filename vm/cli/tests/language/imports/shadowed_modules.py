"""An error says so when a file beside the program hides the module that was meant."""

import os
import subprocess
import sys
import tempfile

CASES = [
    ("random.py", "import random\nrandom.choice"),
    ("random.py", "from random import choice"),
    ("numpy.py", "import numpy\nnumpy.array"),
    ("numpy.py", "from numpy import array"),
    ("plain.py", "import os\nos.missing"),
]
for name, source in CASES:
    with tempfile.TemporaryDirectory() as folder:
        folder = os.path.realpath(folder)
        with open(os.path.join(folder, name), "w") as file:
            file.write(source)
        run = subprocess.run([sys.executable, "-BE", file.name], capture_output=True, text=True)
        print(run.stderr.splitlines()[-1].replace(folder, "."))
