"""A defaultdict hashes a new key once to miss it, and once to add it."""

from collections import defaultdict


class Key:
    def __hash__(self):
        print("hashed")
        return 1


print(defaultdict(int)[Key()])
