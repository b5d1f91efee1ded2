"""A second factor for password accounts: codes from an authenticator app, with recovery codes in reserve."""

import base64
import hashlib
import hmac
import re
import time
from enum import StrEnum

import pyotp
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.credentials import Credential, digest, revoke
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials, recovery_codes, second_factors, sign_in_policy, users
from pipserver.errors import Conflict, Invalid

RECOVERY_CODES = 10
KEY_PATTERN = "[A-Z2-7]{32}"
_SECONDS_A_STEP = 30

HAS_SECOND_FACTOR = exists().where(second_factors.c.user_id == users.c.id)


class Required(StrEnum):
    """Who must have a second factor. Each includes the roles above it."""

    NOBODY = "nobody"
    ADMINS = "admins"
    SUPERVISORS = "supervisors"
    EVERYONE = "everyone"


_ROLES = {
    Required.NOBODY: [],
    Required.ADMINS: [Role.ADMIN],
    Required.SUPERVISORS: [Role.ADMIN, Role.SUPERVISOR],
    Required.EVERYONE: list(Role),
}


def required_of(conn: Connection) -> Required:
    return Required(conn.scalar(select(sign_in_policy.c.second_factor)) or Required.NOBODY)


def require(conn: Connection, actor: Actor, of: Required) -> None:
    """Whoever now lacks a second factor is signed out, and sets one up at their next sign-in."""
    actor.must_be_admin()
    if conn.scalar(select(users.c.id).where(users.c.name == actor.name, _lacking(of))):
        raise Conflict("Set up a second factor of your own first, on your account page.")
    if of != required_of(conn):
        conn.execute(delete(sign_in_policy))
        conn.execute(insert(sign_in_policy).values(second_factor=of))
        log_event(conn, AccountEvent.SECOND_FACTOR_REQUIRED, actor.name, actor.name, f"of {of}")
        sign_out_those_lacking(conn)


def sign_out_those_lacking(conn: Connection) -> None:
    lacking = select(users.c.name).where(_lacking(required_of(conn)))
    revoke(conn, credentials.c.kind == Credential.LOGIN, credentials.c.owner.in_(lacking))


def must_have_one(conn: Connection, role: str) -> bool:
    return role in _ROLES[required_of(conn)]


def new_key() -> str:
    """What the app and the server share. It is stored only once the app has shown that it holds it."""
    return pyotp.random_base32()


def address_for_app(key: str, name: str, site: str) -> str:
    """What the QR code says."""
    return pyotp.TOTP(key).provisioning_uri(name=name, issuer_name=f"pipserver at {site}")


def set_up(conn: Connection, name: str, key: str, code: str) -> None:
    """`code` is the one that the app shows for `key`."""
    user_id = _id_of(conn, name)
    if stored := conn.scalar(select(second_factors.c.key).where(second_factors.c.user_id == user_id)):
        if stored == key:
            return  # the same form, sent again
        raise Conflict("You have a second factor already. Remove it before you set up another.")
    step = _step_of(key, code) if re.fullmatch(KEY_PATTERN, key) else None
    if step is None:
        raise Invalid(
            {"code": "This is not the code that the app should show. Check your phone's clock, and try again."}
        )
    conn.execute(insert(second_factors).values(user_id=user_id, key=key, last_step=step))
    log_event(conn, AccountEvent.SECOND_FACTOR_SET_UP, name, name)


def replace_recovery_codes(conn: Connection, name: str, secret: str) -> list[str]:
    """The codes follow from `secret`, so the same secret again gives the same codes and changes nothing."""
    user_id = _id_of(conn, name)
    if not conn.scalar(select(exists().where(second_factors.c.user_id == user_id))):
        raise Conflict("Recovery codes stand in for a second factor. Set that up first.")
    # Each has 120 random bits, so a plain digest of it is safe to store.
    codes = [base64.b32encode(hashlib.sha256(f"{n} {secret}".encode()).digest()[:15]) for n in range(RECOVERY_CODES)]
    digests = [digest(code.decode()) for code in codes]
    if not conn.scalar(select(exists().where(recovery_codes.c.digest == digests[0]))):
        conn.execute(delete(recovery_codes).where(recovery_codes.c.user_id == user_id))
        conn.execute(insert(recovery_codes), [{"digest": one, "user_id": user_id} for one in digests])
        log_event(conn, AccountEvent.RECOVERY_CODES_MADE, name, name)
    return ["-".join(re.findall("....", code.decode().lower())) for code in codes]


def recovery_codes_left(conn: Connection, name: str) -> int:
    return conn.execute(select(func.count()).where(*_unused_codes(_id_of(conn, name)))).scalar_one()


def spend_code(conn: Connection, name: str, code: str) -> bool:
    """Whether this is the app's present code or a recovery code. Either works once, even if sent twice at once."""
    user_id = _id_of(conn, name)
    theirs = second_factors.c.user_id == user_id
    key = conn.scalar(select(second_factors.c.key).where(theirs))
    if key and (step := _step_of(key, code)):
        newer = update(second_factors).where(theirs, second_factors.c.last_step < step)
        return bool(conn.execute(newer.values(last_step=step)).rowcount)
    this_code = update(recovery_codes).where(*_unused_codes(user_id), recovery_codes.c.digest == digest(_bare(code)))
    if not conn.execute(this_code.values(used=now())).rowcount:
        return False
    log_event(conn, AccountEvent.RECOVERY_CODE_USED, name, name, f"{recovery_codes_left(conn, name)} left")
    return True


def remove(conn: Connection, actor: Actor, name: str) -> None:
    """Whoever must have a second factor is signed out, and sets up another at their next sign-in."""
    user_id = _id_of(conn, name)
    conn.execute(delete(recovery_codes).where(recovery_codes.c.user_id == user_id))
    if conn.execute(delete(second_factors).where(second_factors.c.user_id == user_id)).rowcount:
        log_event(conn, AccountEvent.SECOND_FACTOR_REMOVED, actor.name, name)
        sign_out_those_lacking(conn)


def remove_lost(conn: Connection, actor: Actor, name: str) -> None:
    """For someone who has lost both their phone and their recovery codes. The phone may be signed in, so that ends."""
    actor.must_be_admin()
    if name == actor.name:
        raise Conflict("Remove your own second factor on your account page, which asks for your password.")
    remove(conn, actor, name)
    revoke(conn, credentials.c.owner == name, credentials.c.kind.in_([Credential.LOGIN, Credential.HALFWAY]))


def _lacking(of: Required) -> ColumnElement[bool]:
    return users.c.role.in_(_ROLES[of]) & users.c.password_hash.is_not(None) & ~HAS_SECOND_FACTOR


def _id_of(conn: Connection, name: str) -> int:
    return int(conn.execute(select(users.c.id).where(users.c.name == name)).scalar_one())


def _unused_codes(user_id: int) -> tuple[ColumnElement[bool], ...]:
    return recovery_codes.c.user_id == user_id, recovery_codes.c.used.is_(None)


def _step_of(key: str, code: str) -> int | None:
    """The half minute in which the app shows this code. Clocks may differ by one."""
    present, typed, app = int(time.time()) // _SECONDS_A_STEP, _bare(code).encode(errors="replace"), pyotp.HOTP(key)
    near = (present + 1, present, present - 1)
    return next((step for step in near if hmac.compare_digest(app.at(step).encode(), typed)), None)


def _bare(code: str) -> str:
    return re.sub(r"[\s-]", "", code).upper()
