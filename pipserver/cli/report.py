"""Posteriors on the command line."""

import json

import click

from pipserver.cli import fitted_database


@click.command("report")
@click.argument("name", metavar="[SCENARIO]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def report(name: str | None, as_json: bool) -> None:
    """Show the posteriors of one scenario, or of all."""
    from pipserver.ledger.scenario import load_all, named
    from pipserver.results import result
    from pipserver.results.overview_text import overview_text

    with fitted_database().read() as conn:
        scenarios = load_all(conn) if name is None else [named(conn, name)]
        if as_json:
            click.echo(json.dumps([result.report(conn, scenario) for scenario in scenarios], indent=2))
        else:
            texts = [str(overview_text(conn, scenario)) for scenario in scenarios]
            click.echo("\n\n".join(texts) or "There are no scenarios yet.")
