import json
import os
import pathlib

folder = pathlib.Path(json.__file__).parent
print(sorted(path.name for path in folder.glob("*.py")), folder.is_dir(), (folder / "no").exists())
print(len(folder.joinpath("tool.py").read_bytes()) == os.path.getsize(folder / "tool.py") > 0)
print("json" in os.listdir(folder.parent), folder.samefile(folder.parent), folder.samefile(f"{folder}/."))
