"""What mail says: the news in people's inboxes, one-time links, and a test."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select, update

from pipserver.accounts.actors import SERVER, Actor
from pipserver.accounts.credentials import digest
from pipserver.accounts.links import PATH, Link
from pipserver.accounts.users import get_user
from pipserver.config import Settings
from pipserver.db.stamps import now, stamp
from pipserver.db.tables.accounts import credentials, users
from pipserver.db.tables.notifications import inbox, mailboxes, notices, outbox
from pipserver.errors import Conflict
from pipserver.notifications.inbox import ITEMS, Item
from pipserver.notifications.mailboxes import Frequency, mailbox_of, set_address
from pipserver.notifications.notices import Topic
from pipserver.notifications.outbox import enqueue

GAP_SECONDS = 60  # between two mails of news to one person; what comes meanwhile shares the next
MOST_LINES = 30
SECRET = "<secret>"  # holds a link's place in a stored mail, since the database keeps no secret that lets anyone in


def people_to_mail(conn: Connection, settings: Settings) -> list[Any]:
    """Those whose news is due, and those with news who get no mail. Each has a `user_id` and an `address`."""
    oldest = func.min(notices.c.time).label("oldest")
    about = inbox.c.user_id, users.c.active, *mailboxes.c["address", "frequency", "last_mailed"]
    waiting = (
        select(*about, oldest)
        .select_from(inbox.join(notices).join(users).outerjoin(mailboxes, mailboxes.c.user_id == users.c.id))
        .where(inbox.c.dispatched.is_(False))
        .group_by(*about)
    )

    def is_due(person: Any) -> bool:
        if not _gets_news(person, settings):
            return True
        if person.frequency == Frequency.DAILY:
            return person.oldest < _last_digest_time(settings.digest_hour)
        return person.last_mailed < now(seconds=-GAP_SECONDS)

    return list(filter(is_due, conn.execute(waiting)))


def mail_news(tx: Connection, settings: Settings, person: Any) -> None:
    """Puts all that one of `people_to_mail` has not read into one mail."""
    theirs = inbox.c.user_id == person.user_id
    ids = set(tx.scalars(select(inbox.c.notice_id).where(theirs, inbox.c.dispatched.is_(False)).with_for_update()))
    if not ids:
        return
    taken = update(inbox).where(theirs, inbox.c.notice_id == bindparam("taken")).values(dispatched=True)
    tx.execute(taken, [{"taken": notice_id} for notice_id in ids])
    if not _gets_news(person, settings):
        return
    unread = ITEMS.where(theirs, ~inbox.c.read, inbox.c.notice_id >= min(ids)).order_by(inbox.c.notice_id)
    items = [item for item in map(Item._make, tx.execute(unread)) if item.id in ids and item.topic != Topic.UNDELIVERED]
    if items:
        enqueue(tx, _subject(items), _body(settings, items), user_id=person.user_id, address=person.address)
        tx.execute(update(mailboxes).where(mailboxes.c.user_id == person.user_id).values(last_mailed=now()))


def mail_link(tx: Connection, actor: Actor, settings: Settings, link: Link, address: str = "") -> str:
    """Mails a link that `actor` has just made, if it can be. Returns where it is going.

    An `address` becomes its owner's: whoever may make the link could take the account anyway.
    """
    if address.strip():
        set_address(tx, actor, link.name, address)
    address = mailbox_of(tx, link.name).address
    if not (settings.smtp_host and address):
        return ""
    link_id = tx.scalar(select(credentials.c.id).where(credentials.c.digest == digest(link.path.removeprefix(PATH))))
    if tx.scalar(select(exists().where(outbox.c.link_id == link_id))):  # the page was reloaded
        return address
    user = get_user(tx, SERVER, link.name)
    if user.has_login:
        subject, opening = "Set a new password", "An admin has made you a link to set a new password."
    else:
        subject, opening = "You are invited", f"You are invited to pipserver at {settings.address}."
    body = (
        f"{opening} Your name there is “{link.name}”.\n\n{settings.address}{PATH}{SECRET}\n\n"
        f"The link works once, within {link.hours} hours of being made. Whoever opens it gets your account, "
        "so do not pass it on.\n"
    )
    enqueue(tx, subject, body, user_id=user.id, address=address, link_id=link_id)
    return address


def mail_test(tx: Connection, actor: Actor, settings: Settings) -> str:
    """Lets an admin see that mail works. Returns where it is going."""
    actor.must_be_admin()
    if not settings.smtp_host:
        raise Conflict("No mail server is set up. Set smtp_host in the server's settings.")
    if not (address := mailbox_of(tx, actor.name).address):
        raise Conflict("You have no mail address. Give one in your inbox's mail settings.")
    body = f"Mail from {settings.address} works.\n"
    enqueue(tx, "A test", body, user_id=get_user(tx, SERVER, actor.name).id, address=address)
    return address


def _gets_news(person: Any, settings: Settings) -> bool:
    return bool(settings.smtp_host and person.active and person.address and person.frequency != Frequency.NEVER)


def _last_digest_time(hour: int) -> str:
    present = datetime.now(UTC)
    today = present.replace(hour=hour, minute=0, second=0, microsecond=0)
    return stamp(today if today <= present else today - timedelta(days=1))


def _subject(items: list[Item]) -> str:
    """Never with anyone's words, since subjects end up in logs and on lock screens."""
    topics = {item.topic for item in items}
    return Topic(items[0].topic).label if len(topics) == 1 else f"There are {len(items):,} new items in your inbox"


def _body(settings: Settings, items: list[Item]) -> str:
    def wording(item: Item) -> str:
        return item.text if settings.send_case_content else f"{Topic(item.topic).label}."

    lines = Counter((wording(item), item.path) for item in items)
    paragraphs = [
        f"{text}{f' ({times} times)' if times > 1 else ''}\n{settings.address}{path}"
        for (text, path), times in list(lines.items())[:MOST_LINES]
    ]
    if len(lines) > MOST_LINES:
        paragraphs.append(f"And {len(lines) - MOST_LINES:,} more.")
    footer = f"-- \nYour inbox: {settings.address}/inbox\nChange or stop this mail: {settings.address}/inbox/mail\n"
    return "\n\n".join([*paragraphs, footer])
