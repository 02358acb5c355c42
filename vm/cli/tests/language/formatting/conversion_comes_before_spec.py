# The conversion runs first, and the spec applies to its result. Pieces run left to right.
class Loud:
    def __repr__(self):
        print("repr")
        return "<é>"

    def __str__(self):
        print("str")
        return "text"

    def __format__(self, spec):
        print("format", repr(spec))
        return spec.upper()


def width():
    print("width")
    return 7


loud = Loud()
print(f"{loud!r:>{width()}}|{loud!s:.2}|{loud!a:*^10}|{loud:abc}|{loud}|")
print(f"{loud=}", f"{1 + 1 = :03}", f"{'q'=!s:>3}")
