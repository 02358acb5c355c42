"""The records that rules read, and what they copy of them."""

import dataclasses
import enum
import pickle
import uuid
from collections import ChainMap, defaultdict, namedtuple
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace

import attrs
import numpy
import pydantic
import pytest

import taipan

UNCOPYABLE = object()
Point = namedtuple("Point", "x y")


class Tier(enum.Enum):
    GOLD = "gold"
    BEST = "gold"
    PLAIN = (1, 2)


class Right(enum.IntFlag):
    READ = 1
    WRITE = 2


class Colour(str, enum.Enum):  # noqa: UP042
    RED = "red"


@dataclasses.dataclass
class Plain:
    x: object
    y: object

    @property
    def secret(self):
        return "hidden"


@attrs.frozen
class Frozen:
    x: object
    y: object


class Model(pydantic.BaseModel):
    x: object
    y: object
    _private: str = "hidden"


KINDS = [dict, Point, Plain, Frozen, Model]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_a_record_a_field_and_a_result(new_vm, kind):
    vm, record = new_vm(), kind(x=2, y=Decimal("1.5"))
    assert vm.compile("x * y").map([record, record]) == [3, 3]
    assert vm.compile("x")(kind(x=1, y=UNCOPYABLE)) == 1
    back = vm.compile("r")(r=record)
    assert (type(back), back) == (kind, record)
    if kind is not dict:
        assert vm.compile("r.x, r.y, type(r).__name__")(r=record) == (2, 1.5, kind.__name__)


def test_only_declared_fields_cross():
    vm = taipan.Vm()
    for record, name in [(Plain(1, 2), "secret"), (Model(x=1, y=2), "_private")]:
        with pytest.raises(taipan.Error, match="NameError"):
            vm.compile(name)(record)
        with pytest.raises(taipan.Error, match="AttributeError"):
            vm.compile(f"r.{name}")(r=record)


def nested(junk):
    return {
        "a": {"b": {"c": 1, "junk": junk}, "junk": junk, "none": None},
        "p": Plain(Point("xy", junk), junk),
        "rows": [{"n": 1, "junk": junk}, {"n": 2, "junk": junk}],
        "pair": ({"n": 5}, junk, {"n": 6}),
        "m": MappingProxyType({"k": 3, "junk": junk}),
    }


@pytest.mark.parametrize(
    "source",
    [
        "a['b']['c'] + m['k']",
        "a.get('b', {}).get('c'), a.get('absent', a['none'])",
        "p is not None and p.x.x.upper()[:1]",
        "sum(row['n'] for row in rows if row['n'] > 1)",
        "{row['n']: a['b']['c'] for row in rows}",
        "pair[0]['n'], pair[-1]['n']",
        'f\'{a["b"]["c"]=}\'',
    ],
)
def test_a_rule_copies_only_the_paths_that_it_reads(new_vm, source):
    assert new_vm().compile(source)(nested(UNCOPYABLE)) == eval(source, nested(0))


@pytest.mark.parametrize(
    "source",
    [
        "a['b']['c'], len(a), sorted(a['b'])",
        "[row for row in rows if row['n']], [k for k in a]",
        "[row['n'] for row in rows] + [len(row) for row in rows]",
        "[(lambda row: row)(row) for row in rows]",
        "pair[0]['n'], pair[-3], pair[1:]",
        "p.x[1], p.x.x, p.x._asdict()",
        "a['none'], eval('len(a)')",
        "(b := a['b'])['c'], b",
        "a['absent']",
        "p.z",
        "a.b",
        "p['x']",
        "rows[7]['n']",
        "a['none']['c']",
    ],
)
def test_copying_less_changes_no_result(source):
    def outcome(evaluate):
        try:
            return evaluate()
        except Exception as error:
            return getattr(error, "type_name", type(error).__name__)

    rule = taipan.Vm().compile(source)
    assert outcome(lambda: rule(nested(0))) == outcome(lambda: eval(source, nested(0)))


@pytest.mark.parametrize(
    "source",
    [
        "id != 7",
        "type == 'gold'",
        "min <= 3 <= max",
        "str(id)",
        "len(list)",
        "f'{format}'",
        "range.start",
        "input['x']",
        "[id][0]",
        "any(n == id for n in [1])",
        "(lambda key: key)(key=hash)",
        "[n for n in (sum, 1)]",
    ],
)
def test_a_builtin_does_not_stand_in_for_a_missing_field(source):
    rule = taipan.Vm().compile(source)
    assert rule.names
    with pytest.raises(taipan.Error, match=f"NameError: name '{rule.names[0]}' is not defined"):
        rule({})


@pytest.mark.parametrize(
    "source",
    [
        "sorted(xs, key=len), max(xs, key=str.lower), list(map(int, '12'))",
        "type(xs) == list, type(xs) in (int, float), xs.__class__ is not dict",
        "isinstance(xs, (tuple, int | float)), dict.fromkeys(xs), int.__name__",
        "(min if xs else max)(xs), {'a': min}['a'](xs), [f(xs) for f in (min, max)]",
        "{list: 1}[type(xs)], (lambda f: f(xs))(len), issubclass(KeyError, Exception)",
    ],
)
def test_builtins_work_where_a_function_or_class_belongs(source):
    rule = taipan.Vm().compile(source)
    assert (rule.names, rule(xs=["bb", "A"])) == (("xs",), eval(source, {"xs": ["bb", "A"]}))


