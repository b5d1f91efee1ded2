"""The list of people. A name never changes, because estimates and the trail cite it."""

from collections.abc import Iterable

from sqlalchemy import Connection, insert, select

from pipserver.accounts.actors import OPERATOR, SERVER, Actor, Role
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import users
from pipserver.errors import Invalid
from pipserver.notation.names import appearance, clean_name, name_key, without_invisibles


def clean_person(name: str, field: str = "name") -> str:
    name = clean_name(name, field)
    if name_key(name) in (OPERATOR.name, SERVER.name):
        raise Invalid({field: f"The name “{name}” is kept for the trail's own use."})
    return name


def new_name(conn: Connection, name: str) -> str:
    """The spelling for someone new. It must not look like anyone else's, since the trail cites people by name."""
    name = clean_person(without_invisibles(name))
    looks = appearance(name)
    for known in (OPERATOR.name, SERVER.name, *conn.scalars(select(users.c.name))):
        if appearance(known) == looks:
            raise Invalid({"name": f"This looks just like “{known}”, who is already known here."})
    return name


def find_person(conn: Connection, name: str) -> Actor | None:
    row = conn.execute(select(users.c.name, users.c.role).where(users.c.key == name_key(name))).first()
    return Actor(row.name, Role(row.role)) if row else None


def spellings(conn: Connection) -> dict[str, str]:
    """Everyone's stored name, by its key."""
    return {row.key: row.name for row in conn.execute(select(users.c.key, users.c.name))}


def add_people(conn: Connection, names: Iterable[str], role: Role = Role.ANALYST) -> None:
    """They have no login yet."""
    rows = [{"name": name, "key": name_key(name), "role": role, "active": True, "created": now()} for name in names]
    if rows:
        conn.execute(insert(users), rows)
