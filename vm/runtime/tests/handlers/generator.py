def inner():
    yield 1


def outer():
    yield from inner()


async def items():
    yield 1


async def answer():
    return 1


async def consumer():
    async for _ in items():
        await answer()


for _ in range(40):
    list(outer())
    list(consumer().__await__())
SHOWN = [outer, items, consumer]
