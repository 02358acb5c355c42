# What a program can see of calls that have been inlined.
import sys
import traceback

HOT = 30_000


class Account:
    def __init__(self, balance):
        self.balance = balance * 1.5

    def share(self, parts):
        half = self.balance * 0.5
        return divide(half, parts)

    def __sub__(self, other):
        return self.balance - other.balance


def divide(amount, parts):
    rounded = amount + 0.25
    return rounded / parts


def show(error):
    print(type(error).__name__, error)
    for frame, line in list(traceback.walk_tb(error.__traceback__))[1:]:
        numbers = {k: v for k, v in frame.f_locals.items() if isinstance(v, (int, float))}
        print("   ", frame.f_code.co_qualname, line, numbers)


def errors(balance, parts):
    total = 0
    for turn in range(HOT):
        is_last = turn == HOT - 1
        account = Account(balance if is_last else 2)
        total += account.share(parts if is_last else 4) + (account - account)


for arguments in [(2, 0), ("text", 4), (2, None)]:
    try:
        errors(*arguments)
    except Exception as error:
        show(error)


class Spy:
    def __rtruediv__(self, other):
        callee, method, root = map(sys._getframe, (1, 2, 3))
        print(callee.f_code.co_name, callee.f_locals["rounded"], method.f_locals["half"])
        root.f_locals["total"] = 1000
        return 1


def spied():
    total, account = 0, Account(2)
    for turn in range(HOT):
        part = account.share(Spy() if turn == HOT - 3 else 7)
        total += part
    return total


print(spied())


def traced():
    events, account = [], Account(2)

    def trace(frame, event, argument):
        events.append((event, frame.f_code.co_name, frame.f_lineno))
        return trace

    for turn in range(HOT):
        if turn == HOT - 1:
            sys.settrace(trace)
        account.share(2)
    sys.settrace(None)
    return events


print(traced())


def depth_reached(account):
    def descend(depth):
        try:
            account.share(2)
        except RecursionError:
            return depth
        return descend(depth + 1)

    return descend(0)


cold = depth_reached(Account(1))
depths = set()
for _ in range(60):
    depths.add(depth_reached(Account(1)))
print(depths == {cold})


def lowers_the_limit(account):
    for turn in range(HOT):
        if turn == HOT - 1:
            sys.setrecursionlimit(len(traceback.extract_stack()) + 1)
        try:
            account.share(2)
        except RecursionError:
            return turn


limit = sys.getrecursionlimit()
turn = lowers_the_limit(Account(1))
sys.setrecursionlimit(limit)
print(turn)
