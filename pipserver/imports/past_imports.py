"""The imports made so far, and taking one back. Supervisors see each only as far as it reached their scenarios."""

import time
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

from pipserver.accounts.actors import Actor
from pipserver.db.database import Database
from pipserver.db.tables.ledger import batch_scenarios, batches, scenarios
from pipserver.errors import NotFound
from pipserver.estimates.rules import AMENDING
from pipserver.fitting.latest import latest
from pipserver.fitting.proposals import Proposal, fit_all
from pipserver.imports.planning.footprint import ImportEntry, import_entries
from pipserver.imports.planning.withdrawal import without_import
from pipserver.imports.summary import Move, moves_between
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.recording import Overtaken, commit
from pipserver.ledger.rows import read_all_numbers, read_estimates
from pipserver.ledger.scenario import Scenario, load, load_all, load_as_supervisor, supervised_by
from pipserver.ledger.staging import write_turn
from pipserver.ledger.terms import touched_since
from pipserver.ledger.totals import Totals
from pipserver.notation.names import clean_reason

_SAMPLE = 5  # scenarios named for each import in a list
_TURN = 0.2  # seconds for which a withdrawal keeps other writers waiting


class Reached(NamedTuple):
    """What one import did to one scenario."""

    id: int
    scenario: str
    entry: int
    summary: str
    withdrawn: str | None  # the reason


class PastImport(NamedTuple):
    id: int
    time: str
    actor: str
    source: str
    scenario_count: int
    scenarios: list[Reached]  # some of them

    @property
    def withdrawn(self) -> bool:
        return all(reached.withdrawn for reached in self.scenarios)


class Withdrawal(NamedTuple):
    """What withdrawing an import does to one scenario."""

    prepared: Prepared
    sentences: list[str]

    @property
    def scenario(self) -> str:
        return self.prepared.before.name

    @property
    def moves(self) -> list[Move]:
        return moves_between(self.prepared.before, self.prepared.after)

    def refitted(self, proposal: Proposal) -> "Withdrawal":
        """For showing only."""
        after = self.prepared.after._replace(setup=proposal.setup, totals=Totals.of(proposal.terms, proposal.setup))
        return self._replace(prepared=self.prepared._replace(after=after))

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.prepared.before.id, "scenario": self.scenario, "changes": self.sentences}
        return about | {"hypotheses": [move.as_json() for move in self.moves]}


def list_imports(conn: Connection, actor: Actor, limit: int, offset: int = 0) -> tuple[list[PastImport], int]:
    """A page of them, newest first, and how many there are."""
    actor.must_be_supervisor()
    theirs = _links(actor).with_only_columns(batch_scenarios.c.batch_id).distinct()
    total = conn.scalars(select(func.count()).select_from(theirs.subquery())).one()
    page = conn.scalars(theirs.order_by(batch_scenarios.c.batch_id.desc()).limit(limit).offset(offset)).all()
    return [past_import(conn, actor, batch_id, _SAMPLE) for batch_id in page], total


def past_import(conn: Connection, actor: Actor, batch_id: int, limit: int, offset: int = 0) -> PastImport:
    links = _links_of(conn, actor, batch_id)
    about = conn.execute(select(*batches.c["id", "time", "actor", "source"]).where(batches.c.id == batch_id)).one()
    shown = load_all(conn, scenarios.c.id.in_(list(links)[offset : offset + limit]))
    reached = [_reached(conn, scenario, links[scenario.id]) for scenario in shown]
    return PastImport(about.id, about.time, about.actor, about.source, len(links), reached)


def preview_withdrawal(
    conn: Connection, actor: Actor, batch_id: int, limit: int | None = None, offset: int = 0
) -> list[Withdrawal]:
    """What withdrawing would do to the scenarios that the import reached, or to a page of them."""
    links = _links_of(conn, actor, batch_id)
    found = [prepare_withdrawal(conn, actor, scenario_id, batch, "What if?") for scenario_id, batch in links.items()]
    # The refit that follows a withdrawal belongs to its effect.
    stored = load_all(conn)
    parts = {one.id: Part(one.setup, rows) for one, rows in zip(stored, read_all_numbers(conn, stored), strict=True)}
    for prepared in (withdrawal.prepared for withdrawal in found):
        kept = [row for change in prepared.changes for row in change.estimates]
        parts[prepared.before.id] = Part(prepared.after.setup, [*parts[prepared.before.id].rows, *kept])
    proposals = dict(zip(parts, fit_all(list(parts.values()), latest(conn).team.assumed)[1], strict=True))
    return [one.refitted(proposals[one.prepared.before.id]) for one in found[offset:][:limit] if one.prepared.changes]


