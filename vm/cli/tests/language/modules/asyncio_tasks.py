import asyncio
import contextvars
import queue
import threading

name = contextvars.ContextVar("name", default="unset")


async def report(label, result):
    print(label, name.get())
    name.set(label)
    return await result


async def cancelled_twice():
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError as error:
        task = asyncio.current_task()
        print(error.args, task.cancelling(), task.uncancel())
        raise


async def main():
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    name.set("main")
    lazy = asyncio.create_task(report("lazy", future))
    eager = asyncio.Task(report("eager", future), eager_start=True)
    print(lazy.get_name(), future, len(asyncio.all_tasks()), future._asyncio_awaited_by == {eager})
    loop.call_soon(future.set_result, (1, 2))
    print(await asyncio.gather(lazy, eager), name.get())

    victim = asyncio.create_task(cancelled_twice())
    await asyncio.sleep(0)
    victim.cancel("first")
    victim.cancel("second")
    print(await asyncio.gather(victim, return_exceptions=True), victim.cancelled())

    failed = loop.create_future()
    failed.set_exception(StopIteration)
    for action in (failed.result, loop.create_future().result, lambda: lazy.set_result(1)):
        try:
            action()
        except (RuntimeError, asyncio.InvalidStateError) as error:
            print(type(error).__name__, error)

    loop.set_exception_handler(lambda loop, context: print(context["message"]))
    loop.create_future().set_exception(ValueError())


asyncio.run(main())

items = queue.SimpleQueue()
threading.Timer(0.01, items.put, ["late"]).start()
print(items.get(timeout=30), items.empty())
try:
    items.get_nowait()
except queue.Empty as error:
    print(repr(error))
