"""Reading the trail, and going back along it."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, literal, null, select

from pipserver.db.bulk import fetch
from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import entries
from pipserver.errors import NotFound
from pipserver.ledger.format import Entry
from pipserver.ledger.scenario import BLANK, Posterior, Scenario
from pipserver.ledger.setup import Setup, apply_patch
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import Totals

_ENTRIES = select(*(null() if field == "marks" else entries.c[field] for field in Entry._fields))


def read_entries(
    conn: Connection, scenario: Scenario, *conditions: ColumnElement[bool], newest: int | None = None
) -> list[Entry]:
    """Oldest first, or the `newest` few with the latest first. Marks are left out."""
    query = _ENTRIES.where(*_up_to(scenario, scenario.head), *conditions)
    query = query.order_by(entries.c.seq) if newest is None else query.order_by(entries.c.seq.desc()).limit(newest)
    return [Entry(*row) for row in fetch(conn, query)]


def read_numbered(conn: Connection, scenario: Scenario, seqs: Iterable[int]) -> list[Entry]:
    """In no order. The head is applied here and not in SQL, where it would have SQLite walk the whole range."""
    wanted = entries.c.seq.in_([seq for seq in seqs if seq <= scenario.head])
    return [Entry(*row) for row in fetch(conn, _ENTRIES.where(entries.c.scenario_id == scenario.id, wanted))]


def read_events(conn: Connection, scenario: Scenario, *events: str, datum: int | None = None) -> list[Entry]:
    """The entries of these kinds, oldest first. As in `read_numbered`, SQL is left only what an index answers."""
    rows = _of_kinds(events, datum is not None).rows(conn, {"scenario": scenario.id, "datum": datum})
    return sorted(entry for entry in map(Entry._make, rows) if entry.seq <= scenario.head)


@cache
def _of_kinds(events: tuple[str, ...], on_a_datum: bool) -> RawStatement:
    kinds = entries.c.event.in_([literal(str(event)) for event in events])
    query = _ENTRIES.where(entries.c.scenario_id == bindparam("scenario"), kinds)
    return RawStatement(query.where(entries.c.datum == bindparam("datum")) if on_a_datum else query)


def read_entry(conn: Connection, scenario: Scenario, seq: int) -> Entry:
    if not 1 <= seq <= scenario.head:
        raise NotFound(f"This trail has entries 1 to {scenario.head:,}.")
    return read_numbered(conn, scenario, [seq])[0]


def posterior_after(entry: Entry) -> Posterior:
    return msgspec.json.decode(entry.posterior, type=Posterior)


def entries_by(conn: Connection, scenario: Scenario, time: str) -> int:
    """How many entries had been made by that time, which is also the number of the last of them."""
    when = select(entries.c.time).where(entries.c.scenario_id == scenario.id, entries.c.seq == bindparam("seq"))
    return bisect_right(range(1, scenario.head + 1), time, key=lambda seq: fetch(conn, when, {"seq": seq})[0][0])


def as_of(conn: Connection, scenario: Scenario, seq: int) -> Scenario:
    """The scenario just after an entry, from the terms stored then. Nothing is worked out anew."""
    if seq == scenario.head:
        return scenario
    past = _rewound(conn, scenario, read_entry(conn, scenario, seq))
    return past._replace(totals=Totals.of(read_terms(conn, past), past.setup))


def outline_at(conn: Connection, scenario: Scenario, seq: int) -> Scenario:
    """Like `as_of`, but without totals, so that no datum is read. Entry 0 is the bare priors that it began with."""
    if seq:
        return _rewound(conn, scenario, read_entry(conn, scenario, seq))
    first = outline_at(conn, scenario, 1)
    return BLANK._replace(
        id=scenario.id, setup=Setup(first.name, hypotheses=first.setup.hypotheses), changed=first.changed
    )


def _rewound(conn: Connection, scenario: Scenario, entry: Entry) -> Scenario:
    setup = scenario.setup
    if entry.seq != scenario.head:
        changes = select(entries.c.change).where(*_up_to(scenario, entry.seq), entries.c.change.is_not(None))
        setup = replay_setup(conn.scalars(changes.order_by(entries.c.seq)))
    return Scenario(scenario.id, setup, BLANK.totals, entry.seq, entry.hash, entry.base, scenario.edits, entry.time)


def replay_setup(changes: Iterable[Any], document: dict[str, Any] | None = None) -> Setup:
    """Applies stored changes to `document`, in place."""
    document = {} if document is None else document
    for change in changes:
        apply_patch(document, msgspec.json.decode(change))
    return msgspec.convert(document, Setup, str_keys=True)


def _up_to(scenario: Scenario, seq: int) -> tuple[ColumnElement[bool], ...]:
    return entries.c.scenario_id == scenario.id, entries.c.seq <= seq
