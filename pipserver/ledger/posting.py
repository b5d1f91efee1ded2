"""One trail entry with all that it brings: the new terms, the running totals and the next link of the chain."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, delete, update

from pipserver.accounts.actors import Actor
from pipserver.db.bulk import insert
from pipserver.db.prepared import Prepared
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import entries, members, scenarios, terms
from pipserver.ledger.events import AFTER_CLOSING, Event
from pipserver.ledger.format import CURRENT, Entry, entry_hash, seal_terms
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, difference, plain, to_json
from pipserver.ledger.terms import BLOCK, Run, as_runs
from pipserver.ledger.totals import TermArray, Totals
from pipserver.notation.names import name_key


class Act(NamedTuple):
    """What the trail will say."""

    actor: Actor
    event: Event
    summary: str  # a sentence without its subject: "Excluded “Radar echo”."
    reason: str = ""
    datum: int | None = None
    analyst: str | None = None
    details: Any = None


class NewTerms(NamedTuple):
    """For every datum, or for `numbers` in the place of `old`."""

    new: TermArray
    numbers: Sequence[int] | None = None
    old: TermArray | None = None


class Posting(NamedTuple):
    before: Scenario
    after: Scenario
    entry: Entry
    runs: list[Run]


def post(
    before: Scenario,
    act: Act,
    setup: Setup,
    terms: NewTerms | None = None,
    seal: tuple[str | None, bytes | None] = (None, None),
) -> Posting:
    """Touches no database, so that long postings can be made ready outside the write lock."""
    if act.event not in AFTER_CLOSING:
        before.must_be_open()
    seq, base, totals, runs = before.head + 1, before.base, before.totals, []
    if terms:
        runs = as_runs(terms.new, terms.numbers)
        if terms.old is None:
            base, totals = seq, Totals.of(terms.new)
        else:
            totals = totals.replacing(terms.old, terms.new)
    edits = before.edits + (act.event is not Event.ADOPTED)
    after = Scenario(before.id, setup, totals, seq, "", base, edits, now())
    change = setup is not before.setup and difference(plain(before.setup), plain(setup))
    entry = Entry(
        seq=seq,
        time=after.changed,
        actor=act.actor.name,
        event=act.event.value,
        datum=act.datum,
        analyst=act.analyst,
        summary=act.summary,
        reason=act.reason,
        details=None if act.details is None else to_json(act.details),
        change=to_json(change) if change else None,
        posterior=to_json(after.posterior()),
        base=base,
        rows_digest=seal[0],
        terms_digest=seal_terms(runs) if runs else None,
        marks=seal[1],
        format=CURRENT,
    )
    head_hash = entry_hash(before.head_hash, entry)
    return Posting(before, after._replace(head_hash=head_hash), entry._replace(hash=head_hash), runs)


class Rows(NamedTuple):
    """Rows for one table, each to be given its scenario's id last."""

    table: Table
    fields: Sequence[str]
    rows: Sequence[tuple[Any, ...]]

    def insert(self, tx: Connection, scenario_id: int) -> None:
        if self.rows:
            insert(tx, self.table, (*self.fields, "scenario_id"), [(*row, scenario_id) for row in self.rows])


def rows_of(posting: Posting) -> Iterator[Rows]:
    entry, old, new = posting.entry, posting.before.setup.members, posting.after.setup.members
    yield Rows(entries, Entry._fields, [entry])
    runs = [(entry.base, run.start // BLOCK, entry.seq, *run) for run in posting.runs]
    yield Rows(terms, ("base", "block", "seq", *Run._fields), runs)
    if new is not old:
        yield Rows(members, ("name", "role"), [member for member in new.items() if member not in old.items()])


def running_columns(scenario: Scenario) -> dict[str, Any]:
    columns = {field: getattr(scenario, field) for field in ("head", "head_hash", "base", "edits", "changed")}
    return columns | {"totals": scenario.totals.sums.tobytes()}


def setup_columns(setup: Setup) -> dict[str, Any]:
    """The setup, and the parts of it that lists search and sort by."""
    listed = {"name": setup.name, "key": name_key(setup.name), "status": setup.status, "archived": setup.archived}
    return listed | {"setup": to_json(setup)}


@cache
def _advance(*columns: str) -> Prepared:
    values: dict[str, Any] = {column: bindparam(column) for column in columns}
    return Prepared(update(scenarios).where(scenarios.c.id == bindparam("scenario")).values(values))


def store(tx: Connection, posting: Posting) -> Scenario:
    """The scenario must be locked, and still at `posting.before`."""
    before, after = posting.before, posting.after
    columns = running_columns(after)
    if posting.entry.change:
        columns |= setup_columns(after.setup)
        if gone := [name for name, role in before.setup.members.items() if after.setup.members.get(name) != role]:
            tx.execute(delete(members).where(members.c.scenario_id == after.id, members.c.name.in_(gone)))
    for rows in rows_of(posting):
        rows.insert(tx, after.id)
    _advance(*columns).rows(tx, columns | {"scenario": after.id})
    return after
