"""A container that cannot be changed may still convert the index before it says so."""


class Index:
    def __index__(self):
        print("converted", end=" ")
        return 0


class Plain:
    pass


for container in (set(), (), "a", range(3), Plain(), 1, None):
    for key in (Index(), 2**70, "a"):
        for statement in ("container[key] = 1", "del container[key]"):
            try:
                exec(statement)
            except (TypeError, IndexError) as error:
                print(repr(error))
