"""The host's functions as a script's tools: describing them, and running those that are async."""

import asyncio
import builtins
import concurrent.futures
import contextvars
import inspect
import os
import threading
from collections.abc import Awaitable, Mapping
from typing import Any

from ._native import Stop, Vm


class Session:
    """One `run_async`: the loop that runs its tools, and their tasks."""

    def __init__(self, vm: int, loop: asyncio.AbstractEventLoop) -> None:
        self.vm, self.loop = vm, loop
        self.tasks: set[asyncio.Task[Any]] = set()
        self.is_over = False


sessions: set[Session] = set()
# Only a script's own thread has a session.
script_thread = threading.local()
# The VMs whose scripts are waiting for the code that is running.
waiting: contextvars.ContextVar[frozenset[int]] = contextvars.ContextVar("waiting")
# By process. It runs the async tools of calls that have no loop of their own.
spare_loops: dict[int, asyncio.AbstractEventLoop] = {}


def spare_loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in spare_loops:
        spare_loops[os.getpid()] = loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="taipan-tools", daemon=True).start()
    return spare_loops[os.getpid()]


class Pending:
    """An awaitable that a script has been given, and may never await."""

    def __init__(self, awaitable: Awaitable[object]) -> None:
        self.awaitable, self.has_started = awaitable, False

    def start(self, vm: int) -> concurrent.futures.Future[object]:
        session = getattr(script_thread, "session", None) or Session(vm, spare_loop())
        return asyncio.run_coroutine_threadsafe(self.run(vm, session), session.loop)

    async def run(self, vm: int, session: Session) -> object:
        if session.is_over or not (task := asyncio.current_task()):
            raise asyncio.CancelledError
        waiting.set(waiting.get(frozenset()) | {vm})
        session.tasks.add(task)
        task.add_done_callback(session.tasks.discard)
        self.has_started = True
        return await self.awaitable

    def __del__(self) -> None:
        if not self.has_started and inspect.iscoroutine(self.awaitable):
            self.awaitable.close()


def refuse_deadlock(vm: int) -> None:
    """For a thread that is about to wait for its turn with a VM."""
    loop = asyncio._get_running_loop()
    if vm in waiting.get(frozenset()):
        raise RuntimeError("an async tool cannot use the Vm whose script is waiting for it")
    if any(session.vm == vm and session.loop is loop for session in list(sessions)):
        raise RuntimeError("the Vm is busy with a run_async that needs this thread's event loop")


async def run_async(
    vm: Vm, identity: int, source: str, inputs: Mapping[str, object] | None, **options: Any
) -> object:
    """The script gets a thread, so it can neither block the loop nor put off a cancellation."""
    loop, stop = asyncio.get_running_loop(), Stop()
    session, outcome = Session(identity, loop), concurrent.futures.Future[object]()

    def run() -> None:
        script_thread.session = session
        try:
            outcome.set_result(vm.run(source, inputs, _stop=stop, **options))
        except BaseException as error:
            outcome.set_exception(error)

    ended = loop.create_future()
    outcome.add_done_callback(
        lambda _: loop.is_closed() or loop.call_soon_threadsafe(ended.set_result, None)
    )
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[run], name="taipan-script", daemon=True).start()
    sessions.add(session)
    try:
        await asyncio.shield(ended)
    except BaseException as error:
        vm._cancel(stop)
        if isinstance(error, asyncio.CancelledError):
            await asyncio.shield(ended)
        raise
    finally:
        sessions.discard(session)
        session.is_over = True
        # One that the script has cancelled may be cleaning up.
        for task in [task for task in session.tasks if not task.cancelling()]:
            task.cancel()
        if ended.done() and session.tasks:
            await asyncio.wait(session.tasks)
    return outcome.result()


def describe(function: Any) -> tuple[object, ...]:
    """The name, the docstring, whether it is async, and the signature, as plain data."""
    name = str(getattr(function, "__name__", type(function).__name__))
    doc = function.__doc__ if isinstance(function.__doc__, str) else None
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError, NameError):
        return name, doc, inspect.iscoroutinefunction(function), None
    parameters = [
        (it.name, int(it.kind), described(it.default), described(it.annotation))
        for it in signature.parameters.values()
    ]
    returned = described(signature.return_annotation)
    return name, doc, inspect.iscoroutinefunction(function), (parameters, returned)


def described(value: object) -> tuple[str, object] | None:
    if value is inspect.Parameter.empty:
        return None
    if value is None or type(value) in (bool, int, float, str, bytes):
        return "value", value
    if isinstance(value, type) and getattr(builtins, name := value.__name__, None) is value:
        return "builtin", name
    return "text", inspect.formatannotation(value)
