"""For admins: the addresses that are told of events."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.notifications import webhooks
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, Several, Text, show_again

blueprint = Blueprint("webhooks", __name__, url_prefix="/admin/webhooks")


class WebhookForm(Form):
    url = Text()
    topics = Several()


@blueprint.get("")
@allow.admin
def index() -> str:
    with db.read() as conn:
        rows = webhooks.list_webhooks(conn, actor)
    return render_template("notifications/webhooks.html", rows=rows, topics=webhooks.TOPICS)


@blueprint.post("")
@allow.admin
def add() -> ResponseReturnValue:
    try:
        form = WebhookForm.read()
        with db.write() as tx:
            webhooks.add_webhook(tx, actor, form.url, form.topics)
    except Refusal as refusal:
        return show_again(refusal, index)
    flash("The webhook is added. Give its secret to the receiver, which checks each call with it.")
    return redirect(url_for(".index"))


@blueprint.post("/<int:webhook_id>/test")
@allow.admin
def send_test(webhook_id: int) -> ResponseReturnValue:
    with db.write() as tx:
        webhooks.send_test(tx, actor, webhook_id)
    flash("A test is on its way. Reload this page to see how it went.")
    return redirect(url_for("deliveries.index"))


@blueprint.post("/<int:webhook_id>/removal")
@allow.admin
def remove(webhook_id: int) -> ResponseReturnValue:
    with db.write() as tx:
        webhooks.remove_webhook(tx, actor, webhook_id)
    flash("The webhook is removed.")
    return redirect(url_for(".index"))
