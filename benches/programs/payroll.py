"""Reads time sheets from CSV, works out pay and tax in decimals, and writes pay slips as JSON."""

import csv
import enum
import hashlib
import io
import json
import random
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")
BANDS = [(Decimal(900), Decimal("0.40")), (Decimal(450), Decimal("0.22")), (Decimal(150), CENT * 9)]
SURNAMES = ["Okafor", "Müller", "O'Neill", "Nguyễn", "Smith, Jr.", "Kowalska", "Haddad", "Sato"]


class Shift(enum.StrEnum):
    DAY = "day"
    NIGHT = "night"
    HOLIDAY = "holiday"

    @property
    def premium(self) -> Decimal:
        match self:
            case Shift.NIGHT:
                return Decimal("1.25")
            case Shift.HOLIDAY:
                return Decimal(2)
        return Decimal(1)


@dataclass(frozen=True, slots=True)
class Entry:
    day: date
    shift: Shift
    hours: Decimal
    rate: Decimal

    def __post_init__(self) -> None:
        if not 0 < self.hours <= 12:
            raise ValueError(f"{self.hours} hours on {self.day}")


@dataclass
class Slip:
    name: str
    week: str
    lines: list[dict[str, object]] = field(default_factory=list)
    gross: Decimal = Decimal(0)
    tax: Decimal = Decimal(0)


def time_sheets() -> str:
    chance, sheet = random.Random(2), io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(["name", "day", "shift", "hours", "rate"])
    for number in range(500):
        name, rate = f"{chance.choice(SURNAMES)} {number}", chance.randrange(1200, 4000) / 100
        for offset in sorted(chance.sample(range(120), 80)):
            shift = chance.choices(list(Shift), [16, 3, 1])[0]
            day = date(2024, 1, 1) + timedelta(offset)
            writer.writerow([name, day, shift, chance.randrange(0, 52) / 4, rate])
    return sheet.getvalue()


def tax_on(gross: Decimal) -> Decimal:
    tax = Decimal(0)
    for threshold, share in BANDS:
        if gross > threshold:
            tax, gross = tax + (gross - threshold) * share, threshold
    return tax.quantize(CENT, ROUND_HALF_UP)


def main() -> None:
    weeks: defaultdict[tuple[str, int], list[Entry]] = defaultdict(list)
    refused = []
    for row in csv.DictReader(io.StringIO(time_sheets())):
        try:
            day, shift = date.fromisoformat(row["day"]), Shift(row["shift"])
            entry = Entry(day, shift, Decimal(row["hours"]), Decimal(row["rate"]))
        except ValueError as error:
            refused.append(f"{row['name']}: {error}")
        else:
            weeks[row["name"], day.isocalendar().week].append(entry)
    slips = []
    for (name, week), entries in sorted(weeks.items()):
        slips.append(slip := Slip(name, f"2024-W{week:02}"))
        for entry in entries:
            pay = (entry.hours * entry.rate * entry.shift.premium).quantize(CENT, ROUND_HALF_UP)
            slip.lines.append({"day": entry.day, "shift": entry.shift, "pay": f"{pay:,.2f}"})
            slip.gross += pay
        slip.tax = tax_on(slip.gross)
    document = json.dumps([asdict(slip) for slip in slips], default=str, ensure_ascii=False)
    print(len(refused), refused[0], sum(it.gross for it in slips), sum(it.tax for it in slips))
    print(len(json.loads(document)), hashlib.sha256(document.encode()).hexdigest())


main()
