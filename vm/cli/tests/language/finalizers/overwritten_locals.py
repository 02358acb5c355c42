"""What `f_locals` overwrites lives until the frame ends, and is freed from the last."""

import sys


class Item(int):
    def __del__(self):
        print("freed", int(self))


def overwrite():
    for number in range(3):
        item = Item(number)
        sys._getframe().f_locals["item"] = None
    print("done", item)


overwrite()
