import json
import os
import shutil
import tempfile

with tempfile.TemporaryDirectory() as folder:
    copy = shutil.copy2(json.__file__, folder)
    print(os.path.getsize(copy) == os.path.getsize(json.__file__))
