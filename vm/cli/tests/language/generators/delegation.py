# send, throw and close pass through `yield from`, to generators and to other iterators.
def inner():
    try:
        while True:
            try:
                print("got", (yield "ready"))
            except KeyError:
                return "inner result"
    finally:
        print("inner ends")


class Manual:
    def __iter__(self): return self
    def __next__(self): return "manual"
    def send(self, value): raise StopIteration(("sent", value))
    def throw(self, error): return f"ignored {error!r}"
    def close(self): print("manual closed")


def outer(source):
    try:
        print("result", (yield from source))
        yield "after"
    except ValueError as error:
        yield f"outer caught {error!r}"
    finally:
        print("outer ends")


for make in inner, Manual, lambda: iter([1, 2]):
    for act in "g.send(7)", "g.throw(KeyError())", "g.throw(ValueError())", "g.close()":
        g = outer(make())
        next(g)
        print(act, g.gi_yieldfrom is not None, g.gi_suspended)
        try:
            print(eval(act))
        except Exception as error:
            print(repr(error))
        del g
