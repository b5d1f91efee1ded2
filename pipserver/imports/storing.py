"""Storing an import, all or nothing, together with the fit that ends it.

Everything is worked out from one snapshot and staged unseen. One last short commit makes it visible.

    with importing(db):
        with db.read() as conn:
            batch = prepare(conn, actor, source, additions_from(conn), assumed)
        publish(db, batch)
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import add_people, spellings
from pipserver.db import bulk
from pipserver.db.database import Database
from pipserver.db.stamps import now
from pipserver.db.tables import ledger as tables
from pipserver.errors import Conflict, Unavailable
from pipserver.fitting.adopting import caught_up
from pipserver.fitting.latest import describe_inputs
from pipserver.fitting.proposals import Proposal, fit_all
from pipserver.fitting.refitting import JOB, offer
from pipserver.imports.additions import Addition, Ready
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, gather
from pipserver.ledger.fits import Fit, team_of
from pipserver.ledger.format import seal_rows
from pipserver.ledger.posting import Act, Posting, Rows, rows_of, running_columns, setup_columns, store
from pipserver.ledger.recording import admit_proposed
from pipserver.ledger.rows import DatumRow, EstimateRow, read_all_numbers
from pipserver.ledger.scenario import BLANK, Scenario, load, load_all
from pipserver.ledger.staging import (
    discard_staged,
    in_turns,
    reveal_staged,
    stage_fits,
    stage_rows,
    stage_scenarios,
)
from pipserver.ledger.terms import read_terms, work_out
from pipserver.notation.names import name_key


class _Extension(NamedTuple):
    """What the last commit writes to an existing scenario, made ready beforehand."""

    one: Ready
    postings: list[Posting]
    rows: list[tuple[int, Rows]]
    columns: dict[str, Any]

    @classmethod
    def of(cls, one: Ready, postings: list[Posting]) -> "_Extension":
        after = postings[-1].after
        rows = [(after.id, rows) for posting in postings for rows in rows_of(posting)]
        return cls(one, postings, rows, running_columns(after) | setup_columns(after.setup) | {"scenario": after.id})


class Batch(NamedTuple):
    actor: Actor
    source: str
    fit: Fit
    prepared: list[Ready]
    postings: list[list[Posting]]
    bystanders: list[tuple[Scenario, Proposal]]
    fitted_inputs: str

    @property
    def outcomes(self) -> list[Scenario]:
        """Each addition's scenario as the import would leave it. A new one has no id yet."""
        return [postings[-1].after for postings in self.postings]


@contextmanager
def importing(db: Database) -> Iterator[None]:
    """One import or refit at a time."""
    with db.exclusive(JOB):
        discard_staged(db)
        try:
            yield
        except Exception:
            with suppress(Unavailable):  # unseen rows do no harm until the next import or refit clears them
                discard_staged(db)
            raise


def prepare(conn: Connection, actor: Actor, source: str, additions: Sequence[Addition], assumed: float | None) -> Batch:
    """Writes nothing, so it is also the dry run. `conn` is the snapshot that the additions were planned on."""
    scenarios = load_all(conn)
    stored = dict(zip((scenario.id for scenario in scenarios), read_all_numbers(conn, scenarios), strict=True))
    parts = [Part(a.setup, [*stored.pop(a.before.id, ()), *a.estimates]) for a in additions]
    others = [scenario for scenario in scenarios if scenario.id in stored]
    fit, proposals = fit_all([*parts, *(Part(s.setup, stored[s.id]) for s in others)], assumed)

    prepared = []
    for addition, part, proposal in zip(additions, parts, proposals, strict=False):
        analysts = sorted(set(map(itemgetter(EstimateRow._fields.index("analyst")), addition.estimates)) - {None})
        details = {"source": source, "batch": addition.setup.imports, "analysts": analysts}
        act = Act(actor, Event.IMPORTED, addition.summary, details=details)
        one = Ready(addition, act, seal_rows([*addition.data, *addition.estimates]), proposal)
        if addition.before is not BLANK:
            team, old = team_of(conn, addition.setup), read_terms(conn, addition.before, 0, addition.setup.size)
            one = one._replace(old=old, new=work_out(gather([part._replace(setup=addition.evidence_setup)]), team)[0])
            if addition.setup.pins != addition.before.setup.pins:
                one = one._replace(pinned=work_out(gather([part]), team)[0])
        prepared.append(one)
    bystanders = list(zip(others, proposals[len(additions) :], strict=True))
    postings = [one.postings() for one in prepared]
    edits = sum(scenario.edits for scenario in others) + sum(own[-1].after.edits for own in postings)
    return Batch(actor, source, fit, prepared, postings, bystanders, describe_inputs(edits, assumed))


