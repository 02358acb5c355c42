class Pause:
    def __await__(self):
        return (yield "paused")


async def numbers(limit):
    for index in range(limit):
        yield (await Pause()) if index % 4 == 3 else index
    if limit == 6:
        raise KeyError(limit)


async def relay(limit):
    async for item in numbers(limit):
        yield item


async def collect(source):
    return [item async for item in source]


def drive(coroutine):
    try:
        signals = [coroutine.send(None)]
        while True:
            signals.append(coroutine.send(f"sent {len(signals)}"))
    except StopIteration as stop:
        return stop.value
    except Exception as error:
        return repr(error)


for limit in 3, 9, 6, 9:
    print(drive(collect(relay(limit))))

shared = relay(9)
waiting = collect(shared)
print(waiting.send(None), shared.ag_running, type(waiting.cr_await).__name__)
print(drive(collect(shared)))
try:
    waiting.throw(ValueError("thrown"))
except ValueError as error:
    print(error, shared.ag_frame, drive(collect(shared)))
