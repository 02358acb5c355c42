class Point:
    __match_args__ = ("x",)
    x = 1


def classify(subject):
    match subject:
        case Point(x):
            return x
        case [first, _]:
            return first
        case {"x": x}:
            return x


for _ in range(50):
    for subject in Point(), [1, 2], {"x": 1}:
        classify(subject)
SHOWN = [classify]
