"""The one import path, behind the command, the upload page and the API."""

import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial

from pipserver.accounts.actors import Actor, Role
from pipserver.db.database import Database
from pipserver.imports.additions import Addition
from pipserver.imports.moving import WithoutRecord, move_in
from pipserver.imports.moving.reading import find_exported
from pipserver.imports.planning import plan
from pipserver.imports.planning.targets import may_see, scenarios_meant
from pipserver.imports.reading import read
from pipserver.imports.reading.guessing import Known
from pipserver.imports.storing import importing, prepare_import, publish
from pipserver.imports.submission import Options, Progress, Upload, no_progress
from pipserver.imports.summary import Outcome, Summary, for_the_trail
from pipserver.ledger.scenario import Scenario
from pipserver.notation.names import name_key

_LARGE = 2**21  # bytes
_one_large_import = threading.Lock()  # so that a server's memory is bounded by one of them


def import_files(
    db: Database,
    actor: Actor,
    uploads: Sequence[Upload],
    options: Options = Options(),  # noqa: B008 (it is frozen)
    *,
    dry_run: bool = False,
    assumed: float | None = None,
    progress: Progress = no_progress,
) -> Summary:
    """Stores all or nothing, and ends with a fit. `assumed` is the setting `assumed_sigma_l2`."""
    if actor.role is Role.ANALYST and not options.analyst:
        options = replace(options, analyst=actor.name)
    large = sum(len(upload.content) for upload in uploads) > _LARGE
    with _bulk_work() if large else nullcontext():
        return _import(db, actor, list(uploads), options, dry_run, assumed, progress)


def _import(
    db: Database,
    actor: Actor,
    uploads: list[Upload],
    options: Options,
    dry_run: bool,
    assumed: float | None,
    progress: Progress,
) -> Summary:
    source = ", ".join(upload.name for upload in uploads[:3]) + (f" and {len(uploads) - 3} more" if uploads[3:] else "")
    remarks = []
    try:
        if exported := find_exported(uploads):
            return move_in(db, actor, exported, uploads, source, options, dry_run, assumed, progress)
    except WithoutRecord as why:
        remarks.append(str(why))
    submission = read(uploads, options, Known(cache(partial(_hypotheses, db, actor))), progress)
    with nullcontext() if dry_run else importing(db):
        with db.read() as conn:
            progress("Checking", 0, 0)
            targets, people, notices = plan(conn, actor, submission, options.amend, source)
            del submission  # as large as the rows that were made from it
            changed = [t for t in targets if t.data or t.estimates or t.setup != t.before.setup]
            additions = [
                Addition(t.before, t.setup.but(imports=t.batch), t.data, t.estimates, for_the_trail(t, source))
                for t in changed
            ]
            progress("Fitting", 0, 0)
            batch = prepare_import(conn, actor, source, additions, assumed) if additions else None
        batch_id, afters = None, batch.outcomes if batch else list[Scenario]()
        if batch and not dry_run:
            batch_id, afters = publish(db, batch, people, partial(progress, "Storing"))
    after = dict(zip(map(id, changed), afters, strict=True))
    outcomes = [
        Outcome(t.before, after.get(id(t), t.before), t.tally, t.judgments + t.changes, t.supervised) for t in targets
    ]
    return Summary(batch_id, source, dry_run, outcomes, people, remarks + notices)


def _hypotheses(db: Database, actor: Actor, name: str) -> list[str] | None:
    with db.read() as conn:
        scenario = scenarios_meant(conn, actor, [key := name_key(name)]).get(key)
    if not scenario or not may_see(actor, scenario):
        return None
    return [hypothesis.name for hypothesis in scenario.setup.hypotheses if hypothesis.status != "retired"]


@contextmanager
def _bulk_work() -> Iterator[None]:
    """The rows are millions of tuples and no cycles, which the garbage collector would search again and again."""
    with _one_large_import:
        was_on = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_on:
                gc.enable()
