"""Sets the prompt up, and compiles the entries of the basic one, which the runtime reads."""

import codeop
import linecache
import os
import sys
from collections.abc import Callable
from types import CodeType


def call_hook(has_terminal: bool) -> None:
    """Call `sys.__interactivehook__`. That of `site` sets up the history and completion."""
    if has_terminal:
        import site  # noqa: F401

    hook = getattr(sys, "__interactivehook__", None)
    if hook is not None and (has_terminal or getattr(hook, "__module__", None) != "site"):
        sys.audit("cpython.run_interactivehook", hook)
        hook()


def full_prompt() -> Callable[[object], object] | None:
    """Return what runs the prompt that indents and colours in a module, unless it is unwanted."""
    if os.environ.get("PYTHON_BASIC_REPL") and not sys.flags.ignore_environment:
        return None
    from _pyrepl.main import interactive_console

    return interactive_console


class Session:
    def __init__(self, takes_pastes: bool) -> None:
        self.takes_pastes = takes_pastes
        self.compile_command = codeop.CommandCompiler()
        self.entries = 0

    def compile(self, source: str, is_last: bool) -> list[CodeType] | None:
        """Return the code to run, in order, or None if the entry needs more lines."""
        # A traceback shows such a name as <stdin>.
        filename = f"<stdin-{self.entries}>"
        try:
            parts = self.compile_parts(source, filename, is_last)
        except SyntaxError as error:
            error.filename, error.__context__ = "<stdin>", None
            lines = source.split("\n")
            if error.text is None and 0 < (error.lineno or 0) <= len(lines):
                error.text = lines[error.lineno - 1]
            raise
        if parts is not None:
            self.entries += 1
            for code in parts:
                linecache._register_code(code, source + "\n", "<stdin>")
        return parts

    def compile_parts(self, source: str, filename: str, is_last: bool) -> list[CodeType] | None:
        try:
            code = self.compile_command(source, filename, "single")
            if code is not None or not is_last:
                return code and [code]
        except SyntaxError:
            if self.takes_pastes and "\n" in source:
                return self.compile_statements(source, filename, is_last)
        # Without its newline, a block on one line would be blamed for ending too soon.
        return [self.compile_whole(source + "\n", filename, "single")]

    def compile_statements(
        self, source: str, filename: str, is_last: bool
    ) -> list[CodeType] | None:
        """Compile several statements, so that only the last shows its value."""
        import ast
        import textwrap

        if source[0].isspace():
            source = textwrap.dedent(source)
        if not is_last and self.compile_command(source, filename, "exec") is None:
            return None
        statements = ast.parse(source, filename).body
        return [
            self.compile_whole(ast.Module(statements[:-1]), filename, "exec"),
            self.compile_whole(ast.Interactive(statements[-1:]), filename, "single"),
        ]

    def compile_whole(self, source: object, filename: str, mode: str) -> CodeType:
        return self.compile_command.compiler(source, filename, mode, incomplete_input=False)
