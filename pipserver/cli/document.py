"""The report as a file."""

from pathlib import Path

import click

from pipserver.cli import fitted_database


@click.command("document")
@click.argument("name", metavar="SCENARIO")
@click.option("--output", "-o", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.html")
@click.option("--at", type=click.IntRange(1), metavar="ENTRY", help="As of this entry, such as an earlier sign-off.")
def document(name: str, output: Path, at: int | None) -> None:
    """Write a scenario's signed report, or a draft, as one HTML file."""
    from pipserver.exports.report import write_report
    from pipserver.ledger.scenario import named
    from pipserver.trail.signings import reported

    if output.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(
            "Name a file ending in .html. For a PDF, print it from a browser.", param_hint="--output"
        )
    with fitted_database().read() as conn:
        chosen = reported(conn, named(conn, name), at)
        text = write_report(conn, chosen)
    output.write_text(text, "utf-8", newline="\n")
    what = "the signed report" if chosen.signing else "an unsigned draft"
    click.echo(f"Wrote {what} of entry {chosen.scenario.head} to {output}.")
