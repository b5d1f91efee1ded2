"""The background jobs that empty the outbox. No transaction is open while they wait for another server.

A message is marked as sent only after it has been taken. So a crash can repeat one, under the same key, but loses none.
"""

from datetime import UTC, datetime
from threading import Event

from sqlalchemy import Connection, delete, select, update

from pipserver.accounts.credentials import Credential, issue, still_good
from pipserver.config import Settings
from pipserver.db.database import Database
from pipserver.db.recurring import repeat
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials, users
from pipserver.db.tables.notifications import inbox, mailboxes, notices, outbox
from pipserver.notifications.mail import SECRET, mail_news, people_to_mail
from pipserver.notifications.outbox import IS_MAIL, Message, State, Undelivered, due_messages, note_failure, settle
from pipserver.notifications.smtp import send_mail
from pipserver.notifications.webhooks import UNDISPATCHED, all_webhooks, call_webhook, dispatch_notices

KEPT_DAYS = 90


def keep_mailing(db: Database, settings: Settings, stop: Event) -> None:
    repeat("sending of mail", lambda: send_due_mail(db, settings), stop)


def keep_calling_webhooks(db: Database, settings: Settings, stop: Event) -> None:
    repeat("calling of webhooks", lambda: call_due_webhooks(db, settings), stop)


def keep_tidy(db: Database, settings: Settings, stop: Event) -> None:
    repeat("clearing of old notices", lambda: forget_old(db), stop, every=3600)


def send_due_mail(db: Database, settings: Settings) -> None:
    with db.read() as conn:
        if not people_to_mail(conn, settings) and not (settings.smtp_host and due_messages(conn, IS_MAIL, 1)):
            return
    with db.exclusive("mail", wait=False):
        with db.write() as tx:
            for person in people_to_mail(tx, settings):
                mail_news(tx, settings, person)
            due = due_messages(tx, IS_MAIL) if settings.smtp_host else []
        for message in due:
            _try_mail(db, settings, message)


def call_due_webhooks(db: Database, settings: Settings) -> None:
    with db.read() as conn:
        if not conn.execute(UNDISPATCHED).first() and not due_messages(conn, ~IS_MAIL, 1):
            return
    with db.exclusive("webhooks", wait=False):
        with db.write() as tx:
            dispatch_notices(tx, settings)
            work = [(webhook, due_messages(tx, outbox.c.webhook_id == webhook.id)) for webhook in all_webhooks(tx)]
        for webhook, due in work:
            for message in due:
                try:
                    call_webhook(webhook, message)
                except Undelivered as failure:
                    with db.write() as tx:
                        note_failure(tx, message, failure)
                    break  # so that one which hangs holds the others up once, and not once for each message
                with db.write() as tx:
                    settle(tx, message, State.SENT)


def forget_old(db: Database) -> None:
    """A reminder's notice stays, without its readers, so that it is not given again."""
    long_ago = now(days=-KEPT_DAYS)
    old = notices.c.time < long_ago
    with db.write() as tx:
        tx.execute(delete(inbox).where(inbox.c.notice_id.in_(select(notices.c.id).where(old))))
        tx.execute(delete(notices).where(old, notices.c.once.is_(None)))
        tx.execute(delete(outbox).where(outbox.c.due < long_ago))


def _try_mail(db: Database, settings: Settings, message: Message) -> None:
    with db.write() as tx:
        # The address as it is now, so that mending a wrong one lets a failed mail through.
        reachable = select(mailboxes.c.address).join(users).where(users.c.id == message.user_id, users.c.active)
        address, body = tx.scalar(reachable), _with_link(tx, message)
        if not (address and body):
            settle(tx, message, State.DROPPED)
            return
        tx.execute(update(outbox).where(outbox.c.id == message.id).values(address=address))
    try:
        send_mail(settings, address, message._replace(body=body))
    except Undelivered as failure:
        with db.write() as tx:
            note_failure(tx, message, failure)
    else:
        with db.write() as tx:
            settle(tx, message, State.SENT)


def _with_link(tx: Connection, message: Message) -> str | None:
    """The mail's text. A link in it is a twin of the one that was made, and ends with it. None if that has ended."""
    if message.link_id is None:
        return message.body
    original = select(credentials).where(credentials.c.id == message.link_id, still_good())
    if not (link := tx.execute(original.with_for_update()).first()):
        return None
    hours_left = (datetime.fromisoformat(link.expires) - datetime.now(UTC)).total_seconds() / 3600
    secret = issue(tx, Credential.LINK, link.owner, issuer=link.issuer, hours=hours_left)
    before, _, after = message.body.rpartition(SECRET)
    return before + secret + after
