import sys
import warnings

warnings.simplefilter("ignore")


def jumping(source, target):
    def run(function):
        first, pending, output = function.__code__.co_firstlineno + 1, [target], []

        def trace(frame, event, _):
            if event == "line" and frame.f_lineno == first + source and pending:
                frame.f_lineno = first + pending.pop()
            return trace

        sys.settrace(trace)
        try:
            function(output)
        except ValueError as error:
            output.append(str(error))
        sys.settrace(None)
        print(function.__name__, output)

    return run


@jumping(1, 2)
def over_an_assignment(output):
    skipped = 1
    output.append(skipped)


@jumping(3, 1)
def backwards(output):
    output.append(1)
    output.append(2)
    output.append(3)


@jumping(3, 4)
def out_of_loops(output):
    for outer in "ab":
        for inner in "cd":
            output.append(outer + inner)
    output.append("after")


@jumping(1, 3)
def into_a_loop(output):
    output.append(1)
    for _ in "ab":
        output.append(3)


@jumping(4, 5)
def out_of_a_handler(output):
    try:
        raise KeyError
    except KeyError:
        output.append(4)
    output.append(sys.exception())


@jumping(1, 5)
def into_a_handler(output):
    output.append(1)
    try:
        output.append(3)
    except KeyError:
        output.append(5)


@jumping(1, 20)
def past_the_end(output):
    output.append(1)


try:
    sys._getframe().f_lineno = 1
except ValueError as error:
    print(error)
