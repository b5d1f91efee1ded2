"""Playbooks and their cases on the command line."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from pipserver.cli import database
from pipserver.errors import Refusal
from pipserver.notation.display import columns, count, percent

if TYPE_CHECKING:
    from pipserver.imports.submission import Upload
    from pipserver.ledger.indicators import Result
    from pipserver.playbooks.backlog import Case
    from pipserver.playbooks.contents import Contents
    from pipserver.playbooks.versions import Playbook

_FILE = click.Path(dir_okay=False, allow_dash=True)
_version = click.option("--version", type=click.IntRange(1, 2**31 - 1), help="By default, the latest.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_hypotheses = click.option("--hypothesis", "hypotheses", nargs=2, multiple=True, metavar="NAME PRIOR", help="Give all.")
_decisions = click.option(
    "--decision", "decisions", nargs=3, multiple=True, metavar="HYPOTHESIS ODDS ACTION", help="Give all."
)
_indicators = click.option("--indicators", type=_FILE, help="A table of indicators, such as a published one.")


@click.group("playbook")
def playbook() -> None:
    """Set up a question that comes up again and again, and work through its cases."""


@playbook.command("create")
@click.argument("name")
@click.option("--from-scenario", metavar="SCENARIO", help="Take its hypotheses, priors, decisions and indicators.")
@_hypotheses
@_decisions
@_indicators
def create(name: str, from_scenario: str | None, **parts: Any) -> None:
    """Make a playbook from the options, or from a scenario."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.ledger.indicators import catalogue_of
    from pipserver.ledger.scenario import named
    from pipserver.playbooks.contents import Contents, like_scenario
    from pipserver.playbooks.typed import typed_hypotheses
    from pipserver.playbooks.versions import create_playbook

    edit = _edit(**parts)
    with database().write() as tx:
        if from_scenario:
            setup = named(tx, from_scenario).setup
            start, how = like_scenario(name, setup, catalogue_of(tx, setup)), "from a scenario"
        else:
            start, how = Contents.new(name, typed_hypotheses(dict(enumerate(parts["hypotheses"])))), "by hand"
        made = create_playbook(tx, OPERATOR, edit(start), how)
    _tell(made)


@playbook.command("change")
@click.argument("name")
@_hypotheses
@_decisions
@_indicators
@click.option("--remove", metavar="INDICATOR", multiple=True, help="An indicator to take out.")
def change(name: str, **parts: Any) -> None:
    """Make a new version. Indicators are added, or replace their namesakes. Cases keep the version that they have."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks.versions import revise_playbook

    old, edit = _named(name), _edit(**parts)
    with database().write() as tx:
        made = revise_playbook(tx, OPERATOR, old.id, edit)
    _tell(made, changed=made.latest != old.latest)


def _edit(
    hypotheses: list[tuple[str, str]],
    decisions: list[tuple[str, str, str]],
    indicators: str | None,
    remove: tuple[str, ...] = (),
) -> Callable[["Contents"], "Contents"]:
    from pipserver.imports.playbook_files import with_indicators_from
    from pipserver.playbooks.typed import typed_decisions, with_hypotheses_by_name

    table = _upload(indicators) if indicators else None

    def edit(contents: "Contents") -> "Contents":
        if hypotheses:
            contents = with_hypotheses_by_name(contents, hypotheses)
        if decisions:
            contents = contents.but(decisions=typed_decisions(contents.setup, dict(enumerate(decisions))))
        for indicator in remove:
            contents = contents.without_indicator(indicator)
        if table:
            contents, notices = with_indicators_from(contents, table)
            _warn(notices)
        return contents

    return edit


@playbook.command("import")
@click.argument("file", type=_FILE)
@click.option("--name", default="", help="In place of the name in the file.")
def import_playbook(file: str, name: str) -> None:
    """Read a playbook from a JSON or TOML document. If one has its name already, this becomes its new version."""
    from pipserver.imports.playbook_files import read_playbook

    upload = _upload(file)
    contents, notices = read_playbook(upload, name)
    _warn(notices)
    _create_or_revise(contents, f"from {upload.name}", lambda _: contents)


@playbook.command("learn")
@click.argument("name")
@click.argument("file", type=_FILE)
@click.option("--ignore", metavar="HEADING", multiple=True, help="A column that is not an indicator.")
def learn(name: str, file: str, ignore: tuple[str, ...]) -> None:
    """Make a playbook, or a new version of one, from a table of past cases with their outcomes."""
    from pipserver.imports.playbook_files import learn_from
    from pipserver.playbooks.learning import relearned

    learned = learn_from(name, _upload(file), ignore)
    _warn(learned.notices)
    _create_or_revise(learned.contents, learned.how, lambda old: relearned(old, learned.contents))


def _create_or_revise(contents: "Contents", how: str, edit: Callable[["Contents"], "Contents"]) -> None:
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks.versions import create_playbook, find_playbook, revise_playbook

    with database().write() as tx:
        old = find_playbook(tx, contents.mark.name)
        made = revise_playbook(tx, OPERATOR, old.id, edit, how) if old else create_playbook(tx, OPERATOR, contents, how)
    _tell(made, changed=not old or made.latest != old.latest)


@playbook.command("list")
def list_playbooks() -> None:
    """List the playbooks."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks import versions

    rows = [("Playbook", "Version", "Indicators", "Open cases", "All cases")]
    with database().read() as conn:
        for one in versions.list_playbooks(conn, OPERATOR, 0, 2**31 - 1)[0]:
            cases = versions.count_cases(conn, OPERATOR, one)
            figures = one.latest, len(one.catalogue.indicators), cases["open"], sum(cases.values())
            rows.append((one.name, *(f"{figure:,}" for figure in figures)))  # type: ignore[arg-type]
    click.echo(columns(rows) if rows[1:] else "There are no playbooks yet.")


