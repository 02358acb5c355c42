"""The prompt that `taipan` shows when it is given no program, or `-i`."""

import code
import sys


class Console(code.InteractiveConsole):
    def raw_input(self, prompt=""):
        sys.stdout.flush()
        print(prompt, end="", file=sys.stderr, flush=True)
        return input()


def run(namespace):
    has_program = sys.argv[0] not in ("", "-")
    banner = "" if sys.flags.quiet or has_program else f"Python {sys.version} on {sys.platform}"
    Console(namespace, filename="<stdin>").interact(banner, exitmsg="")
