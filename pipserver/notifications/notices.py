"""The one way to tell people something: `notify`, in the transaction of the event itself.

It only writes rows. The background process sends the mail and the webhooks later, so no request waits for them.
"""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from pipserver.db import bulk
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import users
from pipserver.db.tables.notifications import inbox, notices

QUIET_HOURS = 1  # for this long, the same words are not added to an inbox in which they are still unread


class Topic(StrEnum):
    """The values are stored, and sent to webhooks. A `label` is all that leaves the server by default."""

    label: str

    def __new__(cls, value: str, label: str = "") -> "Topic":
        topic = str.__new__(cls, value)
        topic._value_, topic.label = value, label
        return topic

    WORK = "work", "There is new work"
    MEMBERSHIP = "membership", "A scenario has a new member"
    MENTION = "mention", "Someone was mentioned in a comment"
    COMMENT = "comment", "There is a new comment"
    ROUND = "round", "There is news of a discussion round"
    DUE = "due", "Work is due"
    SUBMISSION = "submission", "There is news of a submission"
    THRESHOLD = "threshold", "A decision's threshold was crossed"
    SIGN_OFF = "sign_off", "There is news of a sign-off"
    DISSENT = "dissent", "There is a dissent from a sign-off"
    UNDELIVERED = "undelivered", "A message could not be delivered"  # for admins' inboxes only


class Notice(NamedTuple):
    topic: Topic
    scenario_id: int | None
    text: str  # a sentence for the inbox. It may name things, but gives no ratio or posterior, and quotes nobody
    path: str  # the page to open, such as "/scenarios/7/trail"
    once: str | None = None  # a notice under this key is given only once in its scenario, as a reminder should be


def notify(tx: Connection, notice: Notice, names: Collection[str], *, but: str = "") -> None:
    """Tells these people, except the one who acted (`but`) and anyone deactivated. Webhooks hear of it too."""
    same_scenario = notices.c.scenario_id == notice.scenario_id
    if notice.once and tx.scalar(select(notices.c.id).where(same_scenario, notices.c.once == notice.once).limit(1)):
        return
    wanted = set(tx.scalars(select(users.c.id).where(users.c.name.in_(set(names) - {but}), users.c.active)))
    same_words = notices.c.text == notice.text, notices.c.path == notice.path
    lately = select(notices.c.id).where(same_scenario, *same_words, notices.c.time > now(hours=-QUIET_HOURS))
    aware = set(tx.scalars(select(inbox.c.user_id).where(inbox.c.notice_id.in_(lately), ~inbox.c.read)))
    if wanted <= aware and not notice.once and tx.scalar(lately.limit(1)):
        return  # it is news to nobody, so webhooks are spared it too
    notice_id = bulk.insert_one(tx, notices, notice._asdict() | {"time": now(), "dispatched": False})
    if unaware := sorted(wanted - aware):
        row = {"notice_id": notice_id, "read": False, "dispatched": False}
        tx.execute(insert(inbox), [row | {"user_id": user_id} for user_id in unaware])
