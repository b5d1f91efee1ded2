"""Importing on the command line."""

import gc
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from pipserver.cli import database, settings
from pipserver.imports import limits
from pipserver.notation.display import columns, count, percent

if TYPE_CHECKING:
    from pipserver.imports.submission import Progress
    from pipserver.imports.summary import Move, Summary
    from pipserver.imports.understood import Understood

_MOST_SHOWN = 10


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--scenario", metavar="NAME", help="The scenario that everything goes into.")
@click.option("--playbook", metavar="NAME", help="The files are tables of this playbook's cases, one a row.")
@click.option("--analyst", metavar="NAME", help="The analyst, for rows that name none.")
@click.option("--dry-run", is_flag=True, help="Show what would be added and how the posteriors would move.")
@click.option("--amend", is_flag=True, help="Store what contradicts a stored value as a correction.")
@click.option("--decimal", metavar="point|comma", help="The decimal mark, where a number like 1,000 leaves it open.")
@click.option("--dates", metavar="day-first|month-first", help="How to read a date like 03/04/2026.")
@click.option("--zone", metavar="NAME", help="The zone of times that name none, such as Europe/Berlin. Default: UTC.")
@click.option("--format", metavar="csv|json|toml", help="For a file whose name and content do not tell.")
@click.option("--pair", metavar='"A vs B"', help="The hypotheses, for ratios that name none.")
@click.option("--column", metavar="HEADING=MEANING", multiple=True, help='Such as Weight=ignore or "Bob=lr by bob".')
@click.option("--row", metavar="ROW=MEANING", multiple=True, help="A datum or a line, as evidence, priors or ignore.")
@click.option("--leave-out", metavar="ROW", multiple=True, help="A datum, a line, or lines such as 7-9.")
@click.option("--scale", metavar="STEP=VALUE", multiple=True, help="For ACH ratings, such as CC=10,II=1/10,Low=40%.")
@click.option("--afresh", is_flag=True, help="Forget the choices made for the last file with these headings.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def import_(files: tuple[str, ...], dry_run: bool, as_json: bool, **options: Any) -> None:
    """Import tables, workbooks or scenario documents, all or nothing. - is standard input."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.imports.importing import import_files
    from pipserver.imports.submission import Options, Upload

    chosen, uploads, room = Options.from_words(**options), [], limits.BYTES
    for name in files:
        with click.open_file(name, "rb") as file:
            is_json = name.lower().endswith(".json")  # an exported scenario may be of any size
            content = file.read() if is_json else file.read(room + 1)
        room -= 0 if is_json else len(content)
        limits.check(limits.BYTES - room, limits.BYTES, "bytes")
        uploads.append(Upload.named("standard input" if name == "-" else Path(name).name, content))
    with _progress_bar() as progress, _without_garbage_collection():
        assumed = settings().assumed_sigma_l2
        summary = import_files(
            database(), OPERATOR, uploads, chosen, dry_run=dry_run, assumed=assumed, progress=progress
        )
    click.echo(json.dumps(summary.as_json(), indent=2) if as_json else _text(summary))


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The rows are millions of tuples and no cycles, which the collector would search again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or it would at once search all that is still there
        gc.enable()


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from tqdm import tqdm

    with tqdm(disable=None, delay=0.5, leave=False, bar_format="{desc}") as bar:

        def show(stage: str, done: int, total: int) -> None:
            if not bar.disable:
                bar.bar_format = "{desc:9} {percentage:3.0f}% {bar:40} {elapsed}" if total else "{desc}…"
                bar.desc, bar.total, bar.miniters, bar.mininterval = stage, total or None, -(2**62), 0.1 * bool(total)
                bar.update(done - bar.n)

        yield show


def _text(summary: "Summary") -> str:
    changed = [outcome for outcome in summary.outcomes if outcome.changed]
    lines = [summary.headline, *summary.remarks]
    for table in summary.tables[:_MOST_SHOWN] if summary.dry_run else ():
        lines += _understood(table)
    if summary.replacements:
        lines += ["", f"Stored estimates that {'would change' if summary.dry_run else 'changed'}:"]
    for outcome in summary.outcomes:
        where = f"{outcome.scenario}: " if summary.outcomes[1:] else ""
        lines += [where + replacement.sentence for replacement in outcome.replacements]
    if cases := summary.new_cases(_MOST_SHOWN):
        lines += ["", columns(cases, words=3)]
    for outcome in (one for one in changed[:_MOST_SHOWN] if not one.is_new_case):
        lines += ["", outcome.scenario + (f": {outcome.added}" if changed[1:] and outcome.added else "")]
        lines += [*(change for change in outcome.changes if change not in summary.notices), _moves(outcome.moves)]
    if more := len(changed[_MOST_SHOWN:]):
        lines += ["", f"{count(more, f'more {summary.kind}')} not shown. --json lists them all."]
    if summary.dry_run:
        lines += ["", "This was a dry run: nothing was stored."]
    return "\n".join(lines)


def _understood(table: "Understood") -> list[str]:
    taken = [(column.heading, column.meaning.words) for column in table.columns if column.heading or column.sample]
    lines = ["", *filter(None, [table.label]), columns([("Column", "Taken as"), *taken], words=2)]
    if shown := table.read_back[:_MOST_SHOWN]:
        lines += ["", f"The strongest {len(shown)} of {count(table.rated, 'row')}:"]
    return lines + [f"line {row.line}: {row.sentence}" for row in shown]


def _moves(moves: Iterable["Move"]) -> str:
    rows = [(move.name, *map(percent, move[1:])) for move in moves]
    return columns([("Hypothesis", "Naive before", "after", "Adjusted before", "after"), *rows])


@click.command("imports")
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1, 10_000), help="How many to list.")
def imports(limit: int) -> None:
    """List the latest imports."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.imports.past_imports import list_imports

    with database().read() as conn:
        past, _ = list_imports(conn, OPERATOR, limit)
    for one in past:
        into = f"“{one.scenarios[0].scenario}”" if one.scenario_count == 1 else count(one.scenario_count, "scenario")
        when = f"{one.time[:10]} {one.time[11:16]} UTC"
        click.echo(f"{one.id:>4}  {when}  {one.source} into {into}, by {one.actor}{' (withdrawn)' * one.withdrawn}")
    if not past:
        click.echo("There are no imports yet.")


@click.command("withdraw")
@click.argument("batch_id", metavar="IMPORT", type=click.IntRange(1, 2**31 - 1))
@click.option("--reason", default="", help="It goes into the trail.")
@click.option("--dry-run", is_flag=True, help="Show what would go and how the posteriors would move.")
def withdraw(batch_id: int, reason: str, dry_run: bool) -> None:
    """Withdraw an import, by its number in `pipserver imports`."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.fitting.refitting import refit
    from pipserver.imports import past_imports

    if dry_run:
        with database().read() as conn:
            for effect in past_imports.preview_withdrawal(conn, OPERATOR, batch_id):
                click.echo("\n".join([effect.scenario, *effect.sentences, _moves(effect.moves), ""]))
        click.echo("This was a dry run: nothing was withdrawn.")
        return
    past_imports.withdraw(database(), OPERATOR, batch_id, reason)
    refit(database(), settings().assumed_sigma_l2)
    click.echo(f"Withdrew import {batch_id}.")


@click.command("template")
@click.argument("name", metavar="SCENARIO")
@click.option("--analyst", required=True, metavar="NAME", help="Whom it is for.")
@click.option("--output", required=True, type=click.File("xb", lazy=True), help="A new .xlsx file.")
def template(name: str, analyst: str, output: BinaryIO) -> None:
    """Write a workbook for an analyst to fill in offline."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.imports.offline_workbook import template
    from pipserver.ledger.scenario import named

    with database().read() as conn:
        content = template(conn, OPERATOR, named(conn, name).id, analyst)
    output.write(content)