@playbook.command("show")
@click.argument("name")
@_version
def show(name: str, version: int | None) -> None:
    """Show a playbook's priors, decisions, indicators and overlap."""
    from pipserver.playbooks.cases import describe_overlap, learned_overlap
    from pipserver.scenarios.decisions import describe_decision
    from pipserver.scenarios.hypotheses import describe_priors

    shown = _named(name, version)
    setup = shown.setup
    lines = [f"{shown.name}, version {shown.version.number} of {shown.latest}", f"Priors: {describe_priors(setup)}."]
    lines += [f"Decision: {describe_decision(setup, decision)}." for decision in setup.decisions]
    with database().read() as conn:
        lines.append(describe_overlap(learned_overlap(conn, shown), shown))
    rows = [("Indicator", "Result", *(f"If {hypothesis}" for hypothesis in setup.names))]
    for indicator in shown.catalogue.indicators:
        for result in indicator.results:
            chances = (_chance(result, number) for number in setup.active)
            rows.append((indicator.name if result is indicator.results[0] else "", result.name, *chances))
    click.echo("\n".join([*lines, "", columns(rows, words=2) if rows[1:] else "It has no indicators yet."]))


def _chance(result: "Result", hypothesis: int) -> str:
    if hypothesis not in result.chances:
        return "lacking"
    bounds = "–".join(f"{100 * bound:.3g}" for bound in result.intervals.get(hypothesis, ()))
    return f"{100 * result.chances[hypothesis]:.3g}%" + (bounds and f" ({bounds})")


@playbook.command("export")
@click.argument("name")
@click.option("--output", "-o", metavar="FILE.json", required=True, help="Or - for standard output.")
@_version
def export_playbook(name: str, output: str, version: int | None) -> None:
    """Write a playbook as a document that another installation can import. It holds no case."""
    if output != "-" and not output.lower().endswith(".json"):
        raise Refusal(f"A playbook is exported as JSON. End “{output}” in .json.")
    contents = _named(name, version).contents
    with _writing(output) as file:
        contents.write(file)


@playbook.command("delete")
@click.argument("name")
def delete(name: str) -> None:
    """Delete a playbook that has no cases."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks.versions import delete_playbook

    gone = _named(name)
    with database().write() as tx:
        delete_playbook(tx, OPERATOR, gone.id)
    click.echo(f"Deleted “{gone.name}”.")


@playbook.command("start")
@click.argument("name")
@click.argument("case")
@click.option("--analyst", "analysts", metavar="NAME", multiple=True, help="Someone who will record its findings.")
def start(name: str, case: str, analysts: tuple[str, ...]) -> None:
    """Start a case."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks.cases import start_case

    followed = _named(name)
    with database().write() as tx:
        scenario = start_case(tx, OPERATOR, followed.id, case, analysts)
    click.echo(f"Started “{scenario.name}”, which is scenario {scenario.id}.")


