"""Addresses that are told of events, in calls signed as the Standard Webhooks specification lays down."""

import base64
import html
import json
import secrets
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import Connection, delete, select, update

from pipserver.accounts.actors import Actor
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.config import Settings
from pipserver.db import bulk
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import users
from pipserver.db.tables.notifications import inbox, notices, webhooks
from pipserver.db.tables.notifications import outbox as outbox_table
from pipserver.errors import Conflict, Invalid, NotFound
from pipserver.notifications import outbox
from pipserver.notifications.notices import Topic
from pipserver.notifications.outbox import Message, Undelivered, enqueue

MOST_WEBHOOKS = 20
LONGEST_URL = 2_000
TOPICS = [topic for topic in Topic if topic is not Topic.UNDELIVERED]
UNDISPATCHED = select(notices).where(notices.c.dispatched.is_(False)).order_by(notices.c.id).limit(200)


class Webhook(NamedTuple):
    id: int
    url: str
    secret: str
    topics: list[str]
    created: str


def all_webhooks(conn: Connection) -> list[Webhook]:
    rows = conn.execute(select(webhooks).order_by(webhooks.c.id))
    return [Webhook(row.id, row.url, row.secret, row.topics.split(), row.created) for row in rows]


def list_webhooks(conn: Connection, actor: Actor) -> list[Webhook]:
    actor.must_be_admin()
    return all_webhooks(conn)


def add_webhook(tx: Connection, actor: Actor, url: str, topics: Collection[str]) -> Webhook:
    known, url = list_webhooks(tx, actor), _clean_url(url)
    if not topics or not set(topics) <= set(TOPICS):
        raise Invalid({"topics": f"Choose one or more of: {', '.join(TOPICS)}."})
    if any(webhook.url == url for webhook in known):
        raise Invalid({"url": "There is a webhook with this address. To change its topics or secret, remove it first."})
    if len(known) >= MOST_WEBHOOKS:
        raise Conflict(f"A server can have {MOST_WEBHOOKS} webhooks. Remove one first.")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    chosen = " ".join(topic for topic in TOPICS if topic in topics)
    webhook_id = bulk.insert_one(tx, webhooks, {"url": url, "secret": secret, "topics": chosen, "created": now()})
    # The path of a chat tool's address is a secret, so the log has the host alone.
    log_event(tx, AccountEvent.WEBHOOK_ADDED, actor.name, actor.name, f"to {urlsplit(url).hostname}")
    return _find(tx, actor, webhook_id)


def remove_webhook(tx: Connection, actor: Actor, webhook_id: int) -> None:
    """What was still to be sent to it goes too."""
    webhook = _find(tx, actor, webhook_id)
    tx.execute(delete(outbox_table).where(outbox_table.c.webhook_id == webhook_id))
    tx.execute(delete(webhooks).where(webhooks.c.id == webhook_id))
    log_event(tx, AccountEvent.WEBHOOK_REMOVED, actor.name, actor.name, f"to {urlsplit(webhook.url).hostname}")


def send_test(tx: Connection, actor: Actor, webhook_id: int) -> None:
    body = json.dumps({"type": "test", "timestamp": now(), "text": "A test from pipserver.", "data": {}})
    enqueue(tx, "A test", body, webhook_id=_find(tx, actor, webhook_id).id)


def dispatch_notices(tx: Connection, settings: Settings) -> None:
    """Puts each new notice in the outbox, once for every webhook that wants it."""
    new, hooks = tx.execute(UNDISPATCHED).all(), all_webhooks(tx)
    for notice in new:
        for webhook in hooks:
            if notice.topic in webhook.topics and notice.time >= webhook.created:
                enqueue(tx, Topic(notice.topic).label, _payload(tx, settings, notice), webhook_id=webhook.id)
    tx.execute(update(notices).where(notices.c.id.in_([notice.id for notice in new])).values(dispatched=True))


def call_webhook(webhook: Webhook, message: Message) -> None:
    """Raises `Undelivered` unless it answers with success. The answer's body is never read."""
    import requests  # slow to load, and most servers have no webhook
    from standardwebhooks import Webhook as Signer

    present = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "pipserver",
        "webhook-id": message.key,
        "webhook-timestamp": str(int(present.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(message.key, present, message.body),
    }
    options: Any = {"headers": headers, "timeout": outbox.PATIENCE, "allow_redirects": False, "stream": True}
    try:
        with requests.post(webhook.url, message.body.encode(), **options) as answer:
            status = answer.status_code
    # The library's own messages quote the address, which may hold a secret.
    except requests.Timeout:
        raise Undelivered(f"It did not answer within {outbox.PATIENCE:g} seconds.") from None
    except requests.exceptions.SSLError:
        raise Undelivered("No secure connection could be made. Check its certificate.") from None
    except (OSError, ValueError):
        raise Undelivered("It could not be reached, or it broke the connection off.") from None
    if 300 <= status < 400:
        raise Undelivered(f"It answered {status}, and redirects are not followed. Give the final address.")
    if not 200 <= status < 300:
        raise Undelivered(f"It answered {status}.", final=status == 410)


def _payload(conn: Connection, settings: Settings, notice: Any) -> str:
    url, words = settings.address + notice.path, f"{Topic(notice.topic).label}."
    data = {"scenario_id": notice.scenario_id, "url": url}
    if settings.send_case_content:
        people = select(users.c.name).join(inbox).where(inbox.c.notice_id == notice.id).order_by(users.c.key)
        words = notice.text
        data |= {"text": words, "people": conn.scalars(people).all()}
    # Chat tools show `text`, and would take what stands in angle brackets for a command.
    text = f"{html.escape(words, quote=False)} {url}"
    return json.dumps({"type": notice.topic, "timestamp": notice.time, "text": text, "data": data})


def _find(conn: Connection, actor: Actor, webhook_id: int) -> Webhook:
    for webhook in list_webhooks(conn, actor):
        if webhook.id == webhook_id:
            return webhook
    raise NotFound("There is no such webhook.")


def _clean_url(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or len(url) > LONGEST_URL or not url.isprintable() or " " in url or "\\" in url:
        raise Invalid({"url": f"Give an https:// or http:// address of up to {LONGEST_URL:,} characters."})
    return url
