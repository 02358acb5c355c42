"""Compiles and completes what is typed at the prompt. The runtime reads it and runs it."""

import codeop
import linecache
import sys
from types import CodeType


class Session:
    def __init__(self, namespace: dict[str, object], takes_pastes: bool) -> None:
        self.namespace = namespace
        self.takes_pastes = takes_pastes
        self.compile_command = codeop.CommandCompiler()
        self.entries = 0

    def call_hook(self) -> None:
        """Call `sys.__interactivehook__`, unless it is site's, which sets up another editor."""
        hook = getattr(sys, "__interactivehook__", None)
        if hook is not None and getattr(hook, "__module__", None) != "site":
            hook()

    def compile(self, source: str, is_last: bool) -> list[CodeType] | None:
        """Return the code to run, in order, or None if the entry needs more lines."""
        # A traceback shows such a name as <stdin>.
        filename = f"<stdin-{self.entries}>"
        try:
            parts = self.compile_parts(source, filename, is_last)
        except SyntaxError as error:
            error.filename, error.__context__ = "<stdin>", None
            raise
        if parts is not None:
            self.entries += 1
            for code in parts:
                linecache._register_code(code, source + "\n", filename)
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

    def complete(self, line: str) -> list[str]:
        """Return the word that the line ends in, and then all that it could become."""
        import re
        import rlcompleter

        start = len(line) - re.match(r"[\w.]*", line[::-1]).end()
        before, word = line[:start].rpartition("\n")[2], line[start:]
        if re.fullmatch(r"\s*(from\s+|import\s+([\w.]+\s*,\s*)*)", before):
            matches = module_names(word)
        elif package := re.fullmatch(r"\s*from\s+([\w.]+)\s+import\s+(\w+\s*,\s*)*", before):
            names = [name.rpartition(".")[2] for name in module_names(f"{package[1]}.")]
            names += getattr(sys.modules.get(package[1]), "__dict__", ())
            matches = [name for name in names if is_offered(name, word)]
        else:
            completer = rlcompleter.Completer(self.namespace)
            matches = (completer.attr_matches if "." in word else completer.global_matches)(word)
        return [word, *sorted(set(matches))]


def is_offered(name: str, typed: str) -> bool:
    return name.startswith(typed) and (typed != "" or not name.startswith("_"))


def module_names(word: str) -> list[str]:
    """List the modules whose names start with the word, without running any."""
    import pkgutil

    *packages, typed = word.split(".")
    folders = sys.path
    for package in packages:
        folders = [f"{folder or '.'}/{package}" for folder in folders]
    names = [module.name for module in pkgutil.iter_modules(folders)]
    if not packages:
        names += sys.builtin_module_names
    return [".".join([*packages, name]) for name in names if is_offered(name, typed)]
