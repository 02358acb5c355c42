"""The operator is refused before the int is converted, however large that is."""

for operator in "& | ^ << >> @ + **".split():
    for left, right in [(10**400, 1.5), (1.5, 10**400)]:
        try:
            eval(f"left {operator} right")
        except (TypeError, OverflowError) as error:
            print(repr(error))
