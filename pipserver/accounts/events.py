"""The log of what happened to accounts. Entries are only ever added."""

from enum import Enum
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select

from pipserver.accounts.actors import Actor
from pipserver.accounts.people import former_names_of
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import account_events


class AccountEvent(Enum):
    FIRST_ADMIN = "Became the first admin"
    INVITED = "Was invited"
    LINK_MADE = "Was given a link to set a password"
    PASSWORD_SET = "Set a password with a link"
    PASSWORD_CHANGED = "Changed their password"
    SIGNED_IN = "Signed in"
    SIGNED_OUT = "Signed out"
    LOGINS_ENDED = "Was signed out of other browsers"
    WRONG_PASSWORD = "A password was refused"
    LOCKED_OUT = "Further tries were blocked for a while"
    ROLE_CHANGED = "Was given another role"
    DEACTIVATED = "Was deactivated"
    REACTIVATED = "Was reactivated"
    TOKEN_CREATED = "Gained an API token"
    TOKEN_REVOKED = "Had an API token revoked"
    PROVIDER_CONNECTED = "Began to use single sign-on"
    IN_NO_GROUP = "Was refused for being in no group that may sign in"
    SECOND_FACTOR_SET_UP = "Set up a second factor"
    SECOND_FACTOR_REMOVED = "Had their second factor removed"
    SECOND_FACTOR_REQUIRED = "Chose who must have a second factor"
    RECOVERY_CODES_MADE = "Made recovery codes"
    RECOVERY_CODE_USED = "Used a recovery code"
    RENAMED = "Was renamed"
    MERGED = "Was merged with another person"
    MAIL_ADDRESS_SET = "Had their mail address set"
    WEBHOOK_ADDED = "Added a webhook"
    WEBHOOK_REMOVED = "Removed a webhook"
    WRONG_CODE = "The password was right, but the second factor's code was refused"


class LoggedEvent(NamedTuple):
    id: int
    time: str
    event: str
    actor: str  # empty where nobody had proved who they were
    subject: str  # empty for a name that no account has
    detail: str

    @property
    def description(self) -> str:
        return AccountEvent[self.event.upper()].value


def log_event(conn: Connection, event: AccountEvent, actor: str, subject: str, detail: str = "") -> None:
    row = {"time": now(), "event": event.name.lower(), "actor": actor, "subject": subject, "detail": detail}
    conn.execute(insert(account_events), row)


def list_events(
    conn: Connection, actor: Actor, subject: str | None = None, *, limit: int, offset: int = 0
) -> tuple[list[LoggedEvent], int]:
    """The newest first, and how many there are. People may read their own."""
    if subject != actor.name:
        actor.must_be_admin()
    which = [] if subject is None else [account_events.c.subject.in_([subject, *former_names_of(conn, subject)])]
    rows = conn.execute(
        select(account_events).where(*which).order_by(account_events.c.id.desc()).limit(limit).offset(offset)
    )
    entries = [LoggedEvent(*row) for row in rows]
    return entries, conn.execute(select(func.count()).select_from(account_events).where(*which)).scalar_one()
