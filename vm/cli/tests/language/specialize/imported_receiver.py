"""A name that the module imports gets no method call from the compiler, whatever it holds."""

import sys as result


class First:
    def add(self, item: int) -> int:
        return item


class Second:
    def add(self, item: int) -> int:
        return -item


def record(result: First | Second, item: int) -> int:
    return result.add(item)


print([record(kind(), item) for kind in (First, Second, First) for item in range(5)])
