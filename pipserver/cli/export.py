"""Exporting on the command line."""

from pathlib import Path

import click

from pipserver.cli import fitted_database
from pipserver.errors import Refusal


@click.command("export")
@click.argument("name", metavar="SCENARIO")
@click.option("--output", "-o", metavar="FILE", required=True, help="Ending in .csv, .tsv, .xlsx or .json.")
@click.option(
    "--table",
    type=click.Choice(["estimates", "history", "data", "trail", "ach"]),
    help="Without it, .json gives the whole scenario and the others give the estimates.",
)
@click.option("--format", type=click.Choice(["csv", "tsv", "xlsx", "json"]), help="For - (standard output).")
def export(name: str, output: str, table: str | None, format: str | None) -> None:
    """Write a scenario's estimates, results or trail as a table, or all of it as a document that can be imported."""
    from pipserver.db.files import whole_or_absent
    from pipserver.exports import MEDIA_TYPES, Export
    from pipserver.exports.estimates import not_in_a_table
    from pipserver.ledger.scenario import named

    path = Path(output)
    if (format := format or path.suffix.lower().removeprefix(".")) not in MEDIA_TYPES:
        raise Refusal(f"An export is .csv, .tsv, .xlsx or .json. End “{output}” in one of those, or give --format.")
    wanted = Export.of(format, table)
    with fitted_database().read() as conn:
        scenario = named(conn, name)
        if output == "-":
            wanted.write(conn, scenario, click.open_file("-", "wb"))
        else:
            with whole_or_absent(path) as partial, partial.open("wb") as file:
                wanted.write(conn, scenario, file)
            click.echo(f"Wrote {output}.", err=True)
    if wanted.table == "estimates" and (lost := not_in_a_table(scenario.setup)):
        click.echo(
            f"A table cannot carry {' or '.join(lost)}. To move the whole scenario, export it as .json.", err=True
        )
