"""Rules in other processes."""

import math
import multiprocessing
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

import taipan

HELPERS = """
import decimal, os.path
decimal.getcontext().prec = 3
RATES = {'a': 2}
unrelated = (n for n in [])
def make():
    def factorial(n): return n * factorial(n - 1) if n else 1
    return factorial
factorial = make()
def cost(kind, n=3, *, extra=1): return [RATES[kind] * factorial(n) + extra for _ in 'x'][0]
"""


def copied(rule: taipan.Rule) -> taipan.Rule:
    copy: taipan.Rule = pickle.loads(pickle.dumps(rule))
    return copy


def test_a_pickled_rule_keeps_its_limits() -> None:
    rule = copied(taipan.Vm(max_fuel=1000, max_time=9).compile("sum(n for n in range(count))"))
    assert rule.vm.limits == {
        "max_time": 9,
        "max_memory": None,
        "max_fuel": 1000,
        "max_depth": None,
    }
    assert rule(count=10) == 45
    with pytest.raises(TimeoutError):
        rule(count=10**6)


def test_a_pickled_rule_takes_the_globals_that_it_reaches() -> None:
    vm = taipan.Vm()
    vm.exec(HELPERS)
    vm["root"] = math.sqrt
    rule = vm.compile("cost(kind), root(16), os.path.basename('a/b'), decimal.Decimal(1) / 3")
    assert copied(rule)(kind="a") == rule(kind="a") == (13, 4, "b", Decimal("0.333"))


def test_a_rule_that_cannot_be_pickled_says_why() -> None:
    vm = taipan.Vm()
    vm.exec(HELPERS + "class Kind: pass")
    for source, culprit in [("Kind()", "Kind"), ("globals().get('RATES')", "Kind|unrelated")]:
        with pytest.raises(pickle.PicklingError, match=f"the global '({culprit})'"):
            pickle.dumps(vm.compile(source))


def test_an_earlier_format_opens_and_a_later_is_refused() -> None:
    load, (version, *contents) = taipan.Vm().compile("1").__reduce__()
    assert load(2, "x + 1", taipan.Vm(max_time=9).limits, {}, False, None)(x=1) == 2
    with pytest.raises(pickle.UnpicklingError, match=f"format {version + 1}"):
        load(version + 1, *contents)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_spreads_a_rule(method: str) -> None:
    rule = taipan.Vm(max_time=30).compile("6 // n")
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(rule.map, [[{"n": 1}, {"n": 2}], [{"n": 3}]]) == [[6, 3], [2]]
        with pytest.raises(taipan.Error, match="ZeroDivisionError"):
            pool.map(rule, [{"n": 0}])


def test_an_inherited_vm_keeps_its_time_limit() -> None:
    vm = taipan.Vm(max_time=0.2)
    assert vm.eval("1") == 1

    def spin() -> None:
        with pytest.raises(TimeoutError):
            vm.exec("while True: pass")

    child = multiprocessing.get_context("fork").Process(target=spin, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_the_dask_example() -> None:
    example = Path(__file__).parents[3] / "examples" / "dask_pricing.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True)
    orders = ({"price": n % 50, "qty": n % 20} for n in range(20_000))
    total = sum(it["price"] * it["qty"] * (0.9 if it["qty"] > 10 else 1) for it in orders)
    assert done.stdout.splitlines() == [
        f"20000 orders come to {total:.2f}",
        "a runaway rule was stopped: the fuel ran out",
    ], done.stderr
