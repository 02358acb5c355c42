"""The export of `taipan bench`, as pyperf itself reads it."""

import subprocess
import sys


def test_compare_to_reads_the_export(taipan, peer, tmp_path):
    programs = ["-c", "pass", "-c", "pass", "-m", "colorsys"]
    options = ["--against", peer, "--runs=3", "--pyperf", tmp_path]
    subprocess.run([taipan, "bench", *options, *programs], check=True, capture_output=True)
    files = sorted(tmp_path.iterdir())
    assert [file.name.split("-")[0] for file in files] == ["cpython", "taipan"]
    command = [sys.executable, "-m", "pyperf", "compare_to", "--verbose", *files]
    compared = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for name in ["-c pass", "-c pass-2", "-m colorsys"]:
        assert f"{name}\n" in compared
    assert compared.count("Mean +- std dev") == 3
