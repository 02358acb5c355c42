"""Makes a failing program smaller, for as long as it fails."""

import ast
from collections.abc import Callable, Iterator, Sequence


def shrink(source: str, fails: Callable[[str], bool]) -> str:
    """Takes out statements first, since each takes many expressions with it."""
    tree = ast.parse(source)
    for kind in (ast.stmt, ast.stmt, ast.expr, ast.stmt):
        simplify(tree, kind, lambda: fails(ast.unparse(tree)))
    return ast.unparse(tree) + "\n"


def simplify(node: ast.AST, kind: type[ast.AST], still_fails: Callable[[], bool]) -> None:
    """Replaces children of this kind with less, and then does the same inside those that stay."""

    def attempt(field: str, value: object) -> bool:
        old = getattr(node, field)
        setattr(node, field, value)
        if still_fails():
            return True
        setattr(node, field, old)
        return False

    for field, value in ast.iter_fields(node):
        if isinstance(value, kind):
            while any(attempt(field, it) for it in parts(getattr(node, field))):
                pass
        elif isinstance(value, list) and field in ("body", "orelse", "elts", "args"):
            for index in reversed(range(len(value))):
                items = getattr(node, field)
                if isinstance(items[index], kind):
                    options = stand_ins(items[index], is_needed=field == "body" and len(items) == 1)
                    any(
                        attempt(field, [*items[:index], *it, *items[index + 1 :]]) for it in options
                    )
    for child in reversed(list(ast.iter_child_nodes(node))):
        if not isinstance(child, ast.JoinedStr):
            simplify(child, kind, still_fails)


def stand_ins(node: ast.AST, is_needed: bool) -> Iterator[Sequence[ast.AST]]:
    yield [ast.Pass()] if is_needed else []
    if isinstance(node, ast.For | ast.If | ast.Try | ast.With):
        yield node.body
    yield from ([part] for part in parts(node))


def parts(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Constant) and isinstance(text := node.value, str | bytes):
        for index in range(min(len(text), 40)):
            yield ast.Constant(text[:index] + text[index + 1 :])  # type: ignore[operator]
    elif isinstance(node, ast.expr) and not isinstance(node, ast.JoinedStr):
        yield from (it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr))
