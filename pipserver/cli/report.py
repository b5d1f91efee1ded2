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
    from pipserver.results.breakdown import break_down
    from pipserver.results.grounds import grounds
    from pipserver.results.tolerance import tolerances
    from pipserver.results.turning import has_overlap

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
    if has_overlap(scenario.setup):
        leader = result.leading(every)[0]
        line = break_down(conn, scenario, leader).lines[-1]
        effect = f"{'divides' if line.change < 0 else 'multiplies'} the odds on {every[leader].name}"
        lines.append(f"Overlap, {line.note}: τ = {figure(report['overlap'])}. It {effect} by {times(line.change)}.")
    for tolerance in tolerances(conn, scenario) if report["decisions"] else []:
        assert tolerance.call
        said = f"“{tolerance.call.decision.action}”:", tolerance.verdict, tolerance.margin, tolerance.overlap_margin
        lines.append(" ".join(filter(None, said)))
    return "\n".join(lines)
