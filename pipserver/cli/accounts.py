"""`pipserver user` and `pipserver token`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from pipserver.accounts.actors import OPERATOR, Role
from pipserver.cli import database, fitted_database, settings

if TYPE_CHECKING:
    from pipserver.accounts.links import Link

_ROLES = click.Choice([role.value for role in Role])
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def user() -> None:
    """Add people, and change what they may do."""


@user.command()
@click.argument("name")
@click.option("--role", type=_ROLES, help="By default, someone new is an analyst.")
@click.option("--mail", "address", default="", help="Their mail address. The link is mailed there too.")
def add(name: str, role: str | None, address: str) -> None:
    """Print a one-time link with which NAME sets a password.

    An imported analyst of that name gains the login.
    """
    from pipserver.accounts.links import invite
    from pipserver.notifications.mail import mail_link

    with database().write() as conn:
        link = invite(conn, OPERATOR, name, Role(role) if role else None)
        mailed_to = mail_link(conn, OPERATOR, settings(), link, address)
    _print_link(link, mailed_to)


@user.command()
@click.argument("name")
def reset(name: str) -> None:
    """Print a one-time link to replace a forgotten password."""
    from pipserver.accounts.links import reset_link
    from pipserver.notifications.mail import mail_link

    with database().write() as conn:
        link = reset_link(conn, OPERATOR, name)
        mailed_to = mail_link(conn, OPERATOR, settings(), link)
    _print_link(link, mailed_to)


@user.command("mail")
@click.argument("name")
@click.argument("address")
def set_mail_address(name: str, address: str) -> None:
    """Set NAME's mail address. An empty ADDRESS removes it."""
    from pipserver.accounts.users import get_user
    from pipserver.notifications.mailboxes import set_mailbox

    with database().write() as conn:
        mailbox = set_mailbox(conn, OPERATOR, get_user(conn, OPERATOR, name).name, address)
    click.echo(f"{name}'s mail goes {f'to {mailbox.address}' if mailbox.address else 'nowhere'}.", err=True)


@user.command()
@click.argument("name")
@click.argument("new_name")
@click.option("--reason", default="", help="For the trail of each of their scenarios.")
def rename(name: str, new_name: str, reason: str) -> None:
    """Give NAME another name. Their estimates, scenarios and tokens follow."""
    from pipserver.people.renaming import rename_person

    click.echo("\n".join(rename_person(fitted_database(), OPERATOR, name, new_name, reason).sentences), err=True)


@user.command()
@click.argument("name")
@click.argument("into")
@click.option("--reason", default="", help="For the trail of each of their scenarios. It is needed.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and store nothing.")
def merge(name: str, into: str, reason: str, dry_run: bool) -> None:
    """Make NAME and INTO one person, called INTO. It cannot be undone."""
    from pipserver.people.renaming import merge_people, plan_merge

    if dry_run:
        with database().read() as conn:
            plan = plan_merge(conn, OPERATOR, name, into)
    else:
        plan = merge_people(fitted_database(), OPERATOR, name, into, reason)
    click.echo("\n".join([*plan.sentences, *["This was a dry run: nothing is stored."] * dry_run]), err=True)


@user.command("role")
@click.argument("name")
@click.argument("role", type=_ROLES)
def change_role(name: str, role: str) -> None:
    """Give NAME another role."""
    from pipserver.accounts.users import set_role

    with database().write() as conn:
        set_role(conn, OPERATOR, name, Role(role))
    click.echo(f"{name} now has the role of {role}.", err=True)
    _warn_if_unsupervised(name)


@user.command()
@click.argument("name")
def deactivate(name: str) -> None:
    """End NAME's logins and tokens. Their estimates stay."""
    _set_active(name, False)


@user.command()
@click.argument("name")
def reactivate(name: str) -> None:
    """Let NAME sign in again."""
    _set_active(name, True)


@user.command("remove-second-factor")
@click.argument("name")
def remove_second_factor(name: str) -> None:
    """Remove the second factor that NAME has lost, and sign them out."""
    from pipserver.accounts.second_factor import remove_lost
    from pipserver.accounts.users import get_user

    with database().write() as conn:
        remove_lost(conn, OPERATOR, get_user(conn, OPERATOR, name).name)
    click.echo(f"{name} has no second factor now.", err=True)


