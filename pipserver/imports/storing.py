"""Storing an import, all or nothing, together with the fit that ends it.

Everything is worked out from one snapshot and staged unseen. One last short commit makes it visible. A small import
into a large installation does not wait for a fit: it counts under the fit in force, as saves do, and the refit follows.

    with importing(db):
        with db.read() as conn:
            batch = prepare_import(conn, actor, source, additions_from(conn), assumed)
        publish(db, batch)
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import add_people, spellings
from pipserver.db import bulk
from pipserver.db.database import Database
from pipserver.db.stamps import now
from pipserver.db.tables import ledger as tables
from pipserver.errors import Conflict, Unavailable
from pipserver.fitting.latest import describe_inputs
from pipserver.fitting.proposals import Proposal, fit_all
from pipserver.fitting.refitting import JOB, offer
from pipserver.imports.additions import Addition, as_if_saved, changes_of
from pipserver.ledger.consequences import with_reports
from pipserver.ledger.draft import Draft
from pipserver.ledger.evidence import Part
from pipserver.ledger.fits import Fit
from pipserver.ledger.news import announce
from pipserver.ledger.preparing import Prepared, prepare
from pipserver.ledger.recording import Overtaken
from pipserver.ledger.renamings import taken_up
from pipserver.ledger.rows import read_all_numbers
from pipserver.ledger.scenario import Scenario, load_all
from pipserver.ledger.setup import Setup
from pipserver.ledger.staging import commit_staged, discard_staged, stage
from pipserver.notation.names import name_key

Stored = dict[int, tuple[Scenario, list[Any]]]  # each scenario with its estimates, by its id
FEW_ROWS = 1_000  # data and estimates in an import that need not wait for a fit
SLOW_TO_FIT = 25_000  # stored estimates. With fewer, a fit takes less than half a second


class Batch(NamedTuple):
    """An import that is ready to be stored."""

    actor: Actor
    source: str
    prepared: list[Prepared]
    fit: Fit | None = None  # none if the refit is to follow
    bystanders: Sequence[tuple[Scenario, Proposal]] = ()  # the other scenarios, which are offered the fit afterwards
    fitted_inputs: str = ""

    @property
    def outcomes(self) -> list[Scenario]:
        """Each addition's scenario as the import would leave it. A new one has no id yet."""
        return [one.after for one in self.prepared]


@contextmanager
def importing(db: Database) -> Iterator[None]:
    """One import at a time, and no fit is adopted meanwhile."""
    with db.exclusive(JOB):
        discard_staged(db)
        try:
            yield
        except Exception:
            with suppress(Unavailable):  # unseen rows do no harm until the next import or refit clears them
                discard_staged(db)
            raise


def prepare_import(
    conn: Connection, actor: Actor, source: str, additions: Sequence[Addition], assumed: float | None
) -> Batch:
    """Writes nothing, so it is also the dry run. `conn` is the snapshot that the additions were planned on."""
    if _refit_can_follow(conn, additions):
        return Batch(actor, source, [prepare(conn, one.before, as_if_saved(actor, source, one)) for one in additions])
    stored = read_stored(conn)
    parts = [
        Part(_with_reports(conn, one), [*(stored.pop(one.before.id)[1] if one.before.id else ()), *one.estimates])
        for one in additions
    ]

    def add(place: int, proposal: Proposal) -> Prepared:
        addition = additions[place]
        return prepare(conn, addition.before, *changes_of(conn, actor, source, addition, parts[place], proposal))

    return fit_batch(actor, source, parts, stored, assumed, add)


def _refit_can_follow(conn: Connection, additions: Sequence[Addition]) -> bool:
    rows = sum(len(one.data) + len(one.estimates) for one in additions)
    if rows > FEW_ROWS or not all(one.is_slight for one in additions):
        return False
    return conn.scalar(select(tables.estimates.c.id).offset(SLOW_TO_FIT).limit(1)) is not None


def read_stored(conn: Connection) -> Stored:
    scenarios = load_all(conn)
    rows = read_all_numbers(conn, scenarios)
    return {scenario.id: (scenario, own) for scenario, own in zip(scenarios, rows, strict=True)}


