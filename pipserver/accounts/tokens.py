"""API tokens. A token acts as its owner, with whatever role the owner has at the time."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.accounts.credentials import (
    TOKEN_PREFIX,
    Credential,
    digest,
    issue,
    issued_just_now,
    new_secret,
    revoke,
    still_good,
)
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.accounts.users import get_user
from pipserver.db.tables.accounts import credentials
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound
from pipserver.notation.names import clean_name

A_YEAR = 365
LONGEST_DAYS = 3650  # from the command line


class Token(NamedTuple):
    id: int
    owner: str
    label: str
    created: str
    expires: str
    last_used: str | None


def create_token(
    conn: Connection,
    actor: Actor,
    *,
    days: int,
    label: str = "",
    owner: str | None = None,
    usual_days: int = A_YEAR,
    secret: str = "",
) -> tuple[Token, str]:
    """The token and its secret, which is not stored. A `secret` that has just made a token gives that one again.

    People's own tokens last a year at most, or `usual_days` if the installation has made that longer.
    """
    if owner is not None:
        if actor != OPERATOR:  # not even an admin, who could then put estimates into the trail as someone else
            raise Forbidden("People make their own tokens.")
        user = get_user(conn, actor, owner)
        if not user.active:
            raise Conflict(f"“{user.name}” is deactivated, so a token would not work.")
        owner = user.name
    longest = LONGEST_DAYS if actor == OPERATOR else max(A_YEAR, usual_days)
    if not 1 <= days <= longest:
        raise Invalid({"days": f"Give a whole number of days from 1 to {longest:,}."})
    label = clean_name(label, "label") if label.strip() else ""
    secret = TOKEN_PREFIX + (secret or new_secret())
    is_new = not issued_just_now(conn, secret)
    if is_new:
        issue(
            conn, Credential.TOKEN, owner or actor.name, issuer=actor.name, hours=24 * days, label=label, secret=secret
        )
    [token] = _tokens(conn, credentials.c.digest == digest(secret))
    if is_new:
        log_event(conn, AccountEvent.TOKEN_CREATED, actor.name, token.owner, _described(token))
    return token, secret


def list_tokens(
    conn: Connection, actor: Actor, owner: str | None, *, limit: int | None = None, offset: int = 0
) -> tuple[list[Token], int]:
    """Those in force, newest first, and how many there are. Only admins see other people's."""
    if owner != actor.name:
        actor.must_be_admin()
    which = [] if owner is None else [credentials.c.owner == owner]
    total = conn.execute(
        select(func.count()).where(credentials.c.kind == Credential.TOKEN, still_good(), *which)
    ).scalar_one()
    return _tokens(conn, *which, limit=limit, offset=offset), total


def revoke_token(conn: Connection, actor: Actor, token_id: int) -> None:
    token = next(iter(_tokens(conn, credentials.c.id == token_id)), None)
    if token is None or (token.owner != actor.name and actor.role is not Role.ADMIN):
        raise NotFound("There is no such token in force.")
    revoke(conn, credentials.c.id == token_id)
    log_event(conn, AccountEvent.TOKEN_REVOKED, actor.name, token.owner, _described(token))


def _tokens(conn: Connection, *which: ColumnElement[bool], limit: int | None = None, offset: int = 0) -> list[Token]:
    query = select(*credentials.c[Token._fields]).where(credentials.c.kind == Credential.TOKEN, still_good(), *which)
    return [Token(*row) for row in conn.execute(query.order_by(credentials.c.id.desc()).limit(limit).offset(offset))]


def _described(token: Token) -> str:
    return f"number {token.id}" + (f", “{token.label}”" if token.label else "")
