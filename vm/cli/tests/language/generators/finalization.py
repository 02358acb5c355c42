# A suspended generator gives up its locals and its stack as soon as it is dropped.
class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): print("freed", self.name)


def holds(argument):
    yield Noisy("operand"), (yield)


def guarded():
    try:
        yield 1
    finally:
        print("finally")


g = holds(Noisy("unstarted"))
del g
g = holds(None)
next(g)
print("suspended")
del g
for _ in guarded():
    break
print("after the loop")
