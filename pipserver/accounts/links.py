"""Links that work once: to create the first admin, to accept an invitation, and to replace a forgotten password."""

from typing import NamedTuple

from sqlalchemy import Connection, exists, select, update

from pipserver.accounts import passwords, throttle
from pipserver.accounts.actors import SERVER, Actor, Role
from pipserver.accounts.credentials import Kind, digest, in_force, issue, revoke
from pipserver.accounts.events import Event, record
from pipserver.accounts.people import add_people, clean_person
from pipserver.accounts.users import find_user, get_user, set_role
from pipserver.db.database import Database
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound

PATH = "/welcome/"
INVITATION_HOURS = 72
RESET_HOURS = 4
SETUP_HOURS = 24
_SPENT = "This link has been used, has expired or was replaced. Ask an admin for a new one."


class Link(NamedTuple):
    name: str
    path: str
    hours: int


def first_admin_link(db: Database) -> str | None:
    """A new link's path, for as long as no admin can sign in."""
    with db.write() as conn:
        return None if _has_admin(conn) else PATH + issue(conn, Kind.SETUP, None, issuer=SERVER.name, hours=SETUP_HOURS)


def invite(conn: Connection, actor: Actor, name: str, role: Role | None = None) -> Link:
    """Someone new is an analyst unless `role` says otherwise. Someone known from imports gains the login."""
    actor.must_be_supervisor()
    if actor.role is not Role.ADMIN and role not in (None, Role.ANALYST):
        raise Forbidden("A supervisor can invite analysts only.")
    name = clean_person(name)
    user = find_user(conn, name)
    if user is None:
        add_people(conn, [name], role or Role.ANALYST)
    elif actor.role is not Role.ADMIN:
        # Whoever holds the link becomes that person, with their estimates and their scenarios.
        raise Invalid({"name": f"“{user.name}” is already known here. Only an admin can give them a link."})
    elif user.has_password or not user.active:
        advice = "Reset their password" if user.active else "Reactivate it"
        raise Invalid({"name": f"“{user.name}” already has an account. {advice} instead."})
    elif role:
        set_role(conn, actor, user.id, role)
    name = user.name if user else name
    record(conn, Event.INVITED, actor.name, name, f"as {role or (user.role if user else Role.ANALYST)}")
    return _link(conn, actor, name, INVITATION_HOURS)


def reset_link(conn: Connection, actor: Actor, who: int | str) -> Link:
    """The old password works until the link is used."""
    user = get_user(conn, actor, who)
    if not user.active:
        raise Conflict(f"“{user.name}” is deactivated. Reactivate the account first.")
    record(conn, Event.LINK_MADE, actor.name, user.name)
    return _link(conn, actor, user.name, RESET_HOURS if user.has_password else INVITATION_HOURS)


def link_owner(conn: Connection, secret: str) -> str | None:
    """Nobody, for the link that creates the first admin. Looking does not spend it: mail scanners open links too."""
    links = credentials.c.kind.in_([Kind.LINK, Kind.SETUP])
    row = conn.execute(
        select(credentials.c.owner).where(credentials.c.digest == digest(secret), links, in_force())
    ).first()
    if row is None or (row.owner is None and _has_admin(conn)):
        raise NotFound(_SPENT)
    return row.owner


def redeem(db: Database, secret: str, password: str, *, name: str = "", revoke_tokens: bool = False) -> str:
    """Sets the password, and says whose. `name` counts only for the first admin."""
    with db.read() as conn:
        owner = link_owner(conn, secret)
    name = owner or clean_person(name)
    hashed = passwords.new_hash(password, name)
    with db.write() as conn:
        # Of two people who get here at once, only one finds anything left to revoke.
        if not revoke(conn, credentials.c.digest == digest(secret) if owner else credentials.c.kind == Kind.SETUP):
            raise NotFound(_SPENT)
        name = owner or _make_first_admin(conn, name)
        passwords.store_hash(conn, name, hashed, revoke_tokens=revoke_tokens)
        throttle.forgive(conn, name)
        record(
            conn, Event.PASSWORD_SET if owner else Event.FIRST_ADMIN, name, name, "API tokens revoked" * revoke_tokens
        )
    return name


def _link(conn: Connection, actor: Actor, name: str, hours: int) -> Link:
    revoke(conn, credentials.c.owner == name, credentials.c.kind == Kind.LINK)
    return Link(name, PATH + issue(conn, Kind.LINK, name, issuer=actor.name, hours=hours), hours)


def _has_admin(conn: Connection) -> bool:
    able = exists().where(users.c.role == Role.ADMIN, users.c.active, users.c.password_hash.is_not(None))
    return bool(conn.scalar(select(able)))


def _make_first_admin(conn: Connection, name: str) -> str:
    user = find_user(conn, name)
    if user is None:
        add_people(conn, [name], Role.ADMIN)
        return name
    if user.has_password or not user.active:
        raise Invalid({"name": f"“{user.name}” already has an account. Choose another name."})
    conn.execute(update(users).where(users.c.id == user.id).values(role=Role.ADMIN))
    return user.name
