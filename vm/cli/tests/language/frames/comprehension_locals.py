"""Outside a function, a comprehension's `locals()` has only its own variables."""

print([locals() for item in (1,)], ["__name__" in locals() for _ in (1,)])


class Body:
    size = 2
    print([sorted(locals()) for item in (1,)])
