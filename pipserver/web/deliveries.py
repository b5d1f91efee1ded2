"""For admins: what became of the mail and the webhook calls."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.notation.display import count
from pipserver.notifications import outbox
from pipserver.notifications.mail import mail_test
from pipserver.web import actor, allow, db, settings
from pipserver.web.forms import show_again
from pipserver.web.paging import Page

blueprint = Blueprint("deliveries", __name__, url_prefix="/admin/deliveries")


@blueprint.get("")
@allow.admin
def index() -> str:
    page, only_troubled = Page.requested(), "troubled" in request.args
    with db.read() as conn:
        rows, total = outbox.list_deliveries(conn, actor, troubled=only_troubled, limit=page.size, offset=page.start)
        _, troubled = outbox.list_deliveries(conn, actor, troubled=True, limit=0)
    return render_template(
        "notifications/deliveries.html", rows=rows, total=total, page=page, troubled=troubled, filtered=only_troubled
    )


@blueprint.post("/again")
@allow.admin
def try_again() -> ResponseReturnValue:
    with db.write() as tx:
        flash(f"{count(outbox.try_again(tx, actor), 'message')} will be tried again now.")
    return redirect(url_for(".index"))


@blueprint.post("/test")
@allow.admin
def send_test() -> ResponseReturnValue:
    try:
        with db.write() as tx:
            flash(f"A test is on its way to {mail_test(tx, actor, settings)}. Reload this page to see how it went.")
    except Refusal as refusal:
        return show_again(refusal, index)
    return redirect(url_for(".index"))
