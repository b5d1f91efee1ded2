"""A briefing on the command line."""

import json
import textwrap
from typing import TYPE_CHECKING

import click

from pipserver.cli import fitted_database

if TYPE_CHECKING:
    from pipserver.briefings.briefing import Briefing
    from pipserver.briefings.items import Item


@click.command("brief")
@click.argument("name", metavar="SCENARIO")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
@click.option("--issue-to", metavar="NAME", help="Also record in the trail that NAME was given this briefing.")
def brief(name: str, as_json: bool, issue_to: str | None) -> None:
    """Show a scenario's verdict, and the few data that matter."""
    import msgspec

    from pipserver.accounts.actors import OPERATOR
    from pipserver.briefings import briefing
    from pipserver.briefings.issuing import issue_briefing
    from pipserver.ledger.scenario import named

    if issue_to is None:
        with fitted_database().read() as conn:
            document = briefing.brief(conn, named(conn, name))
    else:
        with fitted_database().write() as tx:
            copy = issue_briefing(tx, OPERATOR, named(tx, name).id, issue_to)
        document = copy.briefing
        click.echo(f"Issued to {copy.recipient} as entry {copy.entry}.", err=True)
    click.echo(json.dumps(msgspec.to_builtins(document), indent=2) if as_json else _text(document))


def _text(briefing: "Briefing") -> str:
    lines = [f"Briefing: {briefing.scenario}", "", f"{briefing.headline}.", _wrap(" ".join(briefing.summary))]
    against = "The strongest datum against" if briefing.verdict else f"For “{briefing.rival}”"
    for title, items in ((f"For “{briefing.leader}”", briefing.items), (against, briefing.contrary)):
        if briefing.shown:
            lines += ["", title, *([_item(*numbered) for numbered in enumerate(items, 1)] or ["    None."])]
    return "\n".join(
        [*lines, "", *(_wrap(f"{label}: {sentence}", "", "    ") for label, sentence in briefing.disclosure)]
    )


def _item(position: int, item: "Item") -> str:
    note = f" ({item.note})" if item.note else ""
    details = [item.description, item.source and f"Source: {item.source}"]
    details += [f"{reason.analyst or 'Published or measured'}: “{reason.note}”" for reason in item.reasons]
    heading = _wrap(f"{item.datum}{note}: {item.reading}", f"{position:2}. ", "    ")
    return "\n".join([heading, *(_wrap(detail, "    ", "    ") for detail in details if detail)])


def _wrap(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(text, 100, initial_indent=first, subsequent_indent=later)
