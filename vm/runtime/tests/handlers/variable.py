count = 0


def counter(step):
    def add():
        global count
        nonlocal step
        step += 1
        count = count + step

    add()
    return add


for turn in range(200):
    added = counter(turn)
SHOWN = [counter, added]
