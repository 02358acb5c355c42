# Each part of the spec, as a constant and as a computed one.
def constant(n, x, s):
    return (
        f"{n:+#012_x} {n:,} {n: >+8d} {n:=^9b} {n:08o} {n:e} {n:%} {n:n}",
        f"{x:z.0f} {x:+010,.3f} {x:.3e} {x:#.4g} {x:.1%} {x:*<9} {x:_.6_f} {x:G}",
        f"{s:.2} {s:é^7} {s:>5.1} {s:05}",
    )


for arguments in (1234567, -0.4, "añb"), (-5, 12345.678, ""), (0, float("-inf"), "x" * 9):
    print(*constant(*arguments), sep="\n")
for spec in "+#012_x", "^9", "08.2f", ",e", "s", "=+6", ",_", ".", "10.3z":
    for value in 255, 2.5, "ab", 1 + 2j, None:
        try:
            print(f"{value:{spec}}|", end=" ")
        except (ValueError, TypeError) as error:
            print(f"({error})", end=" ")
    print()
