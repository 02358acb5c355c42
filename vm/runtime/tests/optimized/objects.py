class Span:
    def __init__(self, start, stop):
        self.start, self.stop = start, stop

    def ends(self):
        return self.start, self.stop


def passes_on(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@passes_on
def widened(span, margin):
    return Span(span.start - margin, span.stop + margin)


def never_made(span):
    start, stop = widened(span, 1).ends()
    return stop - start


def made_at_once(span):
    return widened(span, 2)


for n in range(30):
    never_made(Span(n, 2 * n))
    made_at_once(Span(n, 2 * n))

SHOWN = [never_made, made_at_once]
