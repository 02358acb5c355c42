"""What released versions stored still opens."""

import pickle
from datetime import date
from decimal import Decimal
from pathlib import Path


def test_a_pickled_rule_of_the_first_version_runs():
    rule = pickle.loads((Path(__file__).parent / "released/rule.pickle").read_bytes())
    assert rule(net=Decimal(100), qty=13, day=date(2026, 1, 31)) == (Decimal("119.00"), 3, 30)
