"""Spreads a rule over a local Dask cluster. Run it with CPython, after

pip install ./vm/python distributed
"""

from distributed import Client

import taipan

ORDERS = 20_000
BATCH = 2_500


def discount(qty: int) -> float:
    return 0.9 if qty > 10 else 1


def main() -> None:
    vm = taipan.Vm(max_fuel=100_000, max_memory=64 << 20)
    vm["discount"] = discount
    orders = [{"price": n % 50, "qty": n % 20} for n in range(ORDERS)]
    batches = [orders[start : start + BATCH] for start in range(0, ORDERS, BATCH)]

    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        # Each task gets the rule, with its limits and the host function that it calls.
        rule = vm.compile("price * qty * discount(qty)")
        totals = client.gather(client.map(rule.map, batches))
        print(f"{sum(map(len, totals))} orders come to {sum(map(sum, totals)):.2f}")

        runaway = vm.compile("sum(n for n in range(10**12))")
        error = client.submit(runaway).exception()
        print(f"a runaway rule was stopped: {error}")


if __name__ == "__main__":
    main()
