"""Posteriors on the command line."""

import json
import math
from typing import Any

import click

from pipserver.cli import database
from pipserver.notation.display import columns, count, figure, odds, percent, times


@click.command("report")
@click.argument("name", metavar="[SCENARIO]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def report(name: str | None, as_json: bool) -> None:
    """Show the posteriors of one scenario, or of all."""
    from pipserver.ledger.scenario import load_all, named
    from pipserver.results import result

    with database().read() as conn:
        scenarios = load_all(conn) if name is None else [named(conn, name)]
        reports = [result.report(conn, scenario) for scenario in scenarios]
    if as_json:
        click.echo(json.dumps(reports, indent=2))
    else:
        texts = [_text(told, result.standing(scenario)) for told, scenario in zip(reports, scenarios, strict=True)]
        click.echo("\n\n".join(texts) or "There are no scenarios yet.")


def _text(report: dict[str, Any], standing: list[Any]) -> str:
    def both(value: float) -> str:
        return f"{percent(value)} ({odds(value)})"

    rows = [
        (
            one.name,
            percent(one.prior),
            both(one.naive),
            both(one.adjusted),
            f"{percent(one.low)} to {percent(one.high)}",
        )
        for one in standing
    ]
    lines = [
        f"{report['scenario']} ({report['status']})",
        f"{report['counted']:,} of {count(report['data'], 'datum', 'data')} counted; the error is {report['error']}.",
        columns([("Hypothesis", "Prior", "Naive", "Adjusted", "95% interval"), *rows]),
    ]
    if drift := report["ln_odds_from_mu"]:
        lines.append(
            f"A factor of {times(drift)} for {standing[drift < 0].name} comes from pinning μ, not from evidence."
        )
    for call in report["decisions"]:
        limit = call["tolerable_sigma_l2"]
        lines.append(
            f"“{call['action']}” at {odds(math.log(call['odds']))} on {call['hypothesis']}: "
            f"{'met' if call['adjusted_met'] else 'not met'}, {call['verdict']}. "
            "If all analysts had the same error, the naive decision would hold "
            + ("at any error." if limit is None else f"up to σ_L² = {figure(limit)}.")
        )
    return "\n".join(lines)
