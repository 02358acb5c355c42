"""Files, discusses and closes tickets through SQLAlchemy's mapper, with a session for each step."""

import random

from sqlalchemy import ForeignKey, create_engine, func, select
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    Session,
    mapped_column,
    relationship,
    selectinload,
)


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Remark(Base):
    __tablename__ = "remark"
    ticket_id: Mapped[int] = mapped_column(ForeignKey("ticket.id"), index=True)
    text: Mapped[str]


class Ticket(Base):
    __tablename__ = "ticket"
    title: Mapped[str]
    owner: Mapped[str] = mapped_column(index=True)
    is_open: Mapped[bool] = mapped_column(default=True)
    remarks: Mapped[list[Remark]] = relationship(order_by=Remark.id)


def work(session: Session, chance: random.Random, step: int) -> int:
    """Returns how much text the owner's page shows afterwards."""
    owner = f"user {chance.randrange(20)}"
    session.add(Ticket(title=f"Fault {step}", owner=owner, remarks=[Remark(text="Reported")]))
    page = select(Ticket).filter_by(owner=owner, is_open=True).order_by(Ticket.id)
    tickets = session.scalars(page.options(selectinload(Ticket.remarks))).all()
    ticket = chance.choice(tickets)
    ticket.remarks.append(Remark(text=f"Looked at in step {step}"))
    ticket.is_open = len(ticket.remarks) < 4
    return sum(len(remark.text) for it in tickets for remark in it.remarks)


def main() -> None:
    engine, chance, shown = create_engine("sqlite://"), random.Random(9), 0
    Base.metadata.create_all(engine)
    for step in range(500):
        with Session(engine) as session, session.begin():
            shown += work(session, chance, step)
    with Session(engine) as session:
        counts = select(Ticket.is_open, func.count()).group_by(Ticket.is_open)
        print(shown, [tuple(row) for row in session.execute(counts.order_by(Ticket.is_open))])
    engine.dispose()


main()
