"""The one way to change a scenario: `prepare` works a change out, and `commit` stores it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, bindparam, delete, select, update
from sqlalchemy.exc import IntegrityError

from pipserver.db import bulk
from pipserver.db.database import Database
from pipserver.db.raw import RawStatement
from pipserver.db.tables import ledger as tables
from pipserver.errors import Conflict, Invalid
from pipserver.ledger.draft import Draft
from pipserver.ledger.events import Event
from pipserver.ledger.fits import keep
from pipserver.ledger.indicators import keep_catalogues
from pipserver.ledger.news import announce
from pipserver.ledger.posting import Act, Rows, running_columns, setup_columns
from pipserver.ledger.preparing import Change, Prepared, Touches, prepare
from pipserver.ledger.rows import DatumRow, EstimateRow
from pipserver.ledger.scenario import BLANK, Scenario, load
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import touched_since

_SCENARIOS = tables.scenarios.c
_HEADS = RawStatement(
    select(_SCENARIOS.id, _SCENARIOS.head)
    .where(_SCENARIOS.id.between(bindparam("first"), bindparam("last")))
    .order_by(_SCENARIOS.id)
    .with_for_update(key_share=True)
)
_LEAVE = RawStatement(
    delete(tables.members).where(
        tables.members.c.scenario_id == bindparam("scenario"), tables.members.c.name == bindparam("name")
    )
)


class Overtaken(Conflict):
    """The scenario changed after a change to it was prepared, in a way that calls for preparing it again."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(f"“{scenario.name}” changed meanwhile, so nothing was stored. Try again.")
        self.scenario = scenario


def record(
    tx: Connection,
    scenario: Scenario,
    act: Act,
    setup: Setup | None = None,
    *,
    data: Sequence[DatumRow] = (),
    estimates: Sequence[EstimateRow] = (),
    touches: Touches = (),
) -> Scenario:
    """Both steps for a quick change. `scenario` was loaded in `tx`, with `lock`."""
    return commit(tx, prepare(tx, scenario, Change(act, setup, data, estimates, touches)))


def record_aside(db: Database, plan: Callable[[Connection], Prepared]) -> Prepared:
    """Both steps for a slow change. `plan` prepares it from a snapshot, so that saves need not wait for it."""
    for _ in range(3):
        with db.read() as conn:
            prepared = plan(conn)
        with suppress(Overtaken), db.write() as tx:
            return commit_all(tx, [prepared])[0]
    raise Conflict("The scenario keeps changing, so nothing was stored. Try again in a moment.")


def begin(tx: Connection, act: Act, setup: Setup) -> Scenario:
    """A new scenario and the first entry of its trail."""
    columns = running_columns(BLANK) | setup_columns(setup) | {"visible": True, "staging": False}
    with name_must_be_free():
        scenario_id = bulk.insert_one(tx, tables.scenarios, columns)
    return record(tx, BLANK._replace(id=scenario_id), act, setup, touches="all")


@contextmanager
def name_must_be_free() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise Invalid({"name": "Another scenario has this name. Choose a different one."}) from None


def commit(tx: Connection, prepared: Prepared) -> Scenario:
    """Stores the rows, the entries and the new totals. Estimates that were saved meanwhile are taken in."""
    return commit_all(tx, [prepared])[0].after