def test_a_field_with_a_builtins_name_is_needed_only_when_it_is_read():
    vm = taipan.Vm()
    rule = vm.compile("wanted and id")
    assert rule.map([{"wanted": 0}, {"wanted": 1, "id": 7}]) == [0, 7]
    vm["id"] = 8
    assert (rule.names, rule(wanted=1)) == (("wanted",), 8)


def test_enums_keep_their_members(new_vm):
    vm = new_vm()
    vm["Tier"] = Tier
    source = (
        "t is Tier.BEST, t.name, Tier.PLAIN.value, r & 2, str(r), c == 'red', str(c), Tier('gold')"
    )
    record = {"t": Tier.GOLD, "r": Right.READ | Right.WRITE, "c": Colour.RED}
    assert repr(vm.compile(source)(record)) == repr(eval(source, {"Tier": Tier}, record))
    assert vm["Tier"] is Tier
    own = vm.run("import enum; enum.IntEnum('Own', 'A B').B")
    assert (own.name, own, pickle.loads(pickle.dumps(own))) == ("B", 2, own)


def test_a_pickled_rule_takes_stand_ins_and_its_default():
    vm = taipan.Vm(default=str)
    vm["Tier"], vm["origin"] = Tier, Point(0, Plain(1, 2))
    rule = pickle.loads(pickle.dumps(vm.compile("t is Tier.GOLD, origin.y.x, path")))
    assert rule(t=Tier.GOLD, path=PurePosixPath("a/b")) == (True, 1, "a/b")


def test_uuids_and_numpy_scalars_cross(new_vm):
    rule, key = new_vm().compile("x"), uuid.uuid4()
    assert rule(x=key) == key and new_vm().compile("x.hex")(x=key) == key.hex
    for scalar, plain in [
        (numpy.int32(3), 3),
        (numpy.uint64(2**64 - 1), 2**64 - 1),
        (numpy.float32(0.5), 0.5),
        (numpy.float64(0.1), 0.1),
        (numpy.bool_(True), True),
        (numpy.str_("a"), "a"),
        (numpy.datetime64("2026-01-02"), date(2026, 1, 2)),
        (numpy.datetime64("2026-01-02T03:00", "ns"), datetime(2026, 1, 2, 3)),
        (numpy.timedelta64(2000, "ns"), timedelta(microseconds=2)),
    ]:
        assert repr(rule(x=scalar)) == repr(plain)
    with pytest.raises(taipan.ConversionError, match="datetime64"):
        rule(x=numpy.datetime64(1, "ns"))


def test_a_datetime_that_pydantic_has_parsed_keeps_its_offset():
    moment = pydantic.TypeAdapter(datetime).validate_python("2026-01-02T03:00:00+02:00")
    back = taipan.Vm().compile("x")(x=moment)
    assert (back, back.tzinfo) == (moment, timezone(timedelta(hours=2)))


def test_default_converts_anything_else():
    def default(value):
        if isinstance(value, SimpleNamespace):
            return vars(value)
        if isinstance(value, Exception):
            return value
        raise TypeError("no idea")

    rule = taipan.Vm(default=default).compile("x")
    assert rule(SimpleNamespace(x=[SimpleNamespace(y=1)])) == [{"y": 1}]
    for value, cause in [(UNCOPYABLE, "no idea"), (KeyError(), "nests over 200")]:
        with pytest.raises(taipan.ConversionError, match=cause):
            rule(x=value)


def test_other_mappings_cross_as_dicts():
    rule = taipan.Vm().compile("m")
    assert rule.map([{"m": ChainMap({1: 2})}, {"m": defaultdict(int, a=1)}]) == [{1: 2}, {"a": 1}]


def test_return_exceptions_keeps_a_batch_alive(new_vm):
    rule = new_vm(max_fuel=5000).compile("sum(range(n)) // n if n != 2 else object()")
    bad = [{"n": 0}, {"n": UNCOPYABLE}, {}, 5, {"n": 10**9}, {"n": 2}]
    results = rule.map(([{"n": 3}] * 255 + bad) * 2 + [{"n": 5}], return_exceptions=True)
    kinds = [taipan.Error, taipan.ConversionError, taipan.Error, TypeError]
    kinds += [taipan.TimeLimitError, taipan.ConversionError]
    assert [type(it) for it in results] == ([int] * 255 + kinds) * 2 + [int]
    assert (results[-1], results[516].__notes__) == (2, ["in record 516"])
    assert "ZeroDivisionError" in results[516].traceback


@pytest.mark.parametrize(
    "text", ["0", "-0.00", "1E+3", "1E-9", "9" * 19, "9" * 20, "-0." + "3" * 38, "7" * 90, "sNaN1"]
)
def test_a_decimal_keeps_its_digits(text):
    number = Decimal(text)
    shown, back = taipan.Vm().compile("str(x), x")(x=number)
    assert (shown, back.as_tuple()) == (str(number), number.as_tuple())


def test_a_subclass_of_a_time_or_a_decimal_crosses_as_its_base():
    moment = type("Moment", (datetime,), {})(2026, 11, 1, 1, 30, 5, 999_999, UTC, fold=1)
    money = type("Money", (Decimal,), {"__str__": lambda _: "$"})("1.5")
    back = taipan.Vm().compile("a, b")(a=moment, b=money)
    assert repr(back) == repr(
        (datetime(2026, 11, 1, 1, 30, 5, 999_999, UTC, fold=1), Decimal("1.5"))
    )
