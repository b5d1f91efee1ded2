"""Posteriors on the command line."""

import json
from typing import TYPE_CHECKING

import click

from pipserver.cli import database
from pipserver.notation.display import columns, count, figure, odds, percent, times

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from pipserver.ledger.scenario import Scenario


@click.command("report")
@click.argument("name", metavar="[SCENARIO]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def report(name: str | None, as_json: bool) -> None:
    """Show the posteriors of one scenario, or of all."""
    from pipserver.ledger.scenario import load_all, named
    from pipserver.results import result

    with database().read() as conn:
        scenarios = load_all(conn) if name is None else [named(conn, name)]
        if as_json:
            click.echo(json.dumps([result.report(conn, scenario) for scenario in scenarios], indent=2))
        else:
            click.echo("\n\n".join(_text(conn, scenario) for scenario in scenarios) or "There are no scenarios yet.")


def _text(conn: "Connection", scenario: "Scenario") -> str:
    from pipserver.results import result
    from pipserver.results.grounds import grounds

    def both(value: float) -> str:
        return f"{percent(value)} ({odds(value)})"

    report, every, rests = result.report(conn, scenario), result.standing(scenario), grounds(conn, scenario)
    rows = [
        (
            one.name,
            percent(one.prior),
            both(one.naive),
            both(one.adjusted),
            f"{percent(one.low)} to {percent(one.high)}",
        )
        for one in every
    ]
    lines = [
        f"{report['scenario']} ({report['status']})",
        f"{report['counted']:,} of {count(report['data'], 'datum', 'data')} counted. {rests.label}. {rests.error}",
        columns([("Hypothesis", "Prior", "Naive", "Adjusted", "Range"), *rows]),
        rests.range,
    ]
    if drift := report["ln_odds_from_mu"]:
        lines.append(f"A factor of {times(drift)} for {every[drift < 0].name} comes from pinning μ, not from evidence.")
    for call, reported in zip(result.calls(scenario, every), report["decisions"], strict=True):
        limit = reported["tolerable_sigma_l2"]
        holds = "at any error" if limit is None else f"up to σ_L² = {figure(limit)}"
        margin = f"If all analysts had the same error, the naive decision would hold {holds}."
        lines.append(" ".join(filter(None, [f"“{call.decision.action}”:", call.outcome, call.firmness, margin])))
    return "\n".join(lines)
