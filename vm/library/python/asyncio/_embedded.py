"""The event loop of an embedded VM, and running a host's script under it.

An inbox, which is native, takes the place of the socket that wakes a loop. Each of the host's
futures that a task waits for has a number, which appears in the inbox when it is worth polling.
"""

import contextvars
import selectors
import sys

from . import events, runners, tasks, unix_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from types import CodeType
    from typing import Any

    from .futures import Future

# With sockets to watch as well, the loop looks at each of the two this often.
SLICE = 0.002
# A busy loop lets the host's other tasks run after so many turns.
TURNS = 64


class Waiting:
    """A selector that also waits for the inbox."""

    def __init__(self, selector: selectors.BaseSelector) -> None:
        self.selector = selector
        self.inbox = sys._new_inbox()
        self.waiters: dict[int, Future[None]] = {}
        self.may_block = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self.selector, name)

    def shortened(self, timeout: float | None) -> float | None:
        if not self.selector.get_map():
            return timeout
        return SLICE if timeout is None else min(timeout, SLICE)

    def select(self, timeout: float | None) -> list[Any]:
        timeout, ready = self.shortened(timeout if self.may_block else 0), []
        if self.selector.get_map():
            timeout, ready = 0, self.selector.select(timeout)
        for number in self.inbox.take(timeout):
            if (waiter := self.waiters.get(number)) and not waiter.done():
                waiter.set_result(None)
        return ready


class EmbeddedEventLoop(unix_events._UnixSelectorEventLoop):
    _csock = None

    def __init__(self, selector: selectors.BaseSelector | None = None) -> None:
        super().__init__(Waiting(selector or selectors.PollSelector()))
        self._inbox = self._selector.inbox

    def _make_self_pipe(self) -> None:
        """Only signals need it."""

    def _close_self_pipe(self) -> None:
        if self._csock is not None:
            super()._close_self_pipe()

    def _write_to_self(self) -> None:
        self._inbox.wake()

    def add_signal_handler(self, sig: int, callback: Callable[..., object], *args: object) -> None:
        if self._csock is None:
            super()._make_self_pipe()
        super().add_signal_handler(sig, callback, *args)

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Future[Any]:
        """Without threads, the default executor is the loop itself."""
        if executor is not None or self._default_executor or self._inbox.may_start_threads():
            return super().run_in_executor(executor, func, *args)

        async def call() -> Any:
            return func(*args)

        return self.create_task(call())

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        # A limit may have stopped the loop where it was, and its tasks with it.
        if self.is_closed() or "destroyed but it is pending" not in context.get("message", ""):
            super().call_exception_handler(context)

    def __del__(self) -> None:
        """It holds nothing that needs closing."""

    def _new_waiter(self, number: int) -> Future[None]:
        """What a future of the host's yields to its task."""
        waiters = self._selector.waiters
        waiter = waiters[number] = self.create_future()
        waiter.add_done_callback(lambda _: waiters.pop(number))
        waiter._asyncio_future_blocking = True
        return waiter

    def _run_briefly(self) -> None:
        self._run_forever_setup()
        try:
            for _ in range(TURNS):
                self._run_once()
                if not self._ready:
                    break
        finally:
            self._run_forever_cleanup()

    async def _run_until(self, future: Future[Any]) -> None:
        """As `run_until_complete`, but it is the host that waits."""
        self._run_briefly()
        while not future.done():
            timeout = None
            if self._ready:
                timeout = 0
            elif self._scheduled:
                timeout = max(0, self._scheduled[0].when() - self.time())
            await self._inbox.filled(self._selector.shortened(timeout))
            self._run_briefly()

    def _cancel_all(self) -> set[Future[Any]]:
        rest = tasks.all_tasks(self)
        for task in rest:
            task.cancel()
        return rest


async def run(coroutine: Coroutine[Any, Any, Any], keeps_context: bool = True) -> Any:
    """As `asyncio.run`, for a coroutine of the host's to await."""
    loop, context = EmbeddedEventLoop(), contextvars.copy_context()
    loop._selector.may_block = False
    main = loop.create_task(coroutine, context=context)
    try:
        await loop._run_until(main)
        if rest := loop._cancel_all():
            await loop._run_until(tasks.gather(*rest, return_exceptions=True))
        if loop._asyncgens:
            await loop._run_until(loop.create_task(loop.shutdown_asyncgens()))
    finally:
        if loop._cancel_all() and events._get_running_loop() is None:
            loop._run_briefly()
        loop.close()
        # Whoever awaits this hears of its error, so the task need not log it.
        if main.done() and not main.cancelled():
            main.exception()
    if keeps_context:
        for variable, value in context.items():
            variable.set(value)
    return main.result()


async def call_run(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Calls what may be `asyncio.run`, in a way that does not block the host's thread."""
    if function is runners.run and len(args) == 1 and options.keys() <= {"debug"}:
        return await run(*args, keeps_context=False)
    return function(*args, **options)


def with_runs_awaited(source: str, filename: str, result: str | None) -> CodeType | None:
    """Compiles a script so that it awaits each `run(...)` of its top level, if it has any.

    The value of its last expression goes in the global `result`.
    """
    import ast

    helper = "__import__('asyncio')._embedded.call_run"
    scopes = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.GeneratorExp
    calls = []

    class Awaiter(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            if isinstance(node, scopes):
                return node
            match self.generic_visit(node):
                case ast.Call(ast.Name("run") | ast.Attribute(ast.Name(), "run") as function):
                    caller = ast.parse(helper, mode="eval").body
                    for part in ast.walk(caller):
                        ast.copy_location(part, node)
                    node.func, node.args = caller, [function, *node.args]
                    calls.append(node)
                    return ast.copy_location(ast.Await(node), node)
            return node

    tree = Awaiter().visit(ast.parse(source, filename))
    if not calls:
        return None
    if result and isinstance(last := tree.body[-1], ast.Expr):
        target = ast.copy_location(ast.Name(result, ast.Store()), last)
        tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)
    return compile(tree, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
