class Clears:
    def __init__(self, answer):
        self.answer = answer

    def __eq__(self, other):
        items.clear()
        return self.answer


for method in ("index", "count", "remove", "__contains__"):
    for answer in (False, True):
        items = [1, 2, 3]
        try:
            print(method, getattr(items, method)(Clears(answer)), items)
        except ValueError as error:
            print(error, items)

items = [1, 2]
items += items
items *= 2
items[1:7:2] = "abc"
print(items, items * -1, 2 * (1,), (1, 2) + (3,))
