class Particle:
    def __init__(self):
        self.mass, self.hits = 2.0, 0


def momentum(particle, speeds):
    total = 0.0
    for speed in speeds:
        total = total * 0.5 + particle.mass * speed
        particle.hits += 1
    return total


def position(items, wanted):
    for index in range(len(items)):
        if items[index] == wanted:
            return index
    return -1


def is_first(items, wanted):
    return position(items, wanted) is None


def paths(steps):
    if steps < 2:
        return 1
    return paths(steps - 1) + paths(steps - 2)


for n in range(100):
    # By now all of its ops have run, so it is optimized afresh.
    if n == 50:
        paths.__defaults__ = ()
    momentum(Particle(), [1.5] * 5)
    # A call from native code is not inlined itself.
    list(map(is_first, [[1, 2, 3]], [n % 5]))
    paths(5)

SHOWN = [momentum, is_first, paths]
