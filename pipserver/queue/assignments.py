"""What has been settled by hand between one analyst and one datum."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, select

from pipserver.db.bulk import fetch
from pipserver.db.raw import RawStatement
from pipserver.db.stamps import now, stamp
from pipserver.db.tables.ledger import estimates
from pipserver.db.tables.queue import assignments
from pipserver.db.upserting import upsert
from pipserver.errors import Invalid
from pipserver.ledger.rows import bounds
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.withdrawals import shows_a_sitting
from pipserver.notation.display import moment


class Ask(StrEnum):
    ESTIMATE = "estimate"
    REPEAT = "repeat"
    DECLINED = "declined"  # to estimate it, or to complete their estimate
    DECLINED_REPEAT = "declined_repeat"  # their earlier estimate still counts


class Assignment(NamedTuple):
    datum: int
    name: str
    kind: str
    sittings: int  # how many estimates of the datum the analyst had made by then
    reason: str = ""
    time: str = ""
    due: str | None = None

    @property
    def declined(self) -> bool:
        return self.kind in (Ask.DECLINED, Ask.DECLINED_REPEAT)


_ANSWERED = exists().where(
    estimates.c.analyst == assignments.c.name,
    estimates.c.scenario_id == assignments.c.scenario_id,
    estimates.c.datum == assignments.c.datum,
    estimates.c.repeat > assignments.c.sittings,
    estimates.c.batch <= bindparam("imports"),
)
_BETWEEN = (
    select(*assignments.c[Assignment._fields])
    .where(
        assignments.c.scenario_id == bindparam("scenario"),
        assignments.c.datum.between(bindparam("first"), bindparam("last")),
    )
    .order_by(assignments.c.datum, assignments.c.name)
)
_ON_RECORD = RawStatement(_BETWEEN)
_STANDING = RawStatement(_BETWEEN.where(~_ANSWERED))


def clean_due(due: datetime | None, present: str | None = None) -> str | None:
    """A due date as it is stored. One in the past is a slip, unless it is the `present` one."""
    if due and stamp(due) < now() and stamp(due) != present:
        raise Invalid({"due": f"{moment(stamp(due))} has passed. Give a later date."})
    return stamp(due) if due else None


def standing(conn: Connection, scenario: Scenario, span: range | None = None) -> list[Assignment]:
    """The requests and refusals of present members that no later estimate has answered, on these data or on all."""
    setup, span = scenario.setup, range(scenario.setup.size) if span is None else span
    within = bounds(scenario, first=span.start, last=span.stop - 1)
    if setup.withdrawn_imports:
        rows = fetch(conn, _BETWEEN.where(~_ANSWERED.where(shows_a_sitting(setup.withdrawn_imports))), within)
    else:
        rows = _STANDING.rows(conn, within)
    return [one for one in map(Assignment._make, rows) if one.name in setup.members]


def settle(tx: Connection, scenario: Scenario, settled: Iterable[Assignment]) -> None:
    """Stores requests or refusals. The caller also writes a trail entry, by which every queue learns of them."""
    upsert(tx, assignments, [one._asdict() | {"scenario_id": scenario.id, "time": now()} for one in settled])


def was_asked_to_repeat(conn: Connection, scenario: Scenario, name: str, datum: int, sittings: int) -> bool:
    rows = _ON_RECORD.rows(conn, {"scenario": scenario.id, "first": datum, "last": datum})
    return (datum, name, Ask.REPEAT, sittings) in (row[:4] for row in rows)


def cancel(tx: Connection, scenario: Scenario, cancelled: Iterable[Assignment]) -> None:
    for one in cancelled:
        tx.execute(delete(assignments).filter_by(scenario_id=scenario.id, datum=one.datum, name=one.name))
