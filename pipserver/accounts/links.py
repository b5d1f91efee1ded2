"""Links that work once: to create the first admin, to accept an invitation, and to replace a forgotten password."""

from typing import NamedTuple

from sqlalchemy import Connection, exists, select, update

from pipserver.accounts import passwords, throttle
from pipserver.accounts.actors import SERVER, Actor, Role
from pipserver.accounts.credentials import Credential, digest, issue, issued_just_now, revoke, still_good
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.accounts.people import add_people, clean_person, new_name
from pipserver.accounts.users import HAS_LOGIN, User, find_user, get_user, set_role
from pipserver.db.database import Database
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.notation.names import without_invisibles

PATH = "/welcome/"
INVITATION_HOURS = 72
RESET_HOURS = 4
SETUP_HOURS = 24
_SPENT = "This link has been used, has expired or was replaced. Ask whoever sent it for a new one."


class Link(NamedTuple):
    name: str
    path: str
    hours: int
    role: str


def first_admin_link(db: Database) -> str | None:
    """A new link's path, for as long as no admin can sign in."""
    with db.write() as conn:
        return (
            None
            if _has_admin(conn)
            else PATH + issue(conn, Credential.SETUP, None, issuer=SERVER.name, hours=SETUP_HOURS)
        )


def invite(conn: Connection, actor: Actor, name: str, role: Role | None = None, *, secret: str = "") -> Link:
    """Someone new is an analyst unless `role` says otherwise. Someone known keeps their role, or gains a higher one.

    A `secret` that has just made a link gives that link again.
    """
    actor.must_be_supervisor()
    if actor.role is not Role.ADMIN and role not in (None, Role.ANALYST):
        raise Forbidden("A supervisor can invite analysts only.")
    user = find_user(conn, clean_person(name)) or find_user(conn, without_invisibles(name))
    if user and issued_just_now(conn, secret):
        return Link(user.name, PATH + secret, INVITATION_HOURS, user.role)
    if user is None:
        name = new_name(conn, name)
        add_people(conn, [name], role or Role.ANALYST)
    else:
        name = user.name
        _must_be_invitable(conn, actor, user, role)
        if role and actor.role is Role.ADMIN:
            set_role(conn, actor, user.id, role)
    invited = get_user(conn, SERVER, name)
    log_event(conn, AccountEvent.INVITED, actor.name, name, f"as {invited.role}")
    return _link(conn, actor, invited, INVITATION_HOURS, secret)


def awaited_by(conn: Connection, actor: Actor) -> list[str]:
    """The analysts whom only this person has invited, and who have not come yet."""
    theirs = credentials.c.owner == users.c.name, credentials.c.kind == Credential.LINK
    by_actor = credentials.c.issuer == actor.name
    query = select(users.c.name).where(users.c.role == Role.ANALYST, users.c.active, ~HAS_LOGIN)
    query = query.where(exists().where(*theirs, by_actor), ~exists().where(*theirs, ~by_actor))
    return list(conn.scalars(query.order_by(users.c.key)))


def reset_link(conn: Connection, actor: Actor, who: int | str, *, secret: str = "") -> Link:
    """The old password works until the link is used."""
    user = get_user(conn, actor, who)
    if not user.active:
        raise Conflict(f"“{user.name}” is deactivated. Reactivate the account first.")
    hours = RESET_HOURS if user.has_login else INVITATION_HOURS
    if issued_just_now(conn, secret):
        return Link(user.name, PATH + secret, hours, user.role)
    log_event(conn, AccountEvent.LINK_MADE, actor.name, user.name)
    return _link(conn, actor, user, hours, secret)


def link_owner(conn: Connection, secret: str) -> str | None:
    """Nobody, for the link that creates the first admin. Looking does not spend it: mail scanners open links too."""
    links = credentials.c.kind.in_([Credential.LINK, Credential.SETUP])
    row = conn.execute(
        select(credentials.c.owner).where(credentials.c.digest == digest(secret), links, still_good())
    ).first()
    if row is None or (row.owner is None and _has_admin(conn)):
        raise NotFound(_SPENT)
    return row.owner


def spend(conn: Connection, secret: str) -> str | None:
    """Uses a link up, and says whose it was."""
    owner = link_owner(conn, secret)
    # Of two people who get here at once, only one finds anything left to revoke.
    if not revoke(conn, credentials.c.digest == digest(secret) if owner else credentials.c.kind == Credential.SETUP):
        raise NotFound(_SPENT)
    return owner


def redeem(db: Database, secret: str, password: str, *, name: str = "", revoke_tokens: bool = True) -> str:
    """Sets the password, and says whose. `name` counts only for the first admin."""
    with db.read() as conn:
        owner = link_owner(conn, secret)
    hashed = passwords.new_hash(password, owner or clean_person(name))
    with db.write() as conn:
        name = spend(conn, secret) or _make_first_admin(conn, clean_person(name))
        revoke_tokens = revoke_tokens and get_user(conn, SERVER, name).has_login  # a first password replaces none
        passwords.store_hash(conn, name, hashed, revoke_tokens=revoke_tokens)
        throttle.forgive(conn, name)
        event = AccountEvent.PASSWORD_SET if owner else AccountEvent.FIRST_ADMIN
        log_event(conn, event, name, name, "API tokens revoked" if revoke_tokens else "")
    return name


def _must_be_invitable(conn: Connection, actor: Actor, user: User, role: Role | None) -> None:
    # Whoever holds the link becomes that person, with their estimates and their scenarios.
    if actor.role is not Role.ADMIN and user.name not in awaited_by(conn, actor):
        raise Invalid({"name": f"“{user.name}” is already known here. Only an admin can give them a link."})
    if user.has_login or not user.active:
        advice = "Reset their password" if user.active else "Reactivate it"
        raise Invalid({"name": f"“{user.name}” already has an account. {advice} instead."})
    lowest_first = list(Role)
    if role and lowest_first.index(role) < lowest_first.index(Role(user.role)):
        raise Invalid({"role": f"“{user.name}” has the role of {user.role}. An invitation takes no rights away."})


def _link(conn: Connection, actor: Actor, user: User, hours: int, secret: str) -> Link:
    revoke(conn, credentials.c.owner == user.name, credentials.c.kind == Credential.LINK)
    secret = issue(conn, Credential.LINK, user.name, issuer=actor.name, hours=hours, secret=secret)
    return Link(user.name, PATH + secret, hours, user.role)


def _has_admin(conn: Connection) -> bool:
    return bool(conn.scalar(select(exists().where(users.c.role == Role.ADMIN, users.c.active, HAS_LOGIN))))


def _make_first_admin(conn: Connection, name: str) -> str:
    user = find_user(conn, name)
    if user is None:
        name = new_name(conn, name)
        add_people(conn, [name], Role.ADMIN)
        return name
    if user.has_login or not user.active:
        raise Invalid({"name": f"“{user.name}” already has an account. Choose another name."})
    conn.execute(update(users).where(users.c.id == user.id).values(role=Role.ADMIN))
    return user.name
