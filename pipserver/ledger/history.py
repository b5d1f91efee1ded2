"""Reading the trail, and going back along it."""

from collections.abc import Iterable
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select

from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import entries
from pipserver.errors import NotFound
from pipserver.ledger.scenario import Posterior, Scenario
from pipserver.ledger.setup import Setup, apply_patch
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import Totals
from pipserver.trail.chain import Entry


def read_entries(
    conn: Connection, scenario: Scenario, *conditions: ColumnElement[bool], newest: int | None = None
) -> list[Entry]:
    """Oldest first, or the `newest` few with the latest first. Marks are left out."""
    query = select(*entries.c[Entry._fields[:-1]]).where(*_up_to(scenario, scenario.head), *conditions)
    query = query.order_by(entries.c.seq) if newest is None else query.order_by(entries.c.seq.desc()).limit(newest)
    return [Entry(*row) for row in fetch(conn, query)]


def read_entry(conn: Connection, scenario: Scenario, seq: int) -> Entry:
    if not 1 <= seq <= scenario.head:
        raise NotFound(f"This trail has entries 1 to {scenario.head:,}.")
    return read_entries(conn, scenario, entries.c.seq == seq)[0]


def posterior_after(entry: Entry) -> Posterior:
    return msgspec.json.decode(entry.posterior, type=Posterior)


def entry_at(conn: Connection, scenario: Scenario, time: str) -> int:
    """The last entry made by that time."""
    seq = conn.scalar(select(func.max(entries.c.seq)).where(*_up_to(scenario, scenario.head), entries.c.time <= time))
    if seq is None:
        raise NotFound("The scenario did not exist yet at that time.")
    return seq


def as_of(conn: Connection, scenario: Scenario, seq: int) -> Scenario:
    """The scenario just after an entry, from the terms stored then. Nothing is worked out anew."""
    if seq == scenario.head:
        return scenario
    entry = read_entry(conn, scenario, seq)
    changes = select(entries.c.change).where(*_up_to(scenario, seq), entries.c.change.is_not(None))
    setup = replay_setup(conn.scalars(changes.order_by(entries.c.seq)))
    past = scenario._replace(setup=setup, head=seq, head_hash=entry.hash, base=entry.base, changed=entry.time)
    return past._replace(totals=Totals.of(read_terms(conn, past)))


def replay_setup(changes: Iterable[Any], document: dict[str, Any] | None = None) -> Setup:
    """Applies stored changes to `document`, in place."""
    document = {} if document is None else document
    for change in changes:
        apply_patch(document, msgspec.json.decode(change))
    return msgspec.convert(document, Setup, str_keys=True)


def _up_to(scenario: Scenario, seq: int) -> tuple[ColumnElement[bool], ...]:
    return entries.c.scenario_id == scenario.id, entries.c.seq <= seq
