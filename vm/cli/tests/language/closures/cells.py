# Parameters in cells, cells shared between closures, and cells that are empty.
def counter(count, step=1):
    def advance():
        nonlocal count
        count += step
        return count

    def forget():
        nonlocal count
        del count

    return advance, forget


advance, forget = counter(10, 5)
print([advance() for _ in range(4)], [cell.cell_contents for cell in advance.__closure__])
print(advance.__closure__[0] is forget.__closure__[0], advance.__code__.co_freevars)
forget()
for function in advance, forget:
    try:
        function()
    except NameError as error:
        print(type(error).__name__, error)
advance.__closure__[0].cell_contents = 0.5
print(advance())


def too_early():
    try:
        print(late)
    except UnboundLocalError as error:
        print(error)
    late = 1
    return lambda: late


print(too_early()())
print([f() for f in [lambda: i for i in range(3)]], [f() for f in [lambda i=i: i for i in range(3)]])


def outer(x):
    def middle():
        class Inner:
            y = x

            def method(self):
                return x, __class__.__name__

        return Inner

    x += 1
    return middle()


print(outer(1).y, outer(2)().method())
