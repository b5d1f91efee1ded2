"""Backing up, restoring, and moving to another database."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipserver.cli import database, database_as_it_is, settings

if TYPE_CHECKING:
    from pipserver.ledger.verification.verifying import Verdict

_no_verify = click.option("--no-verify", is_flag=True, help="Take the records even if their trails do not verify.")


@click.command()
@click.argument("file", default=".", type=click.Path(path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, overwrite: bool) -> None:
    """Copy the whole database into one file, even while serving.

    If FILE is a folder or is left out, the file is named by the time. Its path is printed.
    """
    from pipserver.ops.backups import back_up

    click.echo(back_up(database_as_it_is(), file, overwrite=overwrite))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Restore over a database that is in use, after backing it up.")
@_no_verify
def restore(file: Path, replace: bool, no_verify: bool) -> None:
    """Fill an empty database from a backup.

    A backup of either kind of database restores into either kind. Stop the server first.
    """
    from pipserver.db.database import SQLite
    from pipserver.ops import backups

    db = database()
    folder = db.path.parent if isinstance(db, SQLite) else Path(settings().data_dir).expanduser()
    verdict, kept = backups.restore(db, file, keep_in=folder if replace else None, check=not no_verify)
    click.echo(f"Restored {file} into {db}\n{_checked(verdict)}")
    if kept:
        click.echo(f"What it held before is in {kept}")


@click.command()
@click.argument("url")
@_no_verify
def move(url: str, no_verify: bool) -> None:
    """Move everything to another database, such as PostgreSQL.

    URL names an empty database, as in postgresql://USER@HOST/NAME. Stop the server first.
    """
    from contextlib import closing

    from pipserver.db.migrating import open_database
    from pipserver.ops import backups

    source = database_as_it_is()
    with closing(open_database(url)) as target:
        verdict = backups.move(source, target, check=not no_verify)
    click.echo(f"Copied everything from {source} to {target}\n{_checked(verdict)}")
    click.echo("Now set database_url to the new database, and start the server.")
    click.echo("The old one is unchanged. Whatever a running server still saves there is not copied.")


def _checked(verdict: "Verdict | None") -> str:
    return verdict.summary if verdict else "The trails were not verified."
