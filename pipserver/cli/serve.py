"""Running the server."""

from typing import TYPE_CHECKING

import click

from pipserver.cli import database, settings

if TYPE_CHECKING:
    from pipserver.config import Settings


@click.command()
@click.option("--host", metavar="ADDRESS", help="Listen here. Only this machine can reach the default, 127.0.0.1.")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="8000 by default; 0 takes any free port.")
@click.option("--workers", metavar="N", type=click.IntRange(1, 256), help="Server processes; 1 by default.")
@click.option("--demo", is_flag=True, help="Serve examples with ready logins, from a database that is thrown away.")
def serve(demo: bool, **options: str | int | None) -> None:
    """Serve the pages and the API."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from pipserver.config import sqlite_url
    from pipserver.ops import children, server

    chosen = settings().but(**{name: value for name, value in options.items() if value is not None})
    address = server.free_address(chosen.host, chosen.port)
    chosen = chosen.but(port=address[1])
    with TemporaryDirectory(prefix="pipserver-", ignore_cleanup_errors=True) as scratch:
        if demo:
            thrown_away = sqlite_url(Path(scratch, "demo.sqlite"))
            chosen = chosen.but(data_dir=scratch, database_url=thrown_away, secret_key=None, password_sign_in=True)
        about = children.in_passing(_demo if demo else _installation, chosen, Path(scratch))
        greeting = "\n".join([f"pipserver is serving at {chosen.address}", *about, "", "Press Ctrl-C to stop."])
        server.run("pipserver.app:create_app", chosen, address, Path(scratch), lambda: click.echo(greeting))


def _installation(chosen: "Settings") -> list[str]:
    from contextlib import closing

    from pipserver.accounts.links import first_admin_link
    from pipserver.db.migrating import open_database

    with closing(open_database(chosen.database_url)) as db:
        lines = [f"Its data are in {db}"]
        if chosen.password_sign_in and (link := first_admin_link(db)):
            lines += ["", "There is no admin yet. Open this one-time link to create one:", f"  {chosen.address}{link}"]
    return lines


def _demo(chosen: "Settings") -> list[str]:
    import secrets
    from contextlib import closing

    from pipserver.accounts.passwords import store_password
    from pipserver.db.migrating import open_database
    from pipserver.ops.demo import fill

    password = "-".join(secrets.token_hex(2) for _ in range(4))
    with closing(open_database(chosen.database_url)) as db:
        people = fill(db)
        with db.write() as tx:
            for name, _ in people:
                store_password(tx, name, password)
    width = max(len(name) for name, _ in people)
    return [
        "This is a demo. Whatever you enter is thrown away when it stops.",
        "",
        f"  {'Name':{width}}  {'Role':10}  Password",
        *(f"  {name:{width}}  {role:10}  {password}" for name, role in people),
    ]


@click.command()
@click.option("--watch", is_flag=True, help="Keep running, and refit after every change, as `serve` does.")
def refit(watch: bool) -> None:
    """Fit the analysts' error to all estimates now."""
    from pipserver.fitting import refitting
    from pipserver.ops.background import run_forever

    if watch:
        run_forever(settings())
    else:
        fitted = refitting.refit(database(), settings().assumed_sigma_l2)
        click.echo("Fitted." if fitted else "Nothing has changed since the last fit.")
