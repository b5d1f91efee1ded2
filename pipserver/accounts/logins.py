"""Signing in and out, and changing one's own password. These take the database, to hash between transactions."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, delete, func, select

from pipserver.accounts import passwords, second_factor, throttle
from pipserver.accounts.actors import SERVER, Actor
from pipserver.accounts.credentials import Credential, digest, issue, revoke, still_good
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.accounts.users import get_user
from pipserver.db.database import Database
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Conflict, Invalid, Unavailable
from pipserver.notation.names import name_key

HALFWAY_MINUTES = 15  # between the password and the second factor

# A flood of sign-ins must not take all the memory (64 MiB a hash), nor hold the server's threads for long.
_hashing = threading.BoundedSemaphore(2)


def sign_in(db: Database, name: str, password: str, address: str, hours: float) -> str:
    """The browser's new secret: see `after_password`."""
    wrong = Invalid({"password": "The name or the password is wrong."})
    with _proven(db, name, password, address, wrong) as (conn, person):
        return after_password(conn, person, address, hours)


def after_password(conn: Connection, name: str, address: str, hours: float) -> str:
    """The secret of a login, or one that is only halfway if a second factor must still be given or set up."""
    user = get_user(conn, SERVER, name)
    if user.has_second_factor or second_factor.must_have_one(conn, user.role):
        return issue(conn, Credential.HALFWAY, name, issuer=name, hours=HALFWAY_MINUTES / 60, label=address)
    return start_login(conn, name, address, hours)


def give_code(db: Database, name: str, halfway: str, code: str, address: str, hours: float) -> str:
    """The secret of a login, in exchange for the one that is halfway and a code of the second factor."""
    throttle.spend_a_try(db, name, address, throttle.Guess.CODE)
    with db.write() as conn:
        if second_factor.spend_code(conn, name, code):
            throttle.forgive(conn, name, address, throttle.Guess.CODE)
            return finish(conn, name, halfway, address, hours)
        log_event(conn, AccountEvent.WRONG_CODE, "", name, f"from {address}")
    raise Invalid({"code": "This code is wrong, or has been used. Wait for the app's next one."})


def finish(conn: Connection, name: str, halfway: str, address: str, hours: float) -> str:
    """For someone who has just given or set up their second factor."""
    if not revoke(conn, credentials.c.digest == digest(halfway)):
        raise Conflict("This sign-in has ended. Start again with your password.")
    return start_login(conn, name, address, hours)


def start_login(conn: Connection, name: str, address: str, hours: float) -> str:
    mine = (credentials.c.owner == name, credentials.c.kind.in_([Credential.LOGIN, Credential.HALFWAY]))
    conn.execute(delete(credentials).where(*mine, ~still_good()))
    log_event(conn, AccountEvent.SIGNED_IN, name, name, f"from {address}")
    return issue(conn, Credential.LOGIN, name, issuer=name, hours=hours, label=address)


def sign_out(conn: Connection, actor: Actor, secret: str) -> None:
    if revoke(conn, credentials.c.digest == digest(secret)):
        log_event(conn, AccountEvent.SIGNED_OUT, actor.name, actor.name)


def other_logins(conn: Connection, actor: Actor, secret: str, idle_minutes: float) -> Sequence[Any]:
    used = func.coalesce(credentials.c.last_used, credentials.c.created).label("last_used")
    query = select(credentials.c.label.label("address"), credentials.c.created, used)
    return conn.execute(
        query.where(*_others(actor, secret), still_good(), used > now(minutes=-idle_minutes)).order_by(used.desc())
    ).all()


def end_other_logins(conn: Connection, actor: Actor, secret: str) -> None:
    if revoke(conn, *_others(actor, secret)):
        log_event(conn, AccountEvent.LOGINS_ENDED, actor.name, actor.name)


def confirm_password(db: Database, actor: Actor, current_password: str, address: str) -> None:
    """Before a change that would let a borrowed browser or a stolen token keep the account."""
    with _proven(db, actor.name, current_password, address, _not_yours()):
        pass


def change_password(
    db: Database, actor: Actor, current_password: str, password: str, address: str, *, revoke_tokens: bool = True
) -> None:
    """Every login ends, the present one too."""
    with _turn_to_hash():
        hashed = passwords.new_hash(password, actor.name)
    with _proven(db, actor.name, current_password, address, _not_yours()) as (conn, name):
        passwords.store_hash(conn, name, hashed, revoke_tokens=revoke_tokens)
        detail = f"from {address}; API tokens {'revoked' if revoke_tokens else 'kept'}"
        log_event(conn, AccountEvent.PASSWORD_CHANGED, name, name, detail)


def _not_yours() -> Invalid:
    return Invalid({"current_password": "This is not your current password."})


def _others(actor: Actor, secret: str) -> tuple[Any, ...]:
    logins = credentials.c.owner == actor.name, credentials.c.kind == Credential.LOGIN
    return *logins, credentials.c.digest != digest(secret)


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
        for event in (
            [AccountEvent.WRONG_PASSWORD] if tries_left else [AccountEvent.WRONG_PASSWORD, AccountEvent.LOCKED_OUT]
        ):
            log_event(conn, event, "", row.name if row else "", f"from {address}")
    raise wrong
