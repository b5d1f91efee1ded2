"""The list of people. Estimates and the trail cite them by name, so a name stays theirs even after it is changed."""

from collections.abc import Iterable

from sqlalchemy import Connection, insert, select

from pipserver.accounts.actors import OPERATOR, SERVER, Actor, Role
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import former_names, users
from pipserver.errors import Invalid
from pipserver.notation.names import appearance, clean_name, name_key, without_invisibles


def clean_person(name: str, field: str = "name") -> str:
    name = clean_name(name, field)
    if name_key(name) in (OPERATOR.name, SERVER.name):
        raise Invalid({field: f"The name “{name}” is kept for the trail's own use."})
    return name


def new_name(conn: Connection, name: str, *, instead_of: str = "") -> str:
    """The spelling for someone new. It must not look like anyone else's, since the trail cites people by name."""
    name = clean_person(without_invisibles(name))
    looks = appearance(name)
    for known in (OPERATOR.name, SERVER.name, *conn.scalars(select(users.c.name))):
        if appearance(known) == looks and known != instead_of:
            raise Invalid({"name": f"This looks just like “{known}”, who is already known here."})
    for former, present in conn.execute(select(former_names.c.name, users.c.name).join(users)):
        if appearance(former) == looks and present != instead_of:
            raise Invalid({"name": f"“{former}” is a former name of “{present}”, so nobody else can have it."})
    return name


def find_person(conn: Connection, name: str) -> Actor | None:
    """By their name, or a former one."""
    formerly = select(former_names.c.user_id).where(former_names.c.key == name_key(name))
    so_named = (users.c.key == name_key(name)) | users.c.id.in_(formerly)
    row = conn.execute(select(users.c.name, users.c.role).where(so_named)).first()
    return Actor(row.name, Role(row.role)) if row else None


def spellings(conn: Connection) -> dict[str, str]:
    """Everyone's stored name, by its key and by the keys of their former names."""
    return present_names(conn) | {row.key: row.name for row in conn.execute(select(users.c.key, users.c.name))}


def present_names(conn: Connection) -> dict[str, str]:
    """What people are called now, by the key of each former name."""
    return {row.key: row.name for row in conn.execute(select(former_names.c.key, users.c.name).join(users))}


def former_names_of(conn: Connection, name: str) -> list[str]:
    theirs = select(former_names.c.name).join(users).where(users.c.name == name)
    return list(conn.scalars(theirs.order_by(former_names.c.key)))


def add_people(conn: Connection, names: Iterable[str], role: Role = Role.ANALYST) -> None:
    """They have no login yet."""
    rows = [{"name": name, "key": name_key(name), "role": role, "active": True, "created": now()} for name in names]
    if rows:
        conn.execute(insert(users), rows)
