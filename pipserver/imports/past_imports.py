"""The imports made so far, and taking one back. Supervisors see each only as far as it reached their scenarios."""

import time
from typing import NamedTuple

from sqlalchemy import Connection, Select, func, select

from pipserver.accounts.actors import Actor
from pipserver.db.database import Database
from pipserver.db.tables.ledger import batch_scenarios, batches, scenarios
from pipserver.errors import NotFound
from pipserver.ledger.scenario import Scenario, load_all, supervised_by
from pipserver.ledger.staging import write_turn
from pipserver.notation.names import clean_reason
from pipserver.scenarios.withdrawing import import_entry, withdraw_import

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


def withdraw(db: Database, actor: Actor, batch_id: int, reason: str) -> None:
    """From every scenario of the actor's that it reached.

    Thousands of scenarios take several transactions, so that analysts can save in between. Should one fail,
    withdrawing again does the rest.
    """
    with db.read() as conn:
        links = _links_of(conn, actor, batch_id)
        reason = clean_reason(reason)
        reached = scenarios.c.id.in_(
            select(batch_scenarios.c.scenario_id).where(batch_scenarios.c.batch_id == batch_id)
        )
        for closed in load_all(conn, reached, supervised_by(actor), scenarios.c.status != "open"):
            if links[closed.id] not in closed.setup.withdrawn_imports:
                closed.must_be_open()
    waiting = list(links.items())
    while waiting:
        with write_turn(db) as tx:
            ends = time.monotonic() + _TURN
            while waiting and time.monotonic() < ends:
                withdraw_import(tx, actor, *waiting.pop(), reason)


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
    seq, summary, _ = import_entry(conn, scenario.id, batch)
    return Reached(scenario.id, scenario.name, seq, summary, scenario.setup.withdrawn_imports.get(batch))