@playbook.command("cases")
@click.argument("name")
@click.option("--status", type=click.Choice(["open", "signed", "resolved", "all"]), default="open", show_default=True)
@click.option("--order", type=click.Choice(["posterior", "doubt", "change", "name"]), default="posterior")
@click.option("--hypothesis", default="", metavar="NAME", help="For the order by posterior. By default, the first.")
@click.option("--decision", default="", metavar="ACTION|none", help="Only cases that call for this.")
@click.option("--next", default="", metavar="INDICATOR|none", help="Only cases whose best next step is this.")
@click.option("--output", "-o", metavar="FILE", help="Write them, with their findings, as .csv, .tsv, .xlsx or .json.")
@_as_json
def cases(name: str, output: str | None, as_json: bool, **choices: str) -> None:
    """List a playbook's cases with each one's posterior, decision and best next step."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.exports import MEDIA_TYPES
    from pipserver.playbooks.backlog import Triage, list_cases, write_cases

    format = "csv" if output in (None, "-") else Path(str(output)).suffix.lower().removeprefix(".")
    if format not in MEDIA_TYPES:
        raise Refusal(f"A list of cases is .csv, .tsv, .xlsx or .json. End “{output}” in one of those.")
    followed, triage = _named(name), Triage(**choices)
    with database().read() as conn:
        found, hypothesis = list_cases(conn, OPERATOR, followed, triage), triage.hypothesis_in(followed)
        if output:
            with _writing(output) as file:
                write_cases(followed, found, format, file)
        elif as_json:
            click.echo(json.dumps([case.as_json() for case in found], indent=2))
        else:
            click.echo(_as_text(found, hypothesis) if found else "There are no such cases.")


def _as_text(cases: list["Case"], hypothesis: str) -> str:
    table = {"Case": [case.setup.name for case in cases]}
    if any(case.outcome for case in cases):
        table["Outcome"] = [case.outcome or "–" for case in cases]
    if any(len(case.odds) > 2 for case in cases):
        table["Likeliest"] = [f"{case.likeliest}, {percent(case.odds[case.likeliest])}" for case in cases]
    if any(case.setup.decisions for case in cases):
        table["Decision"] = ["; ".join(case.actions) or "–" for case in cases]
    table["Best next step"] = [case.next_step.indicator if case.next_step else "–" for case in cases]
    figures = ["–" if (odds := case.odds_on(hypothesis)) is None else percent(odds) for case in cases]
    return columns([(*table, hypothesis), *zip(*table.values(), figures, strict=True)], words=len(table))


@playbook.command("move")
@click.argument("name")
@click.argument("case", required=False)
@click.option("--all", "every", is_flag=True, help="Every open case.")
@_version
@click.option("--reason", default="", help="It goes into the trail.")
@click.option("--dry-run", is_flag=True, help="Show what would change.")
def move(name: str, case: str | None, every: bool, version: int | None, reason: str, dry_run: bool) -> None:
    """Move a case, or all that are open, to another version."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks.moving import move_all

    if every == bool(case):
        raise click.UsageError("Name one case, or give --all.")
    target = _named(name, version)
    if case:
        _move_one(target, case, "What if?" if dry_run else reason, dry_run)
    else:
        moves = move_all(database(), OPERATOR, target, reason, dry_run=dry_run)
        verb = "Would move" if dry_run else "Moved"
        click.echo(f"{verb} {count(moves.moved, 'case')} to version {target.version.number}.")
        for remark in (*moves.turned, *moves.refused):
            click.echo(f"{remark.case}: {remark.sentence}")
    if dry_run:
        click.echo("This was a dry run: nothing was stored.")


def _move_one(target: "Playbook", name: str, reason: str, dry_run: bool) -> None:
    from functools import partial

    from pipserver.accounts.actors import OPERATOR
    from pipserver.ledger.recording import record_aside
    from pipserver.ledger.scenario import named
    from pipserver.playbooks.moving import playbook_of, prepare_move
    from pipserver.results.result import standing

    with database().read() as conn:
        case = named(conn, name)
        if playbook_of(conn, case).id != target.id:
            raise Refusal(f"“{case.name}” is a case of another playbook.")
        plan = partial(prepare_move, actor=OPERATOR, scenario_id=case.id, version=target.version.number, reason=reason)
        prepared = plan(conn)
    if not dry_run:
        prepared = record_aside(database(), plan)
    click.echo(prepared.postings[0].entry.summary if prepared.postings else "It follows that version already.")
    before = {one.name: percent(one.adjusted) for one in standing(prepared.before)}
    rows = [(one.name, before.get(one.name, "–"), percent(one.adjusted)) for one in standing(prepared.after)]
    click.echo(columns([("Hypothesis", "Adjusted before", "after"), *rows]))


@playbook.command("check")
@click.argument("name")
def check(name: str) -> None:
    """Show which indicators behave unlike their stated chances in resolved cases."""
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks.checking import check_indicators, headline

    checked = _named(name)
    with database().read() as conn:
        found = check_indicators(conn, OPERATOR, checked)
    click.echo(
        "\n".join([headline(found), *(f"{one.indicator}: {one.furthest.sentence}" for one in found if one.unlike)])
    )


def _named(name: str, version: int | None = None) -> "Playbook":
    from pipserver.accounts.actors import OPERATOR
    from pipserver.playbooks.versions import playbook_named

    with database().read() as conn:
        return playbook_named(conn, OPERATOR, name, version)


def _upload(name: str) -> "Upload":
    from pipserver.imports import limits
    from pipserver.imports.submission import Upload

    with click.open_file(name, "rb") as file:
        return Upload.named("standard input" if name == "-" else Path(name).name, file.read(limits.BYTES + 1))


@contextmanager
def _writing(output: str) -> Iterator[IO[bytes]]:
    from pipserver.db.files import whole_or_absent

    if output == "-":
        yield click.open_file("-", "wb")
        return
    with whole_or_absent(Path(output)) as partial, partial.open("wb") as file:
        yield file
    click.echo(f"Wrote {output}.", err=True)


def _warn(notices: list[str]) -> None:
    for notice in notices:
        click.echo(notice, err=True)


def _tell(made: "Playbook", *, changed: bool = True) -> None:
    about = f"“{made.name}”, version {made.latest}"
    click.echo(f"{about}. {made.version.summary}" if changed else f"Nothing changed in {about}.")
