class Plain:
    def __init__(self, value=0):
        pass

    def __call__(self):
        pass


class Empty:
    pass


def two(a, b=1):
    pass


def any_number(*values):
    pass


def wrapper(*args, **kwargs):
    any_number(1, *args)
    return two(*args, **kwargs)


def numbers():
    yield 1


def python(n, function):
    two(n, n)
    two(n + 1, n)
    two(n + 1)
    two(n, b=n)
    two(b=n, a=n)
    any_number(n)
    wrapper(n, b=n)
    function(n, n)
    numbers()
    Plain(n)()
    Plain(value=n)
    Empty()


def native(n, items):
    items.append(n)
    items.append(n + 1)
    items.sort()
    list.sort(items)
    if isinstance(n, int) and isinstance(items[0], (int, str)):
        return len(items), len(items[:1]), type(n), abs(n), repr(n), list(items)
    return None


for turn in range(200):
    python(turn, two)
    native(turn, [])
SHOWN = [python, wrapper, native]