@user.command("require-second-factor")
@click.argument("of", type=click.Choice(["nobody", "admins", "supervisors", "everyone"]))
def require_second_factor(of: str) -> None:
    """Choose who must have a second factor. Supervisors include admins."""
    from pipserver.accounts.second_factor import Required, require

    with database().write() as conn:
        require(conn, OPERATOR, Required(of))
    click.echo(f"A second factor is now required of {of}.", err=True)


@user.command("list")
@_as_json
def list_people(as_json: bool) -> None:
    """List everyone."""
    from pipserver.accounts.users import list_users

    with database().read() as conn:
        _print(list_users(conn, OPERATOR)[0], ["name", "role", "status"], as_json)


@user.command()
@click.argument("name", required=False)
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True, help="How many to print.")
@_as_json
def events(name: str | None, limit: int, as_json: bool) -> None:
    """Print the log of account events, newest first."""
    from pipserver.accounts.events import list_events
    from pipserver.accounts.users import get_user

    with database().read() as conn:
        entries, _ = list_events(conn, OPERATOR, name and get_user(conn, OPERATOR, name).name, limit=limit)
    _print(entries, ["time", "subject", "event", "detail", "actor"], as_json)


@click.group()
def token() -> None:
    """Make and revoke API tokens."""


@token.command()
@click.argument("name")
@click.option("--label", default="", help="What it is for.")
@click.option("--days", type=int, help="How long it lasts. The default is the setting token_days.")
def create(name: str, label: str, days: int | None) -> None:
    """Print a new token that acts as NAME."""
    from pipserver.accounts.tokens import create_token

    with database().write() as conn:
        days = settings().token_days if days is None else days
        _, secret = create_token(conn, OPERATOR, owner=name, label=label, days=days)
    click.echo(secret)


@token.command("list")
@click.argument("name", required=False)
@_as_json
def list_in_force(name: str | None, as_json: bool) -> None:
    """List the tokens in force: NAME's, or everyone's."""
    from pipserver.accounts.tokens import Token, list_tokens
    from pipserver.accounts.users import get_user

    with database().read() as conn:
        _print(list_tokens(conn, OPERATOR, name and get_user(conn, OPERATOR, name).name)[0], Token._fields, as_json)


@token.command()
@click.argument("token_id", metavar="ID", type=click.IntRange(1, 2**31 - 1))
def revoke(token_id: int) -> None:
    """Revoke the token that `token list` shows with this ID."""
    from pipserver.accounts.tokens import revoke_token

    with database().write() as conn:
        revoke_token(conn, OPERATOR, token_id)
    click.echo("The token is revoked.", err=True)


def _set_active(name: str, active: bool) -> None:
    from pipserver.accounts.users import set_active

    with database().write() as conn:
        set_active(conn, OPERATOR, name, active)
    click.echo(f"{name} is {'active' if active else 'deactivated'}.", err=True)
    _warn_if_unsupervised(name)


def _warn_if_unsupervised(name: str) -> None:
    from pipserver.accounts.users import get_user
    from pipserver.queue.staff import unsupervised

    with database().read() as conn:
        for _, scenario in unsupervised(conn, get_user(conn, OPERATOR, name).name):
            click.echo(f"“{scenario}” now has no working supervisor. Name one on its Members page.", err=True)


def _print_link(link: "Link", mailed_to: str) -> None:
    if mailed_to:
        click.echo(f"The server will mail a link to {mailed_to}.", err=True)
    click.echo(f"Send this to {link.name} privately. It works once, within {link.hours} hours:", err=True)
    click.echo(settings().address + link.path)


def _print(records: Sequence[Any], columns: Sequence[str], as_json: bool) -> None:
    from pipserver.notation import display

    rows = [[getattr(record, column) for column in columns] for record in records]
    if as_json:
        click.echo(json.dumps([dict(zip(columns, row, strict=True)) for row in rows], indent=2))
    else:
        click.echo(display.columns([columns, *([str(value or "-") for value in row] for row in rows)], len(columns)))
