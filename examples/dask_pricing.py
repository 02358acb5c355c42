"""Spreads a rule over the partitions of a Dask DataFrame. Run it with CPython, after

pip install ./vm/python distributed pandas pyarrow
"""

from typing import Any

import dask.dataframe
import pandas
from distributed import Client

import taipan

ORDERS = 20_000
PARTITIONS = 8


def discount(qty: int) -> float:
    return 0.9 if qty > 10 else 1.0


def priced(partition: Any, rule: taipan.Rule) -> Any:
    """No row becomes a Python object on the way in or out."""
    return pandas.Series.from_arrow(rule.map(partition, arrow=True)).set_axis(partition.index)


def main() -> None:
    vm = taipan.Vm(max_fuel=100_000, max_memory=64 << 20)
    vm["discount"] = discount
    numbers = pandas.RangeIndex(ORDERS)
    table = pandas.DataFrame({"price": numbers % 50, "qty": numbers % 20})
    orders = dask.dataframe.from_pandas(table, npartitions=PARTITIONS)

    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        # Each task gets the rule, with its limits and the host function that it calls.
        rule = vm.compile("price * qty * discount(qty)")
        totals = orders.map_partitions(priced, rule, meta=(None, "float64")).compute()
        print(f"{len(totals)} orders come to {totals.sum():.2f}")

        runaway = vm.compile("sum(n for n in range(10**12))")
        error = client.submit(runaway).exception()
        print(f"a runaway rule was stopped: {error}")


if __name__ == "__main__":
    main()
