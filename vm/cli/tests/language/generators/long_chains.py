# Items skip the generators that only relay them. Each of those must still look suspended.
import gc
import sys


def leaf(held):
    try:
        for n in range(99):
            sent = yield n
            if sent == "where":
                frame, names = sys._getframe(), []
                while frame.f_code.co_name != "<module>":
                    names.append((frame.f_code.co_name, frame.f_lineno, frame.f_generator.gi_running))
                    frame = frame.f_back
                yield names, repr(sys.exception())
            elif sent:
                return sent
    finally:
        print("leaf ends")


def relay(inner):
    result = yield from inner
    yield f"relay got {result}"


def handling(inner):
    try:
        raise KeyError("handled")
    except KeyError:
        yield from inner


def chain():
    links = [leaf([])]
    for wrap in relay, handling, relay:
        links.append(wrap(links[-1]))
    for _ in zip(range(5), links[-1]):
        pass
    return links


links = chain()
print([(g.gi_running, g.gi_suspended, g.gi_frame.f_lineno, g.gi_frame.f_back) for g in links])
print(next(links[3]), next(links[0]), next(links[3]), next(links[1]), next(links[3]))
print(links[3].send("where"), sys.exception())
frame = links[1].gi_frame
print(next(links[3]), frame.f_back, frame.f_lineno, links[2].gi_yieldfrom is links[1])
print(next(links[3]), links[3].send("stop"), list(links[3]))

links = chain()
try:
    links[3].throw(OSError("thrown"))
except OSError as error:
    print(error, repr(error.__context__))

links = chain()
links[1].close()
print(list(links[3]))

root = chain()[-1]
print("dropping")
del root
links = chain()
links[0].gi_frame.f_locals["held"].append(links)
next(links[3])
del links
gc.collect()
print("collected")
