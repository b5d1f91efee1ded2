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
from pipserver.db.prepared import Prepared
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Unavailable

NOTE_USE_EVERY = 2  # minutes; in between, a request writes nothing


class Kind(StrEnum):
    LOGIN = "login"
    TOKEN = "token"
    LINK = "link"
    SETUP = "setup"


_HOLDER = Prepared(
    select(users.c.name, users.c.role, credentials.c.id, credentials.c.created, credentials.c.last_used)
    .join_from(credentials, users)
    .where(credentials.c.digest == bindparam("digest"), credentials.c.kind == bindparam("kind"))
    .where(credentials.c.revoked.is_(None), credentials.c.expires > bindparam("now"), users.c.active)
)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(conn: Connection, kind: Kind, owner: str | None, *, issuer: str, hours: float, label: str = "") -> str:
    # The prefix lets secret scanners know a token, and keeps it from starting with a dash.
    secret = ("pip_" if kind is Kind.TOKEN else "") + secrets.token_urlsafe(32)
    row = {"digest": digest(secret), "kind": kind, "owner": owner, "label": label, "issuer": issuer}
    conn.execute(insert(credentials), {**row, "created": now(), "expires": now(hours=hours)})
    return secret


def holder(db: Database, kind: Kind, secret: str, idle_minutes: float | None = None) -> Actor | None:
    """Whom the secret stands for, if it is still good. Every request pays for this."""
    with db.read() as conn:
        found = _HOLDER.rows(conn, {"digest": digest(secret), "kind": kind.value, "now": now()})
    if not found:
        return None
    [(name, role, number, created, last_used)] = found
    if last_used is None or last_used < now(minutes=-NOTE_USE_EVERY):
        if idle_minutes and (last_used or created) < now(minutes=-idle_minutes):
            return None
        # A full disk or a busy writer must not stop people from reading.
        with suppress(Unavailable), db.write(patience=0.05) as conn:
            conn.execute(update(credentials).where(credentials.c.id == number).values(last_used=now()))
    return Actor(name, Role(role))


def in_force() -> ColumnElement[bool]:
    return credentials.c.revoked.is_(None) & (credentials.c.expires > now())


def revoke(conn: Connection, *which: ColumnElement[bool]) -> int:
    """How many were still in force."""
    return conn.execute(update(credentials).where(in_force(), *which).values(revoked=now())).rowcount