def publish(
    db: Database, batch: Batch, people: Collection[str] = (), progress: Callable[[int, int], None] = lambda *_: None
) -> tuple[int, list[Scenario]]:
    """Stores the batch, and creates the new `people` that it names. Returns its id and its scenarios."""
    befores = [one.addition.before for one in batch.prepared]
    new = [after for before, after in zip(befores, batch.outcomes, strict=True) if before is BLANK]
    new_ids = iter(stage_scenarios(db, new, [before.id for before in befores if before is not BLANK]))
    ids = [next(new_ids) if before is BLANK else before.id for before in befores]
    stage_rows(db, _rows(batch, ids), progress)
    stage_fits(db, (one.proposal.fit for one in batch.prepared))
    extensions = [
        _Extension.of(one, postings)
        for one, postings in zip(batch.prepared, batch.postings, strict=True)
        if one.addition.before is not BLANK
    ]

    with db.write() as tx:
        extended = _extend_all(tx, extensions)
        outcomes = [extended.get(id) or after._replace(id=id) for id, after in zip(ids, batch.outcomes, strict=True)]
        _add_people(tx, people)
        reveal_staged(tx)
        about = {"time": now(), "actor": batch.actor.name, "source": batch.source}
        batch_id = tx.scalars(insert(tables.batches).returning(tables.batches.c.id), about).one()
        links = [(batch_id, scenario.id, scenario.setup.imports) for scenario in outcomes]
        bulk.insert(tx, tables.batch_scenarios, ("batch_id", "scenario_id", "batch"), links)

    with suppress(Unavailable):  # the import is stored, and the next refit would make this good
        offer(db, batch.fit, batch.bystanders, batch.fitted_inputs)
    return batch_id, outcomes


def _rows(batch: Batch, ids: list[int]) -> Iterator[tuple[int, Rows]]:
    for scenario_id, one, postings in zip(ids, batch.prepared, batch.postings, strict=True):
        yield scenario_id, Rows(tables.data, DatumRow._fields, one.addition.data)
        yield scenario_id, Rows(tables.estimates, EstimateRow._fields, one.addition.estimates)
        if one.addition.before is BLANK:
            yield from ((scenario_id, rows) for rows in rows_of(postings[0]))


def _extend_all(tx: Connection, extensions: list[_Extension]) -> dict[int, Scenario]:
    """Posts to the existing scenarios. Those that nobody has touched go in bulk, since writers are waiting."""
    table = tables.scenarios
    marked = select(table.c.id, table.c.head).where(table.c.staging, table.c.visible).order_by(table.c.id)
    heads = dict(bulk.fetch(tx, marked.with_for_update(key_share=True)))
    extended, quiet = {}, []
    for extension in extensions:
        seen = extension.one.addition.before
        if heads[seen.id] == seen.head and not seen.setup.numbers("proposed"):
            quiet.append(extension)
            extended[seen.id] = extension.postings[-1].after
        else:
            extended[seen.id] = _extend(tx, extension.one, extension.postings)
    for turn in in_turns(owned for extension in quiet for owned in extension.rows):
        bulk.insert(tx, *turn)
    if quiet:
        tx.execute(update(table).where(table.c.id == bindparam("scenario")), [extension.columns for extension in quiet])
    return extended


def _extend(tx: Connection, one: Ready, postings: list[Posting]) -> Scenario:
    """Posts to one where analysts may have gone on saving."""
    addition, seen = one.addition, one.addition.before
    present = load(tx, seen.id, lock=True)
    if present.head != seen.head:
        if (present.setup, present.base) != (seen.setup, seen.base) or _collides(tx, addition):
            raise Conflict(f"“{seen.name}” changed during the import, so nothing was stored. Run the import again.")
        assert one.new is not None
        proposal = one.proposal
        postings = one._replace(
            addition=addition._replace(before=present),
            proposal=proposal._replace(terms=caught_up(tx, proposal.terms, proposal.setup, seen.head, present)),
            old=read_terms(tx, present, 0, addition.setup.size),
            new=caught_up(tx, one.new, addition.evidence_setup, seen.head, present),
            pinned=None if one.pinned is None else caught_up(tx, one.pinned, addition.setup, seen.head, present),
        ).postings()
    for posting in postings:
        present = store(tx, posting)
    return admit_proposed(tx, present)


def _collides(tx: Connection, addition: Addition) -> bool:
    """Whether someone has meanwhile reworded a datum, or made an estimate that the import makes too."""
    entries, estimates, seen = tables.entries.c, tables.estimates.c, addition.before
    since = select(entries.datum).where(entries.scenario_id == seen.id, entries.seq > seen.head)
    if tx.execute(since.where(entries.event == Event.DATUM_REWORDED.value)).first():
        return True
    nearby = select(estimates.datum, estimates.analyst).where(
        estimates.scenario_id == seen.id, estimates.datum.in_(since)
    )
    saved = set(bulk.fetch(tx, nearby.where(estimates.entry > seen.head)))
    return not saved.isdisjoint(bulk.fetch(tx, nearby.where(estimates.batch == addition.setup.imports)))


def _add_people(tx: Connection, names: Collection[str]) -> None:
    known = spellings(tx) if names else {}
    if any(known.get(name_key(name), name) != name for name in names):
        raise Conflict("An analyst in the file was added under another spelling meanwhile. Run the import again.")
    add_people(tx, [name for name in names if name_key(name) not in known])
