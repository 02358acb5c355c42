"""The compiler folds `%` and `//` of floats of any sign, to what they give at run time."""

for left in (0.5, -0.5, -0.0, 3.0, 1e300):
    for right in (-1, 0.25, -1e-7):
        code = compile(f"({left}) % ({right}), ({left}) // ({right})", "", "eval")
        print(code.co_consts[-1], (left % right, left // right))
