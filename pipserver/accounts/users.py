"""What admins see of people, and may change. Nobody is deleted but by merging, because the trail cites them."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select, update

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.credentials import Credential, revoke, still_good
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.accounts.second_factor import HAS_SECOND_FACTOR, sign_out_those_lacking
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Conflict, Invalid, NotFound
from pipserver.notation.names import name_key

HAS_LOGIN = users.c.password_hash.is_not(None) | users.c.sso_subject.is_not(None)


class User(NamedTuple):
    id: int
    name: str
    role: str
    active: bool
    has_password: bool
    single_sign_on: bool
    has_second_factor: bool
    has_link: bool
    created: str

    @property
    def has_login(self) -> bool:
        return self.has_password or self.single_sign_on

    @property
    def status(self) -> str:
        if not self.active:
            return "deactivated"
        return "active" if self.has_login else "invited" if self.has_link else "no login"


def list_users(
    conn: Connection, actor: Actor, search: str = "", *, limit: int | None = None, offset: int = 0
) -> tuple[list[User], int]:
    actor.must_be_admin()
    which = users.c.key.contains(name_key(search), autoescape=True)
    return _users(conn, which, limit, offset), conn.execute(select(func.count()).where(which)).scalar_one()


def get_user(conn: Connection, actor: Actor, who: int | str) -> User:
    """By id or by name."""
    actor.must_be_admin()
    if user := find_user(conn, who):
        return user
    raise NotFound("There is no such person." if isinstance(who, int) else f"Nobody is called “{who}”.")


def find_user(conn: Connection, who: int | str) -> User | None:
    return next(iter(_users(conn, users.c.id == who if isinstance(who, int) else users.c.key == name_key(who))), None)


def read_role(text: str) -> Role:
    try:
        return Role(text)
    except ValueError:
        raise Invalid({"role": "Choose analyst, supervisor or admin."}) from None


def set_role(conn: Connection, actor: Actor, who: int | str, role: Role) -> None:
    user = get_user(conn, actor, who)
    if user.role != role:
        _change(conn, actor, user, role=role)
        sign_out_those_lacking(conn)
        log_event(conn, AccountEvent.ROLE_CHANGED, actor.name, user.name, f"from {user.role} to {role}")


def set_active(conn: Connection, actor: Actor, who: int | str, active: bool) -> None:
    """Reactivating brings back the password, but no login, token or link."""
    user = get_user(conn, actor, who)
    if user.active != active:
        _change(conn, actor, user, active=active)
        revoke(conn, credentials.c.owner == user.name)
        log_event(conn, AccountEvent.REACTIVATED if active else AccountEvent.DEACTIVATED, actor.name, user.name)


def _change(conn: Connection, actor: Actor, user: User, **values: object) -> None:
    if user.name == actor.name:
        raise Conflict("You cannot take away your own rights. Ask another admin, so that there is always one left.")
    conn.execute(update(users).where(users.c.id == user.id).values(**values))
    # Whoever made a link has seen it, so it must not outlast the rights that either side had at the time.
    theirs = (credentials.c.owner == user.name) | (credentials.c.issuer == user.name)
    revoke(conn, credentials.c.kind == Credential.LINK, theirs)


def _users(conn: Connection, which: ColumnElement[bool], limit: int | None = None, offset: int = 0) -> list[User]:
    has_link = exists().where(credentials.c.owner == users.c.name, credentials.c.kind == Credential.LINK, still_good())
    ways_in = users.c.password_hash.is_not(None), users.c.sso_subject.is_not(None), HAS_SECOND_FACTOR, has_link
    columns = (*users.c["id", "name", "role", "active"], *ways_in, users.c.created)
    rows = conn.execute(select(*columns).where(which).order_by(users.c.key).limit(limit).offset(offset))
    return [User(*row) for row in rows]