def commit_all(tx: Connection, each: Sequence[Prepared]) -> list[Prepared]:
    """`commit` for any number of scenarios, in a few statements. Returns what was stored."""
    if not (ids := [one.before.id for one in each if one.postings]):
        return list(each)
    heads = dict(_HEADS.rows(tx, {"first": min(ids), "last": max(ids)}))
    each = [caught_up(tx, one) if one.postings and heads[one.before.id] != one.before.head else one for one in each]

    rows: dict[tuple[Table, Sequence[str]], list[tuple[Any, ...]]] = defaultdict(list)
    updates, leaving = defaultdict(list), list[dict[str, Any]]()
    for one in (one for one in each if one.postings):
        scenario_id, columns = one.before.id, running_columns(one.after)
        if any(posting.entry.change for posting in one.postings):
            columns |= setup_columns(one.after.setup)
            leaving += ({"scenario": scenario_id, "name": name} for name in _members_leaving(one))
        updates[tuple(columns)].append(columns | {"scenario": scenario_id})
        for own in (*(() if one.staged else entered_rows(one)), *posted_rows(one)):
            rows[own.table, own.fields] += [(*row, scenario_id) for row in own.rows]
    if fits := [change.fit for one in each if not one.staged for change in one.changes if change.fit]:
        keep(tx, *fits)
    keep_catalogues(tx, (change.catalogue for one in each if not one.staged for change in one.changes))
    if leaving:
        _LEAVE.each(tx, leaving)
    for (table, fields), values in rows.items():
        if values:
            bulk.insert(tx, table, (*fields, "scenario_id"), values)
    for names, alike in updates.items():
        _advance(*names).each(tx, alike)
    announce(tx, (one for one in each if one.postings))
    return each


def entered_rows(prepared: Prepared) -> Iterator[Rows]:
    """The data and estimates."""
    for change in prepared.changes:
        yield Rows(tables.data, DatumRow._fields, change.data)
        yield Rows(tables.estimates, EstimateRow._fields, change.estimates)


def posted_rows(prepared: Prepared) -> Iterator[Rows]:
    """The entries, their terms, and the new members."""
    for posting in prepared.postings:
        yield from posting.rows()
    old, new = prepared.before.setup.members, prepared.after.setup.members
    if new is not old:
        yield Rows(tables.members, ("name", "role"), [member for member in new.items() if member not in old.items()])


def _members_leaving(prepared: Prepared) -> list[str]:
    """One whose role has changed is removed, and added again."""
    new = prepared.after.setup.members
    return [name for name, role in prepared.before.setup.members.items() if new.get(name) != role]


@cache
def _advance(*columns: str) -> RawStatement:
    values: dict[str, Any] = {column: bindparam(column) for column in columns}
    return RawStatement(update(tables.scenarios).where(_SCENARIOS.id == bindparam("scenario")).values(values))


def caught_up(tx: Connection, prepared: Prepared) -> Prepared:
    """The same changes on top of the estimates saved meanwhile. Only their data are worked out anew."""
    seen, present = prepared.before, load(tx, prepared.before.id)
    if is_overtaken(tx, prepared, present):
        raise Overtaken(seen)
    stale, draft, changes = touched_since(tx, present, seen.head), Draft(tx, present), []
    for change in prepared.changes:
        draft.add(change.data, change.estimates, change.fit)
        if change.terms is not None:
            numbers = np.arange(len(change.terms)) if change.touches == "all" else sorted(set(change.touches))
            again, places, _ = np.intersect1d(numbers, stale, assume_unique=True, return_indices=True)
            terms = change.terms.copy()
            if len(again):
                terms[places] = draft.work_out(change.setup or present.setup, again.astype(int).tolist())
            change = change._replace(terms=terms)
        changes.append(change)
    return prepare(tx, present, *changes)._replace(staged=prepared.staged)


def is_overtaken(conn: Connection, prepared: Prepared, present: Scenario) -> bool:
    """Whether more has happened since the change was prepared than `commit` can take in."""
    seen = prepared.before
    if present.head == seen.head:
        return False
    has_own_rows = not prepared.staged and any(change.data or change.estimates for change in prepared.changes)
    return (present.setup, present.base) != (seen.setup, seen.base) or has_own_rows or _reworded_since(conn, seen)


def _reworded_since(conn: Connection, seen: Scenario) -> bool:
    entries = tables.entries.c
    since = select(entries.seq).where(entries.scenario_id == seen.id, entries.seq > seen.head)
    return conn.execute(since.where(entries.event == Event.DATUM_REWORDED.value)).first() is not None
