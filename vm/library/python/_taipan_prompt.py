"""The prompt that `taipan` shows when it is given no program."""

import code
import sys


def run(namespace):
    banner = "" if sys.flags.quiet else f"Python {sys.version} on {sys.platform}"
    code.InteractiveConsole(namespace, filename="<stdin>").interact(banner, exitmsg="")
