"""Scripts that await the host's tools."""

import asyncio
import contextvars
import io
import threading
import time

import pytest

import taipan

STUBBORN = "while True:\n    try:\n        while True: pass\n    except BaseException: pass"


class Tools:
    def __init__(self, vm):
        self.log, self.began = [], asyncio.Event()
        vm["echo"], vm["hang"] = self.echo, self.hang

    async def echo(self, value, delay=0):
        await asyncio.sleep(delay)
        if isinstance(value, str) and value.startswith("bad"):
            raise ValueError(value)
        return value

    async def hang(self):
        self.began.set()
        try:
            await asyncio.sleep(1000)
        finally:
            self.log.append("cancelled")


def test_run_keeps_state_and_gives_the_last_value(new_vm):
    vm = new_vm()
    assert vm.run("total = a + b", inputs={"a": 1, "b": 2}) is None
    assert vm.run("'a docstring?'") == "a docstring?"
    assert vm.run("\ufeffimport math\r\nmath.floor(total / a)  # done\r\n") == 3
    assert vm.run("[name for name in globals() if '<' in name]") == []
    assert vm.run("") is None


SCRIPTS = {
    "await echo(1) + await echo(2)": 3,
    "import asyncio\nawait asyncio.gather(echo(1, 0.02), asyncio.sleep(0, 2), echo(3))": [1, 2, 3],
    "import asyncio\nasync def main(): return await echo(4)\nasyncio.run(main())": 4,
    "import asyncio\ndef main(): return asyncio.run(echo(5))\nmain()": 5,
    """import asyncio
try:
    async with asyncio.TaskGroup() as group:
        group.create_task(echo('bad', 0.01)); slow = group.create_task(echo(0, 1000))
except* ValueError as errors: seen = str(errors.exceptions[0])
seen, slow.cancelled()""": ("bad", True),
    """import asyncio
try:
    async with asyncio.timeout(0.01): await echo(0, 1000)
except TimeoutError: late = True
late, await asyncio.wait_for(echo(6), 60), await asyncio.to_thread(len, 'ab')""": (True, 6, 2),
    """import asyncio
task = asyncio.create_task(echo(7))
while not task.done(): await asyncio.sleep(0)
task.result()""": 7,
    "import asyncio\nsum(await asyncio.gather(*map(echo, range(500))))": 124750,
}


@pytest.mark.parametrize("source", SCRIPTS)
def test_asyncio_works_inside(new_vm, source):
    vm = new_vm(max_time=60)
    Tools(vm)
    assert asyncio.run(vm.run_async(source)) == vm.run(source) == SCRIPTS[source]


def test_tools_run_side_by_side_on_the_hosts_loop(new_vm):
    request = contextvars.ContextVar("request")

    async def main():
        vm, both, loop = new_vm(max_time=60), asyncio.Barrier(2), asyncio.get_running_loop()

        async def meet():
            await both.wait()
            return asyncio.get_running_loop() is loop, request.get()

        request.set("mine")
        return await vm.run_async("import asyncio; await asyncio.gather(f(), f())", {"f": meet})

    assert asyncio.run(main()) == [(True, "mine")] * 2


@pytest.mark.parametrize(
    "source",
    [
        "try: await hang()\nfinally: after = 1",
        "import asyncio\ntry: await asyncio.gather(hang(), asyncio.sleep(99))\nfinally: after = 1",
        "import asyncio\nasyncio.run(hang())",
        "import asyncio\nkept = asyncio.create_task(hang())\nawait asyncio.sleep(0)\n" + STUBBORN,
    ],
)
def test_cancelling_the_task_stops_the_script_and_its_tools(new_vm, source):
    async def main():
        vm = new_vm()
        tools = Tools(vm)
        task = asyncio.create_task(vm.run_async(source))
        await tools.began.wait()
        queued = asyncio.create_task(vm.run_async("after = 1"))
        await asyncio.sleep(0.02)
        for each in queued, task:
            assert not task.done()
            each.cancel()
            with pytest.raises(asyncio.CancelledError):
                await each
        assert tools.log == ["cancelled"]
        return await vm.run_async("import asyncio; await asyncio.sleep(0, 'after' in globals())")

    assert asyncio.run(main()) is False


