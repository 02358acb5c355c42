"""Classes that have one special method of a pair."""


class Stores:
    __slots__ = ("x",)

    def __setitem__(self, key, value):
        pass


class Deletes:
    def __delitem__(self, key):
        pass


for source in (
    "del Stores()[0]",
    "Deletes()[0] = 1",
    "Stores.x.__init__(1)",
    "iter([]).__init__(1)",
    "Stores().__init__(1)",
    "object().__init__(1)",
):
    try:
        exec(source)
    except Exception as error:
        print(source, repr(error))
