"""Signing in and out, and changing one's own password. These take the database, to hash between transactions."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, delete, func, select

from pipserver.accounts import passwords, throttle
from pipserver.accounts.actors import Actor
from pipserver.accounts.credentials import Kind, digest, in_force, issue, revoke
from pipserver.accounts.events import Event, record
from pipserver.db.database import Database
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Invalid, Unavailable
from pipserver.notation.names import name_key

# A flood of sign-ins must not take all the memory (64 MiB a hash), nor hold the server's threads for long.
_hashing = threading.BoundedSemaphore(2)


def sign_in(db: Database, name: str, password: str, address: str, hours: float) -> str:
    """The secret of a new login."""
    wrong = Invalid({"password": "The name or the password is wrong."})
    with _proven(db, name, password, address, wrong) as (conn, person):
        return start_login(conn, person, address, hours)


def start_login(conn: Connection, name: str, address: str, hours: float) -> str:
    mine = (credentials.c.owner == name, credentials.c.kind == Kind.LOGIN)
    conn.execute(delete(credentials).where(*mine, ~in_force()))
    record(conn, Event.SIGNED_IN, name, name, f"from {address}")
    return issue(conn, Kind.LOGIN, name, issuer=name, hours=hours, label=address)


def sign_out(conn: Connection, actor: Actor, secret: str) -> None:
    revoke(conn, credentials.c.digest == digest(secret))
    record(conn, Event.SIGNED_OUT, actor.name, actor.name)


def other_logins(conn: Connection, actor: Actor, secret: str, idle_minutes: float) -> Sequence[Any]:
    used = func.coalesce(credentials.c.last_used, credentials.c.created).label("last_used")
    query = select(credentials.c.label.label("address"), credentials.c.created, used)
    return conn.execute(
        query.where(*_others(actor, secret), in_force(), used > now(minutes=-idle_minutes)).order_by(used.desc())
    ).all()


def end_other_logins(conn: Connection, actor: Actor, secret: str) -> None:
    if revoke(conn, *_others(actor, secret)):
        record(conn, Event.LOGINS_ENDED, actor.name, actor.name)


def change_password(
    db: Database, actor: Actor, current_password: str, password: str, address: str, *, revoke_tokens: bool = False
) -> None:
    """Every login ends, the present one too."""
    with _turn_to_hash():
        hashed = passwords.new_hash(password, actor.name)
    wrong = Invalid({"current_password": "This is not your current password."})
    with _proven(db, actor.name, current_password, address, wrong) as (conn, name):
        passwords.store_hash(conn, name, hashed, revoke_tokens=revoke_tokens)
        record(conn, Event.PASSWORD_CHANGED, name, name, f"from {address}" + "; API tokens revoked" * revoke_tokens)


def _others(actor: Actor, secret: str) -> tuple[Any, ...]:
    return credentials.c.owner == actor.name, credentials.c.kind == Kind.LOGIN, credentials.c.digest != digest(secret)


@contextmanager
def _turn_to_hash() -> Iterator[None]:
    if not _hashing.acquire(timeout=5):
        raise Unavailable("Many people are signing in just now. Try again in a moment.")
    try:
        yield
    finally:
        _hashing.release()


@contextmanager
def _proven(db: Database, name: str, password: str, address: str, wrong: Invalid) -> Iterator[tuple[Connection, str]]:
    """A write transaction and the stored name, if the password is right."""
    account = select(users.c.name, users.c.password_hash, users.c.active).where(users.c.key == name_key(name))
    with _turn_to_hash():
        tries_left = throttle.spend_a_try(db, name, address)
        with db.read() as conn:
            row = conn.execute(account).first()
        right = passwords.matches(row.password_hash if row else None, password)
    with db.write() as conn:
        # The password may have changed, or the account been closed, while the hash was being checked.
        if right and row and row.active and row == conn.execute(account.with_for_update(key_share=True)).first():
            throttle.forgive(conn, name, address)
            yield conn, row.name
            return
        for event in [Event.WRONG_PASSWORD] if tries_left else [Event.WRONG_PASSWORD, Event.LOCKED_OUT]:
            record(conn, event, "", row.name if row else "", f"from {address}")
    raise wrong
