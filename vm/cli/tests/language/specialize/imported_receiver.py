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


plain, with_dict = First(), Second()
vars(with_dict)
print([record(it, item) for it in (with_dict, plain) * 3 for item in range(5)])