def fit_batch(
    actor: Actor,
    source: str,
    parts: list[Part],
    others: Stored,
    assumed: float | None,
    prepare_one: Callable[[int, Proposal], Prepared],
) -> Batch:
    """Fits the imported `parts` together with the other scenarios, and has each prepared with its proposal."""
    fit, proposals = fit_all([*parts, *(Part(*taken_up(s.setup, rows)) for s, rows in others.values())], assumed)
    prepared = [prepare_one(place, proposal) for place, proposal in enumerate(proposals[: len(parts)])]
    bystanders = list(zip((s for s, _ in others.values()), proposals[len(parts) :], strict=True))
    edits = sum(scenario.edits for scenario, _ in bystanders) + sum(one.after.edits for one in prepared)
    return Batch(actor, source, prepared, fit, bystanders, describe_inputs(edits, assumed))


def _with_reports(conn: Connection, addition: Addition) -> Setup:
    """The fit learns overlap from totals, so it must know which data are whose reports."""
    draft = Draft(conn, addition.before)
    draft.add(addition.data)
    return with_reports(draft, addition.setup, addition.data)


def publish(
    db: Database, batch: Batch, people: Collection[str] = (), progress: Callable[[int, int], None] = lambda *_: None
) -> tuple[int, list[Scenario]]:
    """Stores the batch, and creates the new `people` that it names. Returns its id and its scenarios."""
    staged = stage(db, batch.prepared, progress)
    with db.write() as tx:
        try:
            outcomes = commit_staged(tx, staged)
            for one, after in zip(staged, outcomes, strict=True):
                if after.head != one.after.head and _collides(tx, one):
                    raise Overtaken(one.before)
        except Overtaken as overtaken:
            changed = f"“{overtaken.scenario.name}” changed during the import"
            raise Conflict(f"{changed}, so nothing was stored. Run the import again.") from None
        _add_people(tx, people)
        # New scenarios were staged whole, so no commit has told of them.
        stored = zip(batch.prepared, outcomes, strict=True)
        announce(tx, (one._replace(after=after) for one, after in stored if not one.before.id))
        links = [(scenario.id, scenario.setup.imports) for scenario in outcomes]
        batch_id = list_import(tx, now(), batch.actor.name, batch.source, links)
    offer_to_bystanders(db, batch)
    return batch_id, outcomes


def offer_to_bystanders(db: Database, batch: Batch) -> None:
    with suppress(Unavailable):  # the import is stored, and the next refit would make this good
        if batch.fit:
            offer(db, batch.fit, batch.bystanders, batch.fitted_inputs)


def list_import(tx: Connection, time: str, actor: str, source: str, reached: Sequence[tuple[int, int]]) -> int:
    """Adds to the list of past imports. `reached` holds each scenario's id, and the import's number there."""
    about = {"time": time, "actor": actor, "source": source}
    batch_id = bulk.insert_one(tx, tables.batches, about)
    links = [(batch_id, *link) for link in reached]
    bulk.insert(tx, tables.batch_scenarios, ("batch_id", "scenario_id", "batch"), links)
    return batch_id


def _collides(tx: Connection, prepared: Prepared) -> bool:
    """Whether someone has meanwhile made an estimate that the import makes too."""
    entries, estimates, seen = tables.entries.c, tables.estimates.c, prepared.before
    since = select(entries.datum).where(entries.scenario_id == seen.id, entries.seq > seen.head)
    nearby = select(estimates.datum, estimates.analyst).where(
        estimates.scenario_id == seen.id, estimates.datum.in_(since)
    )
    saved = set(bulk.fetch(tx, nearby.where(estimates.entry > seen.head)))
    return not saved.isdisjoint(bulk.fetch(tx, nearby.where(estimates.batch == prepared.after.setup.imports)))


def _add_people(tx: Connection, names: Collection[str]) -> None:
    known = spellings(tx) if names else {}
    if any(known.get(name_key(name), name) != name for name in names):
        raise Conflict("An analyst in the file was added under another spelling meanwhile. Run the import again.")
    add_people(tx, [name for name in names if name_key(name) not in known])
