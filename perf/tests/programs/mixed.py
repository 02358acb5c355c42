class Point:
    def __init__(self, x):
        self.x = x

    @property
    def double(self):
        return self.x * 2

    def __add__(self, other):
        return Point(self.x + other.x)


def leaves(depth):
    if depth == 0:
        # With no handler here, closing would skip the frame unless it is monitored.
        try:
            yield depth
        finally:
            depth = None
        return 1
    left = yield from leaves(depth - 1)
    right = yield from leaves(depth - 1)
    return left + right


def stubborn():
    while True:
        try:
            yield from leaves(3)
        except KeyError:
            yield "caught"


class Pause:
    def __await__(self):
        yield from iter([1, 2])


async def nested(depth):
    return await (nested(depth - 1) if depth else Pause())


def risky(values, index):
    try:
        return values[index].double + 0.5 * index - 1.5
    except (IndexError, AttributeError):
        return 0
    finally:
        index = None


def main():
    total, text = Point(0), ""
    values = [Point(1), Point(2.5), None]
    for index in range(200):
        total += Point(index)
        if index % 3 == 0 or total.x < 0:
            continue
        text = f"{index} {total.x:>5} {risky(values, index % 5)!r}"
        while text and index > 190:
            text = text[:-2]
    for _ in range(5):
        sum(leaves(5))
        generator = stubborn()
        for index, _ in enumerate(generator):
            if index == 20:
                break
        generator.throw(KeyError)
        next(generator)
        generator.close()
        [item for item in nested(6).__await__() if item]
    return sorted(values[:2], key=lambda point: -point.x)
