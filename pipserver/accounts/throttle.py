"""Limits the guessing of passwords and codes. The count is in a table, so it holds across workers and servers."""

import ipaddress
from contextlib import suppress
from enum import StrEnum

from sqlalchemy import Connection, delete, func, insert, select

from pipserver.accounts.credentials import digest
from pipserver.db.database import Database
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import password_attempts as attempts
from pipserver.errors import Refusal
from pipserver.notation.names import name_key

MINUTES = 15
# The first is far below the second, so that one stranger cannot lock a person out everywhere.
PER_NAME_AND_ADDRESS = 5
PER_NAME = 25
PER_ADDRESS = 100


class Guess(StrEnum):
    """Each is counted apart, so that knowing the password buys no more tries at the code."""

    PASSWORD = "Too many wrong passwords. Wait {} minutes, or ask an admin for a link to set a new one."
    CODE = "Too many wrong codes. Wait {} minutes."


class Throttled(Refusal):
    status = 429


def spend_a_try(db: Database, name: str, address: str, guess: Guess = Guess.PASSWORD) -> int:
    """How many tries are left. It counts before the guess is checked, so guesses sent at once gain nothing."""
    target = _target(name, guess)
    with db.read() as conn:
        if _tries_left(conn, target, address) <= 0:
            raise Throttled(guess.format(MINUTES))
    with db.write() as conn:
        conn.execute(delete(attempts).where(attempts.c.time < now(minutes=-MINUTES)))
        conn.execute(insert(attempts).values(name_digest=target, address=network_of(address), time=now()))
    with db.read() as conn:
        if (left := _tries_left(conn, target, address)) < 0:
            raise Throttled(guess.format(MINUTES))
    return left


def forgive(conn: Connection, name: str, address: str | None = None, guess: Guess = Guess.PASSWORD) -> None:
    here = [] if address is None else [attempts.c.address == network_of(address)]
    conn.execute(delete(attempts).where(attempts.c.name_digest == _target(name, guess), *here))


def _tries_left(conn: Connection, target: str, address: str) -> int:
    named, here = attempts.c.name_digest == target, attempts.c.address == network_of(address)
    left = select(
        PER_NAME_AND_ADDRESS - func.count().filter(named & here),
        PER_NAME - func.count().filter(named),
        PER_ADDRESS - func.count().filter(here),
    )
    return min(conn.execute(left.where(named | here, attempts.c.time >= now(minutes=-MINUTES))).one())


def _target(name: str, guess: Guess) -> str:
    return digest(f"{guess.name} {name_key(name)}")  # a digest, since people do type their password in the name's box


def network_of(address: str) -> str:
    """One IPv6 visitor has a whole /64 to choose from."""
    with suppress(ValueError):
        if not ipaddress.IPv6Address(address).ipv4_mapped:
            return str(ipaddress.IPv6Network((address, 64), strict=False))
    return address
