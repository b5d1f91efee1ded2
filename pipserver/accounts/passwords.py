"""Which passwords will do, and how they are kept. A hash is slow on purpose: never make one in a write transaction."""

import unicodedata
from functools import cache
from importlib.resources import files

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, update

from pipserver.accounts.credentials import Credential, revoke
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Invalid

SHORTEST = 12
LONGEST = 256

hasher = PasswordHasher()  # Argon2id with 64 MiB and three passes


def new_hash(password: str, name: str) -> str:
    """Refuses a password that is short or easily guessed. There are no rules about digits or symbols."""
    from zxcvbn import zxcvbn  # its word lists are slow to load

    if len(password) > LONGEST:
        raise Invalid({"password": f"Use at most {LONGEST} characters. This has {len(password):,}."})
    judged = " ".join(_normal(password).split())
    if len(judged) < SHORTEST:
        counted = "" if len(judged) == len(password) else ", not counting spare spaces"
        raise Invalid({"password": f"Use at least {SHORTEST} characters. This has {len(judged)}{counted}."})
    # The estimate slows sharply with length, and the start of a password is enough to judge by.
    if judged.lower() in _common() or zxcvbn(judged[:64], user_inputs=[name, "pipserver"])["guesses"] < 10**6:
        raise Invalid({"password": "This password is too easy to guess. Try a few unrelated words."})
    return hasher.hash(_normal(password))


def matches(stored: str | None, password: str) -> bool:
    """It takes as long without a stored hash, so that timing does not tell which names have accounts."""
    if stored is None:
        hasher.hash(_normal(password))
        return False
    try:
        return hasher.verify(stored, _normal(password))
    except VerificationError:
        return False


def store_hash(conn: Connection, name: str, hashed: str, *, revoke_tokens: bool = False) -> None:
    """Whatever the old password had opened is closed. A password takes the place of single sign-on."""
    values = {"password_hash": hashed, "sso_issuer": None, "sso_subject": None}
    conn.execute(update(users).where(users.c.name == name).values(values))
    kinds = [Credential.LOGIN, Credential.HALFWAY, Credential.LINK, *([Credential.TOKEN] if revoke_tokens else [])]
    revoke(conn, credentials.c.owner == name, credentials.c.kind.in_(kinds))


def store_password(conn: Connection, name: str, password: str) -> None:
    """For the ready logins of a database that nobody is using yet. The rules are not applied."""
    store_hash(conn, name, hasher.hash(_normal(password)))


@cache
def _common() -> frozenset[str]:
    lines = files("pipserver.accounts").joinpath("common_passwords.txt").read_text("utf-8").splitlines()
    return frozenset(lines)  # the lines of its notice do no harm


def _normal(password: str) -> str:
    return unicodedata.normalize("NFKC", password)  # keyboards differ in how they send an accent
