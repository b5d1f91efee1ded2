"""The one import path, behind the command, the upload page, the API and the library: read, plan, and store."""

import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.people import spellings
from pipserver.db.database import Database
from pipserver.errors import Invalid
from pipserver.imports.additions import Addition
from pipserver.imports.moving import WithoutRecord, move_in
from pipserver.imports.moving.reading import find_exported
from pipserver.imports.planning import Outdated, Plan, plan
from pipserver.imports.planning.targets import Target, is_emptied, may_see, scenarios_meant
from pipserver.imports.reading import read
from pipserver.imports.reading.guessing import Known
from pipserver.imports.remembering import remember, remembered
from pipserver.imports.storing import importing, prepare_import, publish
from pipserver.imports.submission import Options, Progress, Submission, Upload, no_progress
from pipserver.imports.summary import Outcome, Summary, for_the_trail
from pipserver.imports.understood import Understood
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.staging import stage_catalogues
from pipserver.notation.names import name_key
from pipserver.playbooks.versions import playbook_named

ReadFiles = Callable[[list[Upload], Options, Known, Progress], Submission]
REFIT_FOLLOWS = (
    "This import is small beside what is stored, so it counts under the fit in force, as saved estimates do. "
    "The server refits by itself; without one, run “pipserver refit”."
)


class Refused(Invalid):
    """The errors in some tables, with how those were understood: the cause may be a column that was taken wrongly."""

    def __init__(self, invalid: Invalid, tables: Sequence[Understood]) -> None:
        super().__init__(invalid.fields)
        self.tables = tables


def import_files(
    db: Database,
    actor: Actor,
    uploads: Sequence[Upload],
    options: Options = Options(),  # noqa: B008 (it is frozen)
    *,
    dry_run: bool = False,
    expected: str = "",
    assumed: float | None = None,
    progress: Progress = no_progress,
    reader: ReadFiles = read,
) -> Summary:
    """Stores all or nothing, and ends with a fit unless that is left to follow.

    `expected` is the fingerprint of a preview, which must still hold. `assumed` is the setting `assumed_sigma_l2`.
    """
    if actor.role is Role.ANALYST and not options.analyst:
        options = replace(options, analyst=actor.name)
    uploads, remarks, source = list(uploads), [], _file_names(uploads)
    with db.read() as conn:
        playbook = playbook_named(conn, actor, options.playbook) if options.playbook else None
    try:
        if not playbook and (exported := find_exported(uploads)):
            return move_in(db, actor, exported, source, options, dry_run, assumed, progress)
    except WithoutRecord as why:
        remarks.append(str(why))

    if playbook:
        # These two load much that no other import needs.
        from pipserver.imports.planning.cases import plan_cases
        from pipserver.imports.reading.cases import read_cases

        submission = read_cases(playbook.contents, uploads, options)
    else:
        submission = reader(uploads, options, _known(db, actor), progress)
    tables = submission.tables
    as_read = _fingerprint(uploads, options, tables)

    with nullcontext() if dry_run else importing(db):
        with db.read() as conn:
            progress("Checking", 0, 0)
            try:
                if playbook:
                    planned = plan_cases(conn, actor, playbook, submission, options, source)
                else:
                    planned = plan(conn, actor, submission, options.amend, source)
            except Invalid as invalid:
                raise Refused(invalid, tables) from None
            del submission  # as large as the rows that were made from it
            _must_be_as_previewed(expected, as_read, planned)
            changed = [target for target in planned.targets if target.is_changed]
            additions = [_addition(target, source) for target in changed]
            progress("Fitting", 0, 0)
            batch = prepare_import(conn, actor, source, additions, assumed) if additions else None
        batch_id, afters = None, batch.outcomes if batch else list[Scenario]()
        if batch and not dry_run:
            stage_catalogues(db, (target.catalogue for target in changed))
            batch_id, afters = publish(db, batch, planned.people, partial(progress, "Storing"))
    if not dry_run:
        remember(db, actor, tables)

    if batch and not batch.fit:
        remarks.append(REFIT_FOLLOWS)
    after = dict(zip(map(id, changed), afters, strict=True))
    outcomes = [Outcome.of(target, after.get(id(target), target.before)) for target in planned.targets]
    notices, fingerprint = remarks + planned.notices, f"{as_read}-{planned.fingerprint}"
    return Summary(batch_id, source, dry_run, outcomes, planned.people, notices, fingerprint, tables)


def _file_names(uploads: Sequence[Upload]) -> str:
    """How the trail cites the import."""
    return ", ".join(upload.name for upload in uploads[:3]) + (f" and {len(uploads) - 3} more" if uploads[3:] else "")


def _must_be_as_previewed(expected: str, as_read: str, planned: Plan) -> None:
    """A preview's fingerprint has two halves: how the files were read, and what they would do."""
    expected_as_read, _, expected_plan = expected.partition("-")
    if expected and expected_as_read != as_read:
        raise Outdated("Nothing was stored: this is no longer read as in the preview. Check it again.")
    planned.must_match(expected_plan)


def _addition(target: Target, source: str) -> Addition:
    """All that storing needs to know of what was planned for one scenario."""
    setup = target.setup.but(imports=target.batch)
    return Addition(target.before, setup, target.data, target.estimates, for_the_trail(target, source), target.details)


def _known(db: Database, actor: Actor) -> Known:
    def hypotheses(name: str) -> list[str] | None:
        with db.read() as conn:
            scenario = scenarios_meant(conn, actor, [key := name_key(name)]).get(key)
            if not scenario or not may_see(actor, scenario) or is_emptied(conn, scenario):
                return None
        return [hypothesis.name for hypothesis in scenario.setup.hypotheses if hypothesis.status != "retired"]

    def people() -> dict[str, str]:
        with db.read() as conn:
            return spellings(conn)

    return Known(cache(hypotheses), cache(people), cache(partial(remembered, db, actor)))


def _fingerprint(uploads: list[Upload], options: Options, tables: Sequence[Understood]) -> str:
    """Stands for the files and the way in which they were read."""
    digest = sha256(json.dumps([table.as_json() for table in tables]).encode())
    digest.update(repr((options.scenario, options.amend, options.decimal, options.day_first, options.zone)).encode())
    for upload in uploads:
        digest.update(upload.content)
    return digest.hexdigest()[:16]
