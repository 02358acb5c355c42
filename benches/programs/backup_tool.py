"""A command that backs a folder up: it finds what has changed, archives that, and verifies it."""

import argparse
import fnmatch
import hashlib
import json
import random
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SUFFIXES = [".txt", ".csv", ".md", ".tmp", ".log"]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def back_up(options: argparse.Namespace) -> None:
    manifest = options.archive.with_name("manifest.json")
    known = json.loads(manifest.read_text()) if manifest.exists() else {}
    paths = [
        path
        for path in sorted(options.folder.rglob("*"))
        if path.is_file() and not any(fnmatch.fnmatch(path.name, it) for it in options.exclude)
    ]
    with ThreadPoolExecutor(2) as pool:
        names = (path.relative_to(options.folder).as_posix() for path in paths)
        present = dict(zip(names, pool.map(digest, paths), strict=True))
    changed = sorted(name for name, _ in present.items() - known.items())
    with tarfile.open(options.archive, "w:gz", compresslevel=6) as archive:
        for name in changed:
            archive.add(options.folder / name, name)
    with tarfile.open(options.archive) as archive:
        for member in archive:
            stored = archive.extractfile(member)
            if not stored or hashlib.sha256(stored.read()).hexdigest() != present[member.name]:
                raise SystemExit(f"{member.name} is damaged")
    manifest.write_text(json.dumps(present, indent=1))
    print(f"{len(changed)} of {len(present)} saved, {len(known.keys() - present.keys())} gone")


def command(*arguments: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--exclude", action="append", default=["*.tmp"])
    back_up(parser.parse_args(arguments))


def edit_files(root: Path, chance: random.Random, count: int) -> None:
    for number in chance.sample(range(2000), count):
        path = root / f"project {number % 12}" / f"{number % 7}" / f"nöte-{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"{line},{chance.random():.6f},entry\n" for line in range(chance.randrange(80)))
        path.with_suffix(SUFFIXES[number % 5]).write_text("".join(lines), encoding="utf-8")


with tempfile.TemporaryDirectory() as folder:
    source = random.Random(7)
    for day, edits in enumerate([1500, 300, 300]):
        edit_files(Path(folder, "home"), source, edits)
        command(f"{folder}/home", f"{folder}/{day}.tar.gz", "--exclude", "*9.log")
