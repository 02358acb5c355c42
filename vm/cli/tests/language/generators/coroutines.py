# await, async for and async with, driven by hand.
class Pause:
    def __await__(self):
        return (yield "paused")


class Resource:
    async def __aenter__(self):
        return await Pause()

    async def __aexit__(self, kind, error, traceback):
        print("exit", kind)
        return True


async def numbers():
    try:
        for n in range(3):
            print("sent", (yield n + await Pause()))
    finally:
        print("cleanup", await Pause())


async def main():
    async with Resource() as entered:
        print("entered", entered)
        raise KeyError
    print([n async for n in numbers()])
    source = numbers()
    print(await anext(source), await source.asend("hello"))
    try:
        await source.athrow(OSError("thrown"))
    except OSError as error:
        print(error, await anext(source, "finished"))
    source = numbers()
    await anext(source)
    await source.aclose()
    for wrong in 1, numbers():
        try:
            await wrong
        except TypeError as error:
            print(error)
    return "done"


task, value = main(), None
try:
    while True:
        task.send(value)
        value = (value or 0) + 10
except StopIteration as stop:
    print(stop.value)
try:
    task.send(None)
except RuntimeError as error:
    print(error)