def withdraw(db: Database, actor: Actor, batch_id: int, reason: str) -> None:
    """Withdraws an import from every scenario of the actor's that it reached.

    The work is done outside the write lock and stored in short turns, so that analysts can save in between. Should a
    turn fail, withdrawing again does the rest.
    """
    reason = clean_reason(reason)
    with db.read() as conn:
        links = _links_of(conn, actor, batch_id)
        waiting = [prepare_withdrawal(conn, actor, *link, reason).prepared for link in links.items()]
    while waiting:
        with write_turn(db) as tx:
            ends = time.monotonic() + _TURN
            while waiting and time.monotonic() < ends:
                prepared = waiting.pop()
                batch = links[prepared.before.id]
                try:
                    commit(tx, _with_what_was_saved_since(tx, prepared, batch))
                except Overtaken:
                    withdraw_import(tx, actor, prepared.before.id, batch, reason)


def withdraw_import(tx: Connection, actor: Actor, scenario_id: int, batch: int, reason: str) -> Scenario:
    """Withdraws a scenario's import number `batch` from it, all under the lock."""
    load_as_supervisor(tx, actor, scenario_id, lock=True)
    return commit(tx, prepare_withdrawal(tx, actor, scenario_id, batch, clean_reason(reason)).prepared)


def prepare_withdrawal(conn: Connection, actor: Actor, scenario_id: int, batch: int, reason: str) -> Withdrawal:
    scenario = start = load_as_supervisor(conn, actor, scenario_id)
    setup, changes = scenario.setup, []
    if not 1 <= batch <= setup.imports:
        raise NotFound("This scenario has no such import.")
    if batch in setup.withdrawn_imports:
        return Withdrawal(Prepared.nothing(scenario), [])
    if _was_closed_by(conn, scenario, batch):
        start = scenario._replace(setup=setup.but(truth=None, unscored=None), head=scenario.head + 1)
        changes.append(Change(Act(actor, Event.REOPENED, "Took back the imported outcome.", reason), start.setup))
    start.must_be_open()
    without = without_import(conn, start, batch, reason)
    summary = f"Withdrew the import of {without.entry.source} at entry {without.entry.seq}."
    act = Act(actor, Event.WITHDRAWN, " ".join([summary, *without.setup_changes]), reason)
    sentences = [*without.evidence_lost, *without.setup_changes, *("Its outcome is taken back." for _ in changes)]
    changes.append(
        Change(act, without.setup, without.wordings, without.estimates, touches="all", catalogue=without.catalogue)
    )
    return Withdrawal(prepare(conn, scenario, *changes), sentences)


def _was_closed_by(conn: Connection, scenario: Scenario, batch: int) -> bool:
    """Whether nothing but the outcome that this import brought keeps the scenario from being open."""
    setup = scenario.setup
    if setup.status != "resolved" or setup.signed:
        return False
    changed = _entry_of(conn, scenario, batch).footprint.changed
    return any(field in changed and changed[field].after == getattr(setup, field) for field in ("truth", "unscored"))


def _with_what_was_saved_since(tx: Connection, prepared: Prepared, batch: int) -> Prepared:
    """Keeps the data and members that estimates saved since it was prepared have given a reason to stay."""
    seen, present = prepared.before, load(tx, prepared.before.id, lock=True)
    if present.head == seen.head or not prepared.changes:
        return prepared
    change, old, new = prepared.changes[-1], seen.setup, prepared.after.setup
    if (present.setup, present.base) != (old, seen.base) or new.hypotheses != old.hypotheses or change.setup is None:
        raise Overtaken(seen)
    saved = read_estimates(tx, present, touched_since(tx, present, seen.head))
    saved = [row for row in saved if row.entry > seen.head]
    if any(row.kind in AMENDING for row in saved):  # it may rest on what the import said
        raise Overtaken(seen)
    setup = change.setup.reviving(row.datum for row in saved).but(
        members=change.setup.members
        | {row.analyst: old.members[row.analyst] for row in saved if row.analyst in old.members},
        withdrawn_at=old.withdrawn_at | {batch: (present.head, old.imports)},
    )
    return prepared._replace(changes=[*prepared.changes[:-1], change._replace(setup=setup)])


def _entry_of(conn: Connection, scenario: Scenario, batch: int) -> ImportEntry:
    return next(import_entries(conn, scenario.id, first=batch, most=1))


def _links(actor: Actor) -> Select[int, int]:
    return select(batch_scenarios.c.scenario_id, batch_scenarios.c.batch).join(scenarios).where(supervised_by(actor))


def _links_of(conn: Connection, actor: Actor, batch_id: int) -> dict[int, int]:
    """The id of each scenario, with the import's number there."""
    actor.must_be_supervisor()
    query = _links(actor).where(batch_scenarios.c.batch_id == batch_id).order_by(batch_scenarios.c.scenario_id)
    if not (links := {row.scenario_id: row.batch for row in conn.execute(query)}):
        raise NotFound("There is no such import, or it reached no scenario that you supervise.")
    return links


def _reached(conn: Connection, scenario: Scenario, batch: int) -> Reached:
    entry = _entry_of(conn, scenario, batch)
    return Reached(scenario.id, scenario.name, entry.seq, entry.summary, scenario.setup.withdrawn_imports.get(batch))
