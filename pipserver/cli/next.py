"""What to collect next, on the command line."""

import json
from typing import TYPE_CHECKING, Any

import click

from pipserver.cli import database

if TYPE_CHECKING:
    from pipserver.indicators.next_steps import Step


@click.command("next")
@click.argument("name", metavar="SCENARIO")
@click.option(
    "--by",
    type=click.Choice(["bits", "cost", "decision"]),
    default="bits",
    help="Rank by information (the default), by information for its cost, or by the chance of changing a decision.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def next_command(name: str, by: Any, as_json: bool) -> None:
    """Rank what is still to be observed, or asked again."""
    from pipserver.indicators.next_steps import next_steps, step_as_json
    from pipserver.inference.posterior import log_odds
    from pipserver.ledger.scenario import named
    from pipserver.notation.display import columns, percent

    with database().read() as conn:
        scenario = named(conn, name)
        ahead = next_steps(conn, scenario, by)
    if as_json:
        click.echo(json.dumps([step_as_json(scenario.setup, ahead, step) for step in ahead.steps], indent=2))
        return
    hypothesis = f"“{scenario.setup.names[ahead.in_question]}”"
    now = log_odds(scenario.setup.log_posteriors(scenario.totals.both)[1])[ahead.in_question]
    click.echo(f"{hypothesis} stands at {percent(now)}. {ahead.summary}\n")
    headings = ["Step", f"Where it would leave {hypothesis}", "Bits", "Cost", "Changes a decision"]
    rows = [row for step in ahead.steps for row in _rows(step, ahead.in_question)]
    click.echo(columns([headings, *rows], words=2) if rows else "There is nothing to rank.")


def _rows(step: "Step", place: int) -> list[list[str]]:
    """One for each result."""
    from pipserver.notation.display import figure, percent

    if rater := step.second_rater:
        name, ends = f"Another opinion on {step.name}", [f"about {percent(rater.low)} to {percent(rater.high)}"]
    else:
        name, ends = step.name, [f"{percent(one.log_odds[place])} if {one.result}" for one in step.outcomes]
    worth = [f"{step.bits:.3f}", "" if step.cost is None else figure(step.cost), f"{step.chance_of_change:.1%}"]
    return [[name, ends[0], *worth], *(["", end, "", "", ""] for end in ends[1:])]
