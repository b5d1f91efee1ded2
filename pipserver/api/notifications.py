"""The inbox, mail settings, webhooks, and what became of each message."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.accounts.logins import confirm_password
from pipserver.accounts.users import get_user
from pipserver.api import Blueprint, Paging, actor, allow, db, page_of, paged, transaction
from pipserver.api.describing import optional, required
from pipserver.api.paging import on_page
from pipserver.api.writing import reveals_secret
from pipserver.http.context import visitor
from pipserver.http.limits import LARGEST_INTEGER
from pipserver.notifications import inbox, outbox, webhooks
from pipserver.notifications.mailboxes import Frequency, mailbox_of, set_mailbox
from pipserver.notifications.notices import Topic

blueprint = Blueprint("notifications", __name__, description="The inbox, mail settings, webhooks and deliveries.")


class InboxItem(Schema):
    id = fields.Integer(required=True)
    time = fields.String(required=True)
    topic = fields.String(required=True, validate=validate.OneOf([topic.value for topic in Topic]))
    scenario_id = required(fields.Integer, "Null for an item that sums up many scenarios.", allow_none=True)
    text = fields.String(required=True)
    path = required(fields.String, "The page that it leads to.")
    read = fields.Boolean(required=True)


class InboxFilter(Paging):
    unread = optional(fields.Boolean, "Only what has not been read.", load_default=False)


class InboxReading(Schema):
    up_to = required(fields.Integer, "The id of the newest item to mark.", validate=validate.Range(0, LARGEST_INTEGER))


class MailSettings(Schema):
    address = required(fields.String, "Empty if there is none.")
    frequency = fields.String(required=True, validate=validate.OneOf([one.value for one in Frequency]))


class MailChange(Schema):
    address = optional(fields.String, "Empty removes it.")
    frequency = fields.Enum(Frequency, by_value=True)


class OwnMailChange(MailChange):
    current_password = optional(fields.String, "Needed with `address`, since reset links go there.")


class NewWebhook(Schema):
    url = fields.String(required=True)
    topics = fields.List(
        fields.String(validate=validate.OneOf([topic.value for topic in webhooks.TOPICS])),
        load_default=[topic.value for topic in webhooks.TOPICS],
    )


class WebhookSchema(Schema):
    id = fields.Integer(required=True)
    url = fields.String(required=True)
    topics = fields.List(fields.String(), required=True)
    secret = required(fields.String, "With which the receiver checks each call's signature.")
    created = fields.String(required=True)


class DeliverySchema(Schema):
    id = fields.Integer(required=True)
    created = fields.String(required=True)
    channel = fields.String(required=True, validate=validate.OneOf(["mail", "webhook"]))
    to = fields.String(required=True)
    subject = fields.String(required=True)
    state = fields.String(required=True, validate=validate.OneOf([state.value for state in outbox.State]))
    tries = fields.Integer(required=True)
    due = required(fields.String, "The time of the next try, or of the last if there will be no more.")
    fault = required(fields.String, "Why the last try failed.")


class DeliveryFilter(Paging):
    troubled = optional(fields.Boolean, "Only what has failed, or is to be tried again.", load_default=False)


class Retried(Schema):
    messages = fields.Integer(required=True)


@blueprint.get("/inbox")
@allow.signed_in
@blueprint.arguments(InboxFilter, location="query")
@blueprint.response(200, page_of(InboxItem))
def list_inbox(query: dict[str, Any]) -> Any:
    """List your notifications, newest first."""
    with db.read() as conn:
        return paged(*inbox.list_items(conn, actor, **query), query)


@blueprint.post("/inbox/read")
@allow.signed_in
@blueprint.arguments(InboxReading)
@blueprint.response(204)
def mark_read(body: dict[str, Any]) -> None:
    """Mark your notifications as read."""
    inbox.mark_all_read(transaction(), actor, body["up_to"])


@blueprint.get("/me/mail")
@allow.signed_in
@blueprint.response(200, MailSettings)
def own_mail() -> Any:
    """Read your mail address, and how often you get mail."""
    with db.read() as conn:
        return mailbox_of(conn, actor.name)


@blueprint.patch("/me/mail")
@allow.signed_in
@reveals_secret
@blueprint.arguments(OwnMailChange)
@blueprint.response(200, MailSettings)
@blueprint.alt_response(429, description="Too many wrong passwords.")
def change_own_mail(body: dict[str, Any]) -> Any:
    """Change your mail address, or how often you get mail."""
    password = body.pop("current_password", "")
    if "address" in body:
        confirm_password(db, actor, password, visitor())
    return set_mailbox(transaction(), actor, actor.name, **body)


@blueprint.get("/users/<int:user_id>/mail")
@allow.admin
@blueprint.response(200, MailSettings)
def user_mail(user_id: int) -> Any:
    """Read someone's mail settings."""
    with db.read() as conn:
        return mailbox_of(conn, get_user(conn, actor, user_id).name)


@blueprint.patch("/users/<int:user_id>/mail")
@allow.admin
@blueprint.arguments(MailChange)
@blueprint.response(200, MailSettings)
def change_user_mail(body: dict[str, Any], user_id: int) -> Any:
    """Change someone's mail settings."""
    return set_mailbox(transaction(), actor, get_user(transaction(), actor, user_id).name, **body)


@blueprint.get("/webhooks")
@allow.admin
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(WebhookSchema))
def list_webhooks(query: dict[str, Any]) -> Any:
    """List the webhooks."""
    with db.read() as conn:
        every = webhooks.list_webhooks(conn, actor)
    return paged(on_page(every, query), len(every), query)


@blueprint.post("/webhooks")
@allow.admin
@blueprint.arguments(NewWebhook)
@blueprint.response(201, WebhookSchema)
def add_webhook(body: dict[str, Any]) -> Any:
    """Add a webhook, by default for every topic."""
    return webhooks.add_webhook(transaction(), actor, **body)


@blueprint.post("/webhooks/<int:webhook_id>/test")
@allow.admin
@blueprint.response(204)
def test_webhook(webhook_id: int) -> None:
    """Queue a call of the type `test`."""
    webhooks.send_test(transaction(), actor, webhook_id)


@blueprint.delete("/webhooks/<int:webhook_id>")
@allow.admin
@blueprint.response(204)
def remove_webhook(webhook_id: int) -> None:
    """Remove a webhook, with all that was still to be sent to it."""
    webhooks.remove_webhook(transaction(), actor, webhook_id)


@blueprint.get("/deliveries")
@allow.admin
@blueprint.arguments(DeliveryFilter, location="query")
@blueprint.response(200, page_of(DeliverySchema))
def list_deliveries(query: dict[str, Any]) -> Any:
    """List mail and webhook calls, newest first, with what became of each."""
    with db.read() as conn:
        return paged(*outbox.list_deliveries(conn, actor, **query), query)


@blueprint.post("/deliveries/again")
@allow.admin
@blueprint.response(200, Retried)
def try_again() -> Any:
    """Try again now whatever has not got through."""
    return {"messages": outbox.try_again(transaction(), actor)}
