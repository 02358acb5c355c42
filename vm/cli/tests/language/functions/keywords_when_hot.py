# Keyword calls that have been specialized follow changes to defaults and to the callable.
class Shape:
    def __init__(self, width, height=2, *, colour="red"):
        self.state = width, height, colour

    def scaled(self, by=1, *, name):
        return name, self.state[0] * by


def function(a, /, b, c=[3], *, d="d"):
    return a, b, c, d


def calls(function, bound):
    return function(1, d=[4], b=2), function(1, 2), Shape(colour="blue", width=[1]).state, bound(name="n")


def run(*arguments):
    for _ in range(30):
        try:
            result = calls(*arguments)
        except TypeError as error:
            result = error
    print(result)


run(function, Shape(5).scaled)
function.__defaults__, function.__kwdefaults__["d"] = (7, 8), "changed"
Shape.__init__.__defaults__ = (9,)
run(function, Shape("w").scaled)
run(lambda *rest, **named: (rest, named), dict)
function.__kwdefaults__ = None
run(function, dict)
run(lambda b, d: 0, dict)
