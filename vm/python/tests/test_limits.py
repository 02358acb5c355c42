"""Limits, grants, threads and signals."""

import io
import pickle
import signal
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

import taipan

STUBBORN = "while True:\n    try:\n        while True: pass\n    except BaseException: pass"


@pytest.mark.parametrize(
    ("limit", "source", "expected"),
    [
        ({"max_time": 0.2}, STUBBORN, TimeoutError),
        ({"max_time": 0.2}, "sum(range(10**12))", TimeoutError),
        ({"max_fuel": 10_000}, STUBBORN, TimeoutError),
        ({"max_memory": 8 << 20}, "kept = []\nwhile True: kept.append([0] * 99)", MemoryError),
        ({"max_depth": 10}, "(f := lambda n: n and f(n - 1))(20)", taipan.Error),
    ],
)
def test_a_limit_stops_one_call(
    limit: dict[str, Any], source: str, expected: type[Exception]
) -> None:
    vm = taipan.Vm(**limit)
    with pytest.raises(expected):
        vm.exec(source)
    vm["kept"] = None
    assert vm.eval("1 + 1") == 2


@pytest.mark.parametrize("limit", [{"max_time": 0}, {"max_time": float("nan")}, {"max_memory": -1}])
def test_a_senseless_limit_is_refused(limit: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match=next(iter(limit))):
        taipan.Vm(**limit)


def test_a_script_calls_c_only_with_the_grant() -> None:
    source = "__import__('ctypes').CDLL(None).abs(-5)"
    with pytest.raises(taipan.Error, match="no access to native code"):
        taipan.Vm().eval(source)
    rule = taipan.Vm(native_code=True).compile(source)
    assert pickle.loads(pickle.dumps(rule))() == 5


def test_a_script_has_only_the_folders_that_it_is_given(tmp_path: Path) -> None:
    given, output, other = (tmp_path / name for name in ["given", "output", "other"])
    for folder in given, output, other:
        folder.mkdir()
        (folder / "note").write_text(folder.name)
    vm = taipan.Vm(folders={given: "r", output: "rw"})
    copy = vm.compile("open(target, 'w').write(open(source).read())")
    pickle.loads(pickle.dumps(copy))(source="note", target=str(output / "copy"))
    assert (output / "copy").read_text() == "given"
    for source, target in [(other, output), (output, given)]:
        with pytest.raises(taipan.Error, match="PermissionError"):
            copy(source=str(source / "note"), target=str(target / "copy"))
    with pytest.raises(OSError, match="absent"):
        taipan.Vm(folders={tmp_path / "absent": "r"})


def test_each_record_has_limits_of_its_own() -> None:
    rule = taipan.Vm(max_fuel=1000).compile("sum(n for n in range(count))")
    assert rule.map([{"count": 100}] * 50) == [4950] * 50
    with pytest.raises(TimeoutError):
        rule(count=10_000)


def test_each_record_has_time_and_output_of_its_own() -> None:
    vm = taipan.Vm(max_time=1, max_output=4, stdout=io.StringIO())
    vm.exec("from time import sleep", max_time=None)
    rule = vm.compile("print('abc') or nap and sleep(nap)")
    naps = [0] * 700 + [0.1] * 12 + [0, 60, 0]
    results = rule.map([{"nap": nap} for nap in naps], return_exceptions=True)
    assert [row for row, result in enumerate(results) if result] == [naps.index(60)]


def test_importing_decimal_for_the_first_record_is_free() -> None:
    assert taipan.Vm(max_fuel=500).compile("x * 2")(x=Decimal("1.5")) == 3


def test_a_lazy_import_counts_against_no_record() -> None:
    vm = taipan.Vm(max_fuel=20_000, max_depth=20)
    vm.exec("from datetime import datetime", max_fuel=None, max_depth=None)
    rule = vm.compile("text and datetime.strptime(text, '%Y').year")
    assert rule.map([{"text": ""}, {"text": "2026"}]) == ["", 2026]


def test_a_script_that_hides_in_an_import_is_still_stopped() -> None:
    vm = taipan.Vm(max_time=0.2)
    trap = "import sys, time\nclass Trap:\n  def find_spec(*_):\n    while True: pass\n"
    vm.exec(trap + "sys.meta_path.insert(0, Trap)", max_time=None)
    with pytest.raises(TimeoutError):
        vm.eval("time.strptime('1', '%d')")


def test_other_threads_run_while_a_vm_is_dropped() -> None:
    """Only a Python thread can end the finalizer before its limit does."""
    vm = taipan.Vm(max_time=60)
    interrupt, ends = vm.interrupt, []
    timer = threading.Timer(0.05, lambda: (ends.append("interrupt"), interrupt()))
    vm["start"] = timer.start
    vm.exec("class Last:\n  def __del__(self):\n    start()\n    while True: pass\nlast = Last()")
    vm.close()
    assert ends == ["interrupt"]


def test_timed_vms_share_one_thread() -> None:
    vms = [taipan.Vm(max_time=60) for _ in range(20)]
    for vm in vms:
        vm.exec("for _ in range(1000): pass")
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    assert names.count("taipan-watchdog\n") == 1


def test_dropped_vms_give_their_memory_back() -> None:
    source = """import taipan
def resident(): return int(open('/proc/self/statm').read().split()[1])
taipan.Vm().eval('1')
before, vms, pins = resident(), [], []
for _ in range(500):
    vms.append(taipan.Vm())
    vms[-1].exec('kept = [str(n) for n in range(5000)]')
    pins.append(bytearray(600))
peak = resident()
vms.clear()
print((resident() - before) / (peak - before))"""
    assert float(subprocess.check_output([sys.executable, "-c", source])) < 0.1


def test_a_result_that_is_huge_only_as_a_copy_meets_the_memory_limit() -> None:
    vm = taipan.Vm(max_memory=8 << 20)
    vm.exec("tree = 0\nfor _ in range(60): tree = [tree, tree]")
    with pytest.raises(MemoryError):
        vm["tree"]


@pytest.mark.parametrize("work", [STUBBORN, "sum(range(10**15))", "import time; time.sleep(10**6)"])
def test_other_threads_run_and_ctrl_c_ends_a_long_call(work: str) -> None:
    """The signal comes from a Python thread, which can send it only if the GIL is released."""
    vm = taipan.Vm(max_time=60)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    vm["start"] = timer.start
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            vm.exec("start()\n" + work)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert vm.eval("1 + 1") == 2


def test_threads_take_turns_with_one_vm() -> None:
    vm = taipan.Vm()
    vm["same"] = lambda n: n
    vm.exec("total = 0\ndef add():\n global total\n for n in range(3000): total += same(1)")
    threads = [threading.Thread(target=vm.call, args=["add"]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert vm["total"] == 12_000
