"""Importing on the command line."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from pipserver.cli import database, settings
from pipserver.imports import limits
from pipserver.notation.display import columns, count, percent

if TYPE_CHECKING:
    from pipserver.imports.submission import Progress
    from pipserver.imports.summary import Outcome, Summary

_MOST_SHOWN = 10


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--scenario", metavar="NAME", help="The scenario that everything goes into.")
@click.option("--analyst", metavar="NAME", help="The analyst, for rows that name none.")
@click.option("--dry-run", is_flag=True, help="Show what would be added and how the posteriors would move.")
@click.option("--amend", is_flag=True, help="Store what contradicts a stored value as a correction.")
@click.option("--decimal", metavar="point|comma", help="The decimal mark, where a number like 1,000 leaves it open.")
@click.option("--dates", metavar="day-first|month-first", help="How to read a date like 03/04/2026.")
@click.option("--zone", metavar="NAME", help="The zone of times that name none, such as Europe/Berlin. Default: UTC.")
@click.option("--format", metavar="csv|json|toml", help="For a file whose name and content do not tell.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def import_(files: tuple[str, ...], dry_run: bool, as_json: bool, **options: Any) -> None:
    """Import tables, workbooks or scenario documents, all or nothing. - is standard input."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.imports.importing import import_files
    from pipserver.imports.submission import Options, Upload

    chosen, uploads, room = Options.from_words(**options), [], limits.BYTES
    for name in files:
        with click.open_file(name, "rb") as file:
            content = file.read(room + 1)
        room -= len(content)
        limits.check(limits.BYTES - room, limits.BYTES, "bytes")
        uploads.append(Upload.named("standard input" if name == "-" else Path(name).name, content))
    with _progress_bar() as progress:
        assumed = settings().assumed_sigma_l2
        summary = import_files(
            database(), OPERATOR, uploads, chosen, dry_run=dry_run, assumed=assumed, progress=progress
        )
    click.echo(json.dumps(summary.as_json(), indent=2) if as_json else _text(summary))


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
    for outcome in changed[:_MOST_SHOWN]:
        lines += ["", outcome.scenario + (f": {outcome.added}" if changed[1:] and outcome.added else "")]
        lines += [*outcome.changes, _moves(outcome)]
    if more := len(changed[_MOST_SHOWN:]):
        lines += ["", f"{count(more, 'more scenario')} not shown. --json lists them all."]
    if summary.dry_run:
        lines += ["", "This was a dry run: nothing was stored."]
    return "\n".join(lines)


def _moves(outcome: "Outcome") -> str:
    rows = [(move.name, *map(percent, move[1:])) for move in outcome.moves]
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
@click.option("--reason", required=True, help="It goes into the trail.")
def withdraw(batch_id: int, reason: str) -> None:
    """Withdraw an import, by its number in `pipserver imports`."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.fitting.refitting import refit
    from pipserver.imports import past_imports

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
