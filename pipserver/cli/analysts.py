"""The analysts' error on the command line."""

import json
from typing import Any

import click

from pipserver.cli import database, settings
from pipserver.notation.display import columns, count, figure


@click.command("analysts")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def analysts(as_json: bool) -> None:
    """Show each analyst's error."""
    from pipserver.fitting.refitting import fresh_team
    from pipserver.inference.model.repeats import team_repeat_variance
    from pipserver.results.analysts import describe_analyst, measured

    with database().read() as conn:
        team = fresh_team(conn, settings().assumed_sigma_l2)
    described = [describe_analyst(team, name) for name in measured(team)]
    if as_json:
        click.echo(json.dumps(described, indent=2))
        return
    heading = ("Analyst", "Estimates", "Repeats", "Noise σ_L²", "95% interval", "Stable error ψ²", "Scale β", "Basis")
    rows = [
        (one["name"], f"{one['estimates']:,}", f"{one['repeats']:,}", *_figures(one), one["basis"]) for one in described
    ]
    click.echo(columns([heading, *rows]) if rows else "Nobody has made an estimate yet.")
    if (pooled := team_repeat_variance(team)) is not None:
        repeating = sum(one["repeat_variance"] is not None for one in described)
        click.echo(f"\nPooled repeat variance: {figure(pooled)}, over {count(repeating, 'analyst')}.")


def _figures(analyst: dict[str, Any]) -> list[str]:
    """Dashes where nothing has been measured, since a 0 would read as no error."""
    interval = f"{figure(analyst['sigma_l2_low'])} to {figure(analyst['sigma_l2_high'])}"
    figures = [figure(analyst["sigma_l2"]), interval, figure(analyst["stable_error"]), figure(analyst["scale"])]
    return ["–"] * len(figures) if analyst["basis"] == "none" else figures
