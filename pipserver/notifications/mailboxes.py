"""Where each person's mail goes, and how often."""

import re
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from pipserver.accounts.actors import SERVER, Actor
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.accounts.users import get_user
from pipserver.config import MAIL_ADDRESS
from pipserver.db.tables.accounts import users
from pipserver.db.tables.notifications import mailboxes
from pipserver.db.upserting import upsert
from pipserver.errors import Invalid


class Frequency(StrEnum):
    AT_ONCE = "at_once"
    DAILY = "daily"
    NEVER = "never"  # invitations and resets still come


class Mailbox(NamedTuple):
    address: str = ""
    frequency: str = Frequency.AT_ONCE.value


def mailbox_of(conn: Connection, name: str) -> Mailbox:
    row = conn.execute(select(*mailboxes.c[Mailbox._fields]).join(users).where(users.c.name == name)).first()
    return Mailbox._make(row) if row else Mailbox()


def set_mailbox(
    tx: Connection, actor: Actor, name: str, address: str | None = None, frequency: Frequency | None = None
) -> Mailbox:
    """One's own, or anyone's for an admin. Reset links go there, so people first prove who they are to move theirs."""
    if name != actor.name:
        actor.must_be_admin()
    if address is not None:
        set_address(tx, actor, name, address)
    if frequency:
        theirs = mailboxes.c.user_id == get_user(tx, SERVER, name).id
        if not tx.execute(update(mailboxes).where(theirs).values(frequency=frequency)).rowcount:
            raise Invalid({"address": "Give a mail address first."})
    return mailbox_of(tx, name)


def set_address(tx: Connection, actor: Actor, name: str, address: str) -> None:
    """Without any check of who asks. A blank removes it."""
    address, old = address.strip(), mailbox_of(tx, name)
    if address == old.address:
        return
    user_id = get_user(tx, SERVER, name).id
    if not address:
        tx.execute(delete(mailboxes).where(mailboxes.c.user_id == user_id))
    elif re.match(MAIL_ADDRESS, address):
        upsert(tx, mailboxes, [{"user_id": user_id, "address": address, "frequency": old.frequency, "last_mailed": ""}])
    else:
        raise Invalid({"address": "Give one mail address, such as ann@example.org, in unaccented Latin letters."})
    log_event(tx, AccountEvent.MAIL_ADDRESS_SET, actor.name, name, address or "none")
