"""One trail entry with all that it brings, and the rows that store it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Table

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import now
from pipserver.db.tables import ledger as tables
from pipserver.ledger.events import Event
from pipserver.ledger.format import BLOCK, CURRENT, Entry, Run, Seal, entry_hash, seal_terms
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, difference, plain, to_json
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


class Rows(NamedTuple):
    """Rows for one table, each to be given its scenario's id last."""

    table: Table
    fields: Sequence[str]
    rows: Sequence[tuple[Any, ...]]


class Posting(NamedTuple):
    entry: Entry
    runs: list[Run]  # the terms that it writes

    def rows(self) -> Iterator[Rows]:
        entry = self.entry
        yield Rows(tables.entries, Entry._fields, [entry])
        runs = [(entry.base, run.start // BLOCK, entry.seq, *run) for run in self.runs]
        yield Rows(tables.terms, ("base", "block", "seq", *Run._fields), runs)


def post(before: Scenario, after: Scenario, act: Act, seal: Seal, runs: list[Run]) -> tuple[Scenario, Posting]:
    """Chains the entry that leads to `after`'s setup, totals and base. Returns the scenario with it as the head."""
    change = after.setup is not before.setup and difference(plain(before.setup), plain(after.setup))
    entry = Entry(
        seq=before.head + 1,
        time=now(),
        actor=act.actor.name,
        event=act.event.value,
        datum=act.datum,
        analyst=act.analyst,
        summary=act.summary,
        reason=act.reason,
        details=None if act.details is None else to_json(act.details),
        change=to_json(change) if change else None,
        posterior=to_json(after.posterior()),
        base=after.base,
        rows_digest=seal.digest,
        terms_digest=seal_terms(runs) if runs else None,
        marks=seal.marks,
        format=CURRENT,
    )
    entry = entry._replace(hash=entry_hash(before.head_hash, entry))
    edits = before.edits + (act.event is not Event.ADOPTED)
    return after._replace(head=entry.seq, head_hash=entry.hash, edits=edits, changed=entry.time), Posting(entry, runs)


def running_columns(scenario: Scenario) -> dict[str, Any]:
    columns = {field: getattr(scenario, field) for field in ("head", "head_hash", "base", "edits", "changed")}
    return columns | {"totals": scenario.totals.sums.tobytes()}


def setup_columns(setup: Setup) -> dict[str, Any]:
    """The setup, and the parts of it that lists search and sort by."""
    listed = {"name": setup.name, "key": name_key(setup.name), "status": setup.status, "archived": setup.archived}
    is_routine = bool(setup.playbook) and not setup.beyond_findings
    as_a_case = {"playbook": setup.playbook and name_key(setup.playbook.name), "routine": is_routine}
    return listed | as_a_case | {"setup": to_json(setup)}
