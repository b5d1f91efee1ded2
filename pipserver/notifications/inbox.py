"""Each person's notices. Those about a scenario last only as long as the right to know of them."""

from typing import NamedTuple

from sqlalchemy import Connection, Select, bindparam, exists, func, select, update

from pipserver.accounts.actors import Actor, Role
from pipserver.db.raw import RawStatement
from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import members
from pipserver.db.tables.notifications import inbox, notices
from pipserver.errors import NotFound
from pipserver.notifications.notices import Topic


class Item(NamedTuple):
    id: int
    time: str
    topic: str
    scenario_id: int | None
    text: str
    path: str
    read: bool


# A crossed threshold tells of the posterior, which only supervisors may see.
_FOR_ANYONE = notices.c.topic != Topic.THRESHOLD.value
_IS_MEMBER = exists().where(
    members.c.scenario_id == notices.c.scenario_id,
    members.c.name == users.c.name,
    _FOR_ANYONE | (members.c.role == "supervisor"),
)
_MAY_KNOW = (users.c.role == Role.ADMIN.value) | (
    (notices.c.scenario_id.is_(None) | _IS_MEMBER) & (_FOR_ANYONE | (users.c.role == Role.SUPERVISOR.value))
)
ITEMS = (
    select(*notices.c["id", "time", "topic", "scenario_id", "text", "path"], inbox.c.read)
    .select_from(inbox.join(notices).join(users))
    .where(_MAY_KNOW)
)
_OWN = ITEMS.where(users.c.name == bindparam("name"))
_UNREAD = _OWN.where(~inbox.c.read)


def _count_of(items: Select[*tuple[object, ...]]) -> Select[int]:
    return select(func.count()).select_from(items.subquery())


_UNREAD_COUNT = RawStatement(_count_of(_UNREAD.limit(100)))


def count_unread(conn: Connection, actor: Actor) -> int:
    """For the menu of every page, so it stops counting at 100."""
    return _UNREAD_COUNT.rows(conn, {"name": actor.name})[0][0]


def list_items(
    conn: Connection, actor: Actor, *, unread: bool = False, limit: int, offset: int = 0
) -> tuple[list[Item], int]:
    """The newest first, and how many there are."""
    items, whose = _UNREAD if unread else _OWN, {"name": actor.name}
    rows = conn.execute(items.order_by(inbox.c.notice_id.desc()).limit(limit).offset(offset), whose)
    return list(map(Item._make, rows)), conn.execute(_count_of(items), whose).scalar_one()


def open_item(tx: Connection, actor: Actor, item_id: int) -> Item:
    """Marks one item as read, and gives it."""
    row = tx.execute(_OWN.where(inbox.c.notice_id == item_id), {"name": actor.name}).first()
    if row is None:
        raise NotFound("Your inbox has no such item.")
    _mark_read(tx, actor, item_id, item_id)
    return Item._make(row)._replace(read=True)


def mark_all_read(tx: Connection, actor: Actor, up_to: int) -> None:
    """`up_to` is the newest item that they were shown, so that one which came meanwhile stays unread."""
    _mark_read(tx, actor, 0, up_to)


def _mark_read(tx: Connection, actor: Actor, first: int, last: int) -> None:
    own = inbox.c.user_id == select(users.c.id).where(users.c.name == actor.name).scalar_subquery()
    tx.execute(update(inbox).where(own, inbox.c.notice_id.between(first, last), ~inbox.c.read).values(read=True))
