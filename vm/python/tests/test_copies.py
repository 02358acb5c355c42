"""What crosses between the host and a VM."""

import dataclasses
import pickle
from collections import OrderedDict
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

import taipan


@dataclasses.dataclass(frozen=True)
class Line:
    sku: str
    price: Decimal


@dataclasses.dataclass
class Order:
    lines: list[Line]

    def __post_init__(self) -> None:
        self.lines.append(Line("postage", Decimal(1)))


@pytest.fixture(scope="module")
def vm() -> taipan.Vm:
    return taipan.Vm()


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 0, -(2**63), 2**63, -(10**50), -0.0, 1e300, float("inf"), 1 + 2j],
        ("é🐍", "\ud800", b"\xff", bytearray(b"a"), range(1, 9, 2)),
        {(1, 2): {3}, "k": frozenset([4]), None: [[], (), {}]},
        [Decimal("1.10"), Decimal("-Infinity"), Decimal("1E+999")],
        [date(2024, 2, 29), timedelta(-1, 2, 3), time(1, 2, 3, 4, UTC, fold=1)],
        [datetime.max, datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=2), "EET"))],
        Order([Line("a", Decimal("0.1"))]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_is_the_same_on_both_sides(vm: taipan.Vm, value: object) -> None:
    vm["value"] = value
    assert vm.eval("repr(value)") == repr(vm["value"]) == repr(value)
    assert vm["value"] == value


def test_arithmetic_in_a_time_zone_follows_its_rules(vm: taipan.Vm) -> None:
    winter = datetime(2024, 1, 1, tzinfo=ZoneInfo("Europe/Paris"))
    rule = vm.compile("(summer := start + wait), summer.utcoffset()")
    summer, offset = rule(start=winter, wait=timedelta(180))
    assert (summer.tzinfo, offset) == (winter.tzinfo, timedelta(hours=2))


def test_the_script_has_only_a_copy(vm: taipan.Vm) -> None:
    order = Order([])
    vm["order"] = order
    vm.exec("order.lines.clear()")
    assert (len(order.lines), vm["order"].lines) == (1, [])
    assert vm.eval("hasattr(order, '__post_init__')") is False


def test_a_subclass_of_a_builtin_crosses_as_that_builtin(vm: taipan.Vm) -> None:
    ordered = OrderedDict(a=type("Count", (int,), {})(200), b=type("Verb", (str,), {})("GET"))
    ordered.move_to_end("a")
    vm["value"] = ordered
    assert vm.eval("repr(value)") == "{'b': 'GET', 'a': 200}"
    vm.exec("from collections import OrderedDict; d = OrderedDict(a=1, b=2); d.move_to_end('a')")
    assert list(vm["d"]) == ["b", "a"]


def test_a_dataclass_of_the_scripts_comes_out_and_goes_back(vm: taipan.Vm) -> None:
    vm.exec(
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n  x: int\n  def f(self): return 7"
    )
    point = vm.eval("P(1)")
    assert (repr(point), dataclasses.asdict(point)) == ("P(x=1)", {"x": 1})
    assert pickle.loads(pickle.dumps(point)) == point
    assert vm.compile("p.f()")(p=point) == 7


def test_other_values_are_refused(vm: taipan.Vm) -> None:
    loop: list[object] = []
    loop.append(loop)
    for value, cause in [(object(), "'object'"), (pickle, "'module'"), (loop, "contains itself")]:
        with pytest.raises(taipan.ConversionError, match=cause):
            vm["value"] = value
    for source, cause in [
        ("lambda: 1", "'function'"),
        ("(x := [], x.append(x))", "contains itself"),
    ]:
        with pytest.raises(taipan.ConversionError, match=cause):
            vm.eval(source)


@pytest.mark.parametrize(
    "forgery",
    [
        "()",
        "('now',)",
        "('zone', '../../etc/passwd', None)",
        "('class', ('enum', 'm', 'E', (('_missing_', 1),), ('Enum', '', '')))",
        "('enum', 'm', 'E', (('A', spy),), ('Enum', '', ''))",
        "('enum', 'm', 'E', (('A', 1),), ('unique', '', ''))",
        "('namedtuple', 'm', 'spy()', ('real',), ())",
        "('dataclass', 'm', 'C', (('__class__', True),), (True,) * 4)",
        "('dataclass', 'm', 'C', (('x=spy()', True),), (True,) * 4)",
    ],
)
def test_a_forged_shape_runs_nothing_in_the_host(forgery: str) -> None:
    vm, calls = taipan.Vm(), list[object]()
    vm["spy"] = calls.append
    vm.eval("range(1)")
    layout = f"lambda *_: ('fields', {forgery}, ['real'])"
    vm.exec(f"import _taipan_copier; _taipan_copier.Copier.layout = {layout}")
    with pytest.raises(taipan.ConversionError):
        vm.eval("1j")
    assert calls == []
