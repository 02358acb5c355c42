"""Its inner loop has three slow sites, for `taipan profile` to find."""

import sys


class Settings:
    def __init__(self, **values: float) -> None:
        self.values = values

    def __getattr__(self, name: str) -> float:
        return self.values[name]


class Shape:
    def __init__(self, size: float) -> None:
        self.size = size


def total_area(shapes: list[Shape], settings: Settings) -> float:
    total = 0.0
    for shape in shapes:
        side = shape.size * settings.scale
        total += side * side
    return total


def main(rounds: int) -> None:
    kinds = [type(f"Polygon{sides}", (Shape,), {}) for sides in range(3, 23)]
    shapes = [kinds[n % len(kinds)](n if n % 2 else n / 4) for n in range(1000)]
    settings = Settings(scale=2.5)
    print(sum(total_area(shapes, settings) for _ in range(rounds)))


main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)
