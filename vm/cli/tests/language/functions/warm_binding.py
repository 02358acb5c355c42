# Arguments reach the same parameters, or give the same error, once a call is warm.
def every(a, b=2, /, c=3, *rest, d, e=5, **more):
    return a, b, c, rest, d, e, more


def named(a, b=2, *, c=3, d=4):
    return a, b, c, d


def wrapper(*args, **kwargs):
    kwargs["seen"] = True
    return args, kwargs


def forward(function, *args, **kwargs):
    return function(*args, **kwargs), kwargs


def prepend(function, args, kwargs):
    return function(0, *args, **kwargs)


class Record:
    def __init__(self, *values, key=None, **notes):
        self.shown = values, key, notes

    def __call__(self, *, key, other=1):
        return key, other


class Noisy:
    def __init__(self, *, key):
        pass

    def __del__(self):
        freed.append(1)


class Selfless:
    def __init__(*args, key):
        args[0].shown = len(args), key


class Text(str):
    pass


def changing(kwargs):
    kwargs["c"] = "late"
    yield 1


def unpack_late(kwargs):
    args = changing(kwargs)
    return named(*args, **kwargs)


freed = []
calls = [
    lambda: every(1, d=4),
    lambda: every(1, 2, 3, 4, 5, e=0, d=4, a="a", b="b"),
    lambda: every(1, 2, 3, c=0, d=4),
    lambda: every(1),
    lambda: every(d=4),
    lambda: named(d=0, a=1),
    lambda: named(1, 2, 3),
    lambda: named(1, e=0),
    lambda: forward(named, 1, d=0),
    lambda: forward(wrapper, 1, d=0),
    lambda: forward(wrapper),
    lambda: forward(Record(), key=0),
    lambda: forward(dict, [(1, 2)], key=0),
    lambda: prepend(every, [], {"".join(["d", ""]): 1, "".join(["c", "c"]): 2}),
    lambda: prepend(named, (1,), {Text("c"): 0}),
    lambda: prepend(named, "x", {"a": 0}),
    lambda: prepend(named, (), {1: 0}),
    lambda: prepend(named, 5, {}),
    lambda: prepend(named, (), 5),
    lambda: unpack_late({"d": 0}),
    lambda: Record(1, 2, note=3).shown,
    lambda: Record()(other=2, key=1),
    lambda: Selfless(key=1).shown,
    lambda: (freed.clear(), Noisy(key=1) and None, len(freed)),
    lambda: Noisy(other=1),
]


def outcome(call):
    try:
        return call()
    except TypeError as error:
        return str(error)


for call in calls:
    print(*{repr(outcome(call)) for _ in range(30)})
named.__kwdefaults__ = {"d": "d", "c": "c"}
named.__defaults__ = ("a", "b")
print(calls[5](), calls[8](), [named(c=0) for _ in range(30)][-1])
del named.__kwdefaults__["c"]
print(outcome(calls[5]))
