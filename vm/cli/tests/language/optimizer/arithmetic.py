# Arithmetic that has been optimized for ordinary numbers meets the edges.
HOT = 62_000
EDGES = [0, -0.0, -3, 2**53 + 1, 2**62 - 1, -(2**62), 1e38, 1e-39, float("inf"), float("nan"), True]

for expression in [
    "a + b", "a - b", "a * b", "b / a", "b // a", "b % a", "a // 4", "a % 8", "-a", "-(a * b)",
    "a * b * b + a", "a < b", "not a >= b", "a * b == b", "a == 2.0**53", "(c := a * 0.0) is c",
    "[10, 20, 30][a + 1]",
]:
    for usual in [1, 1.5]:
        if isinstance(usual, float) and expression.startswith("["):
            continue
        scope = {}
        exec(f"def inner(a, b): return {expression}\ndef outer(a, b): return inner(a, b)", scope)
        for _ in range(HOT):
            scope["outer"](usual, usual + 1)
        results = []
        for edge in EDGES:
            try:
                results.append(scope["outer"](edge, usual + 1))
            except (ArithmeticError, IndexError, TypeError) as error:
                results.append(type(error).__name__)
        print(expression, usual, results)
