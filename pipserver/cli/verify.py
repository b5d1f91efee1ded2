"""Checking the record from the command line."""

import json

import click

from pipserver.cli import database_as_it_is


@click.command("verify")
@click.argument("name", metavar="[SCENARIO]", required=False)
@click.option("--head", "hashes", metavar="HASH", multiple=True, help="A hash kept outside, as on a signed report.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
def verify(name: str | None, hashes: tuple[str, ...], as_json: bool) -> None:
    """Check every trail against the stored rows.

    It checks the hash chains, checks the rows against them, and works the posteriors out again. It names the first
    thing that differs in each scenario, and then exits with status 1.
    """
    from pipserver.ledger.verification import verifying
    from pipserver.ops.backups import in_present_format

    with in_present_format(database_as_it_is()) as conn:
        verdict = verifying.verify(conn, None if name is None else verifying.id_to_verify(conn, name), hashes)
    if as_json:
        lists = {key: [one._asdict() for one in getattr(verdict, key)] for key in ("findings", "anchors")}
        click.echo(json.dumps({"sound": verdict.sound} | verdict._asdict() | lists, indent=2))
    else:
        click.echo("\n".join(map(str, [*verdict.findings, *verdict.anchors, verdict.summary])))
    if not verdict.sound:
        raise click.ClickException(f"The record is not sound. {verdict.findings[0]}")
