"""The parts of `differential.py` and `fuzz.py`. See docs/testing.md."""