def test_time_in_tools_can_be_left_out_of_the_limit(new_vm):
    vm = new_vm()
    Tools(vm)
    vm["doze"], vm["again"] = time.sleep, lambda: vm.exec(STUBBORN)
    vm.run("import asyncio; await echo(0)")
    for source in "await echo(0, 0.6)", "doze(0.6); len('')":
        vm.run(source, max_time=0.4, count_tool_time=False)
        with pytest.raises(taipan.TimeLimitError):
            vm.run(source, max_time=0.1)
    for source in "await asyncio.sleep(1000)", "await echo(0)\n" + STUBBORN, "again()":
        with pytest.raises(taipan.TimeLimitError):
            vm.run(source, max_time=0.1, count_tool_time=False)


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    while True: pass\nf()",
        "async def f():\n    await hang()\nawait f()",
        "async def f():\n    await hang()\nimport asyncio\nawait f()",
        "async def f():\n    while True: pass\nimport asyncio\nawait asyncio.gather(f())",
    ],
)
def test_a_limit_says_where_the_script_was(new_vm, source):
    vm = new_vm()
    Tools(vm)
    vm.exec("import asyncio" if "asyncio" in source else "")
    with pytest.raises(taipan.TimeLimitError) as caught:
        vm.run(source, filename="job.py", max_time=0.3)
    assert 'File "job.py", line 2, in f\n    ' in caught.value.traceback
    assert "asyncio/" not in caught.value.traceback
    assert caught.value.__notes__ == ["the script was in f, at line 2 of job.py"]


def test_interrupt_ends_only_the_call_in_progress(new_vm):
    vm = new_vm(max_time=60)
    vm["soon"] = threading.Timer(0.02, vm.interrupt).start
    with pytest.raises(taipan.InterruptError):
        vm.run("soon()\n" + STUBBORN)
    vm.interrupt()
    assert vm.run("sum(range(10**5))") == 4999950000


def test_output_is_capped_for_each_call(new_vm):
    output = io.StringIO()
    vm = new_vm(max_output=5, stdout=output)
    vm.run("print('abcd')")
    with pytest.raises(taipan.OutputLimitError, match="5 bytes"):
        vm.run("while True:\n    try: print('ééé')\n    except BaseException: pass")
    vm.run("print('x' * 9)", max_output=None)
    assert output.getvalue() == "abcd\néé" + "x" * 9 + "\n"
    with pytest.raises(taipan.OutputLimitError):
        new_vm(stdout=io.StringIO()).run("while True: print('x' * 2**20)")


def test_memory_used_and_closing(new_vm):
    with new_vm() as vm:
        before = vm.memory_used
        vm.run("kept = bytes(5 << 20)")
        assert 5 << 20 <= vm.memory_used - before < 6 << 20
        with pytest.raises(taipan.MemoryLimitError):
            vm.run("len(kept * 2)", max_memory=6 << 20)
        with pytest.raises(TypeError, match="max_tim"):
            vm.run("1", max_tim=1)
    with pytest.raises(ValueError, match="closed"):
        vm.run("1")


def test_a_tool_keeps_its_name_docstring_and_signature(new_vm):
    async def search(query: str, /, tags: list[str] | None = None, *, limit: int = 3) -> dict:
        """Finds things."""

    source = (
        "import inspect as i; f.__name__, f.__doc__, str(i.signature(f)), i.iscoroutinefunction(f)"
    )
    assert new_vm().run(source, {"f": search}) == (
        "search",
        "Finds things.",
        "(query: str, /, tags: list[str] | None = None, *, limit: int = 3) -> dict",
        True,
    )


def test_a_tools_exception_is_the_cause(new_vm):
    vm = new_vm()
    Tools(vm)
    with pytest.raises(taipan.Error, match="ValueError: bad") as caught:
        asyncio.run(vm.run_async("await echo('bad')"))
    assert type(caught.value.__cause__) is ValueError
    with pytest.raises(taipan.ConversionError, match="not awaited"):
        vm.run("echo(1)")


def test_using_a_vm_that_waits_for_this_loop_is_refused(new_vm):
    vm = new_vm(max_time=60)

    async def direct():
        return vm.eval("1")

    async def nested():
        return await vm.run_async("1")

    for tool in direct, nested:
        with pytest.raises(taipan.Error, match="cannot use the Vm"):
            asyncio.run(vm.run_async("await tool()", {"tool": tool}))


def test_exit_under_the_loop_prints_nothing(new_vm):
    output = io.StringIO()
    vm = new_vm(stdout=output, stderr=output)
    with pytest.raises(taipan.Error, match="SystemExit"):
        vm.run("import asyncio, sys\nawait asyncio.sleep(0)\nsys.exit(3)")
    vm.run("import gc; gc.collect()")
    assert output.getvalue() == ""
