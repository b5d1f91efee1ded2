"""Messages on their way out of the server: when each is tried, and what became of it."""

import logging
import uuid
from datetime import timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from pipserver.accounts.actors import Actor, Role
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import users
from pipserver.db.tables.notifications import outbox, webhooks
from pipserver.notifications.notices import Notice, Topic, notify

PATIENCE = 10.0  # seconds to wait for each answer from a mail server or a webhook
WAITS = [  # after each failed try; then the message is given up
    *(timedelta(seconds=seconds) for seconds in (5, 30)),
    *(timedelta(minutes=minutes) for minutes in (2, 10, 30)),
    *(timedelta(hours=hours) for hours in (1, 3, 6, 12, 24)),
]
log = logging.getLogger(__name__)


class State(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    FAILED = "failed"
    DROPPED = "dropped"  # there is no longer anyone to send it to, or its link no longer works


class Undelivered(Exception):
    """One try failed, for a reason that admins will read. If it is `final`, trying again would not help."""

    def __init__(self, fault: str, *, final: bool = False) -> None:
        super().__init__(" ".join(fault.replace("\0", "").split())[:300])
        self.final = final


class Message(NamedTuple):
    id: int
    key: str
    webhook_id: int | None
    user_id: int | None
    link_id: int | None
    subject: str
    body: str
    tries: int


class Delivery(NamedTuple):
    """What admins see of a message."""

    id: int
    created: str
    channel: str
    to: str
    subject: str
    state: str
    tries: int
    due: str
    fault: str


IS_MAIL = outbox.c.webhook_id.is_(None)
_TROUBLED = (outbox.c.state == State.FAILED.value) | ((outbox.c.state == State.WAITING.value) & (outbox.c.tries > 0))


def enqueue(tx: Connection, subject: str, body: str, **to: Any) -> None:
    """`to` is a `webhook_id`, or else a `user_id` with its `address`."""
    fresh = {"key": f"msg_{uuid.uuid4().hex}", "created": now(), "due": now(), "state": State.WAITING, "tries": 0}
    tx.execute(insert(outbox), {**fresh, **to, "subject": subject, "body": body, "fault": ""})


def due_messages(conn: Connection, which: ColumnElement[bool], limit: int = 100) -> list[Message]:
    due = select(*outbox.c[Message._fields]).where(outbox.c.state == State.WAITING.value, outbox.c.due <= now(), which)
    return list(map(Message._make, conn.execute(due.order_by(outbox.c.due, outbox.c.id).limit(limit))))


def settle(tx: Connection, message: Message, state: State, **others: str) -> None:
    values = {"state": state, "tries": message.tries + 1, "due": now(), "fault": "", **others}
    tx.execute(update(outbox).where(outbox.c.id == message.id, outbox.c.key == message.key).values(values))


def note_failure(tx: Connection, message: Message, failure: Undelivered) -> None:
    """Plans the next try, or gives up and tells the admins."""
    log.warning("Message %d was not delivered: %s", message.id, failure)
    if message.tries < len(WAITS) and not failure.final:
        settle(tx, message, State.WAITING, fault=str(failure), due=now(seconds=WAITS[message.tries].total_seconds()))
        return
    settle(tx, message, State.FAILED, fault=str(failure))
    text = "Mail could not be delivered." if message.webhook_id is None else "A webhook could not be delivered."
    admins = tx.scalars(select(users.c.name).where(users.c.role == Role.ADMIN.value)).all()
    notify(tx, Notice(Topic.UNDELIVERED, None, text, "/admin/deliveries"), admins)


def list_deliveries(
    conn: Connection, actor: Actor, *, troubled: bool = False, limit: int, offset: int = 0
) -> tuple[list[Delivery], int]:
    """The newest first, and how many there are. The `troubled` ones have failed, or are to be tried again."""
    actor.must_be_admin()
    which = [_TROUBLED] if troubled else []
    query = select(outbox, webhooks.c.url).outerjoin(webhooks).where(*which).order_by(outbox.c.id.desc())
    found = [
        Delivery(
            id=row.id,
            created=row.created,
            channel="webhook" if row.url else "mail",
            to=row.url or row.address,
            subject=row.subject,
            state=row.state,
            tries=row.tries,
            due=row.due,
            fault=row.fault,
        )
        for row in conn.execute(query.limit(limit).offset(offset))
    ]
    return found, conn.execute(select(func.count()).select_from(outbox).where(*which)).scalar_one()


def try_again(tx: Connection, actor: Actor) -> int:
    """Starts every troubled message afresh. Returns how many there were."""
    actor.must_be_admin()
    return tx.execute(update(outbox).where(_TROUBLED).values(state=State.WAITING, tries=0, due=now())).rowcount
