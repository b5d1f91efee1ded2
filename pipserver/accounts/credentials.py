"""Secrets that stand for a person: logins, API tokens and one-time links.

Each is 256 random bits, so a plain SHA-256 of it is safe to store and quick to look up.
"""

import hashlib
import secrets
from contextlib import suppress
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, update

from pipserver.accounts.actors import Actor, Role
from pipserver.db.database import Database
from pipserver.db.raw import RawStatement
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Conflict, Unavailable

NOTE_USE_EVERY = 2  # minutes; in between, a request writes nothing
TOKEN_PREFIX = "pip_"  # lets secret scanners know a token, and keeps it from starting with a dash
_SHOWN_FOR = 15  # minutes


class Credential(StrEnum):
    LOGIN = "login"
    HALFWAY = "halfway"  # the password was right, and the second factor is still to come
    TOKEN = "token"
    LINK = "link"
    SETUP = "setup"  # the link that creates the first admin


_HOLDER = RawStatement(
    select(users.c.name, users.c.role, credentials.c.id, credentials.c.created, credentials.c.last_used)
    .join_from(credentials, users)
    .where(credentials.c.digest == bindparam("digest"), credentials.c.kind == bindparam("kind"))
    .where(credentials.c.revoked.is_(None), credentials.c.expires > bindparam("now"), users.c.active)
)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def issue(
    conn: Connection,
    kind: Credential,
    owner: str | None,
    *,
    issuer: str,
    hours: float,
    label: str = "",
    secret: str = "",
) -> str:
    """Stores a credential, and gives its secret. That is a new one unless the caller has chosen it."""
    secret = secret or (TOKEN_PREFIX if kind is Credential.TOKEN else "") + new_secret()
    row = {"digest": digest(secret), "kind": kind, "owner": owner, "label": label, "issuer": issuer}
    conn.execute(insert(credentials), {**row, "created": now(), "expires": now(hours=hours)})
    return secret


def issued_just_now(conn: Connection, secret: str) -> bool:
    """Whether a request is the repeat of one that issued this secret, as when its page is reloaded."""
    fresh = still_good() & (credentials.c.created > now(minutes=-_SHOWN_FOR))
    found = conn.scalar(select(fresh).where(credentials.c.digest == digest(secret)))
    if found is not None and not found:
        raise Conflict("This form was already sent, and what it made is not shown again. Nothing has changed.")
    return bool(found)


def holder(db: Database, kind: Credential, secret: str, idle_minutes: float | None = None) -> Actor | None:
    """Whom the secret stands for, if it is still good. Every request pays for this."""
    with db.read() as conn:
        found = _HOLDER.rows(conn, {"digest": digest(secret), "kind": kind.value, "now": now()})
    if not found:
        return None
    name, role, credential_id, created, last_used = found[0]
    if last_used is None or last_used < now(minutes=-NOTE_USE_EVERY):
        if idle_minutes and (last_used or created) < now(minutes=-idle_minutes):
            return None
        # A full disk or a busy writer must not stop people from reading.
        with suppress(Unavailable), db.write(patience=0.05) as conn:
            conn.execute(update(credentials).where(credentials.c.id == credential_id).values(last_used=now()))
    return Actor(name, Role(role))


def owner_of(conn: Connection, secret: str) -> str | None:
    """Whom the secret stands for, or once did."""
    return conn.scalar(select(credentials.c.owner).where(credentials.c.digest == digest(secret)))


def still_good() -> ColumnElement[bool]:
    return credentials.c.revoked.is_(None) & (credentials.c.expires > now())


def revoke(conn: Connection, *which: ColumnElement[bool]) -> int:
    """How many were still good."""
    return conn.execute(update(credentials).where(still_good(), *which).values(revoked=now())).rowcount
