# A hot site meets other types, and then its first type again.
class Number:
    def __add__(self, other): return NotImplemented if other == 2.5 else "add"
    def __radd__(self, other): return "radd"
    def __lt__(self, other): return []
    def __getitem__(self, key): return key


def add(a, b): return a + b
def divide(a, b): return a // b, a % b, a / b
def less(a, b): return "yes" if a < b else "no"
def differs(a, b): return "yes" if a != b else "no"
def item(a, b): return a[b]


nan, big = float("nan"), 2**62
pairs = [
    (7, 2), (-7, 2), (7, 0), (big - 1, 1), (-big, -1), (2**53 + 1, 2.0**53), (7.5, -2.0), (1e308, 1e308),
    (1, 2.5), (nan, 1.0), (True, True), ("a", "b"), ("añb", -2), ([4, 5], -1), ((4, 5), 2), (b"ab", 1),
    ({1: "one"}, 1.0), ({"k": 1}, "k"), (Number(), 1), (Number(), 2.5), (1, Number()),
]


def outcome(function, pair):
    try:
        return repr(function(*pair))
    except (TypeError, ArithmeticError, LookupError) as error:
        return type(error).__name__


for function in add, divide, less, differs, item:
    expected = [outcome(function, pair) for pair in pairs]
    for warm in pairs:
        for _ in range(300):
            outcome(function, warm)
        assert [outcome(function, pair) for pair in pairs] == expected
    print(*expected)
