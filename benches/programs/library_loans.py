"""Keeps a lending library in SQLite, behind a small mapper of rows to objects."""

import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import astuple, dataclass, fields
from datetime import date, timedelta
from typing import ClassVar, Self

LOAN_DAYS = 21


class Refused(Exception):
    """A loan breaks a rule of the library."""


@dataclass
class Record:
    database: ClassVar[sqlite3.Connection]
    id: int | None

    @classmethod
    def create_table(cls, *indexed: str) -> None:
        columns = ", ".join(it.name for it in fields(cls)[1:])
        cls.database.execute(f"create table {cls.__name__} (id integer primary key, {columns})")
        for column in indexed:
            cls.database.execute(f"create index by_{column} on {cls.__name__} ({column})")

    @classmethod
    def where(cls, **wanted: object) -> Iterator[Self]:
        tests = " and ".join(f"{name} is :{name}" for name in wanted)
        for row in cls.database.execute(f"select * from {cls.__name__} where {tests}", wanted):
            yield cls(*row)

    def save(self) -> None:
        row = astuple(self)
        query = f"replace into {type(self).__name__} values ({', '.join('?' * len(row))})"
        self.id = self.database.execute(query, row).lastrowid


@dataclass
class Book(Record):
    title: str
    shelf: str
    copies: int


@dataclass
class Loan(Record):
    book: int
    member: int
    due: str
    returned: str | None = None


def lend(book_id: int, member: int, today: date) -> None:
    (book,) = Book.where(id=book_id)
    held = list(Loan.where(member=member, returned=None))
    if any(date.fromisoformat(it.due) < today for it in held):
        raise Refused("overdue")
    Loan(None, book_id, member, str(today + timedelta(LOAN_DAYS))).save()
    if sum(1 for _ in Loan.where(book=book_id, returned=None)) > book.copies:
        raise Refused("no copy")


def main(database: sqlite3.Connection) -> None:
    Record.database, chance = database, random.Random(3)
    Book.create_table()
    Loan.create_table("book", "member")
    with database:
        for number in range(3000):
            Book(None, f"Volume {number}", chance.choice("ABCDEF"), chance.randint(1, 3)).save()
    refusals: dict[str, int] = {}
    for visit in range(30_000):
        today, member = date(2024, 1, 1) + timedelta(visit // 150), chance.randrange(1500)
        try:
            with database:
                if chance.random() < 0.6:
                    lend(chance.randint(1, 3000), member, today)
                    continue
                for loan in list(Loan.where(member=member, returned=None)):
                    loan.returned = str(today)
                    loan.save()
        except Refused as reason:
            refusals[str(reason)] = refusals.get(str(reason), 0) + 1
    print(sorted(refusals.items()))
    late = """select shelf, count(*), sum(returned > due) from Loan join Book on book = Book.id
              group by shelf order by shelf"""
    for shelf, count, overdue in database.execute(late):
        print(shelf, count, f"{overdue / count:.1%}")


with closing(sqlite3.connect(":memory:")) as connection:
    main(connection)
