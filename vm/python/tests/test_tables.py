"""Arrow tables in, and columns out."""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas
import polars
import pyarrow
import pytest

import taipan

PRICING = "price * qty * (0.9 if qty > 10 else 1)"
MOMENT = datetime(2026, 10, 25, 1, 30, 0, 123000, UTC)


@pytest.mark.parametrize("make", [pyarrow.table, pandas.DataFrame, polars.DataFrame])
def test_a_table_gives_what_its_rows_give(new_vm, make):
    columns = {"price": [n / 4 for n in range(700)], "qty": [n % 20 for n in range(700)]}
    expected = [eval(PRICING, row) for row in pyarrow.table(columns).to_pylist()]
    rule, table = new_vm().compile(PRICING), make(columns)
    column = rule.map(table, arrow=True)
    assert rule.map(table) == pyarrow.array(column).to_pylist() == expected
    assert polars.Series(column).to_list() == pandas.Series.from_arrow(column).tolist() == expected
    assert new_vm().compile("7").map(table) == [7] * 700


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (pyarrow.null(), None),
        (pyarrow.bool_(), True),
        (pyarrow.int8(), -5),
        (pyarrow.uint64(), 2**64 - 1),
        (pyarrow.float32(), 0.5),
        (pyarrow.string(), "é"),
        (pyarrow.string_view(), "a long string, which is not inline"),
        (pyarrow.large_binary(), b"\xff"),
        (pyarrow.decimal128(38, 2), Decimal("-" + "9" * 30 + ".10")),
        (pyarrow.decimal256(60, 1), Decimal("1" * 50 + ".0")),
        (pyarrow.date32(), date(1900, 2, 28)),
        (pyarrow.date64(), date(2026, 1, 2)),
        (pyarrow.time32("ms"), time(1, 2, 3, 4000)),
        (pyarrow.duration("ms"), timedelta(-1, 2, 3000)),
        (pyarrow.timestamp("us"), datetime(1, 1, 1)),
        (pyarrow.timestamp("ms", "Europe/Paris"), MOMENT),
        (pyarrow.timestamp("ms", "-03:30"), MOMENT),
        (pyarrow.uuid(), uuid.uuid4().bytes),
        (pyarrow.list_(pyarrow.int64()), [1, None]),
        (pyarrow.list_(pyarrow.string(), 2), ["a", "b"]),
        (pyarrow.map_(pyarrow.string(), pyarrow.int8()), [("k", 1)]),
        (pyarrow.struct({"a": pyarrow.large_list(pyarrow.bool_())}), {"a": [True]}),
        (pyarrow.dictionary(pyarrow.int8(), pyarrow.string()), "gold"),
    ],
    ids=str,
)
def test_a_cell_is_what_pyarrow_makes_of_it(kind, value):
    array = pyarrow.array([value, None, value, None], kind)
    table = pyarrow.table({"x": pyarrow.chunked_array([array[1:], array[:0], array[2:]])})
    expected = [(it, str(it)) for it in table["x"].to_pylist()]
    rows = taipan.Vm().compile("x").map(table)
    assert [(it, str(it)) for it in rows] == expected


def test_only_what_is_read_has_to_be_of_a_known_type():
    odd = pyarrow.array([(1, 2, 3)], pyarrow.month_day_nano_interval())
    table = pyarrow.table({"odd": odd, "s": pyarrow.StructArray.from_arrays([odd, [4]], "ab")})
    vm = taipan.Vm()
    assert vm.compile("s['b']").map(table) == [4]
    assert vm.compile("n").map(pandas.DataFrame({"n": [1], "odd": [object()]})) == [1]
    with pytest.raises(taipan.ConversionError, match="the column 'odd'"):
        vm.compile("odd").map(table)
    with pytest.raises(taipan.Error, match="name 'id' is not defined"):
        vm.compile("id").map(table)
    with pytest.raises(taipan.ConversionError, match="nanoseconds"):
        vm.compile("t").map(pyarrow.table({"t": pyarrow.array([1], pyarrow.timestamp("ns"))}))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([], "null"),
        ([None, True, False], "bool"),
        ([None, 1, 2.5, 3], "double"),
        ([1, None, Decimal("-0.25"), Decimal("1E+3"), 2], "decimal128(38, 2)"),
        (["", None, "é"], "large_string"),
        ([None, b"a"], "large_binary"),
        ([date(1, 1, 1)], "date32[day]"),
        ([datetime.max], "timestamp[us]"),
        ([MOMENT, datetime(2026, 7, 1, tzinfo=ZoneInfo("Asia/Tokyo"))], "timestamp[us, tz=UTC]"),
        ([time(1, 2)], "time64[us]"),
        ([timedelta(-1, 5)], "duration[us]"),
    ],
)
def test_a_column_takes_its_type_from_the_results(values, kind):
    array = pyarrow.array(taipan.Vm().compile("x").map([{"x": it} for it in values], arrow=True))
    array.validate(full=True)
    assert (str(array.type), array.to_pylist()) == (kind, values)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1, "a"], "both int and str"),
        ([2**60 + 1, 0.5], "both int and float"),
        ([0.5, Decimal(1)], "both float and Decimal"),
        ([Decimal("1E+30"), Decimal("1E-30")], "38 digits"),
        ([[1]], "this list"),
        ([2**70], "this int"),
    ],
)
def test_a_column_refuses_what_it_would_change(values, cause):
    with pytest.raises(taipan.ConversionError, match=cause):
        taipan.Vm().compile("x").map([{"x": it} for it in values], arrow=True)


def test_a_column_has_nulls_for_the_rows_that_fail():
    table = pyarrow.table({"n": [2, 0, None, 4]})
    column = taipan.Vm().compile("8 // n").map(table, arrow=True, return_exceptions=True)
    assert pyarrow.array(column).to_pylist() == [4, None, None, 2]
    kinds = {row: error.type_name for row, error in column.errors.items()}
    assert kinds == {1: "ZeroDivisionError", 2: "TypeError"}
