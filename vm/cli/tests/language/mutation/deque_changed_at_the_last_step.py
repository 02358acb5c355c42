"""Which uses of a deque notice a change that comes with their last step."""

from collections import deque


class Appends:
    def __eq__(self, other):
        items.append(5)
        return True


for use in (
    "Appends() in items",
    "items.index(Appends())",
    "items.count(Appends())",
    "items.remove(Appends())",
    "[items.pop() for _ in items]",
    "[items.pop() for _ in reversed(items)]",
):
    items = deque([1])
    try:
        print(use, eval(use))
    except (RuntimeError, IndexError) as error:
        print(use, repr(error))
