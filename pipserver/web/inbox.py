"""One's own notifications, and how they come by mail."""

from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from marshmallow import fields

from pipserver.errors import NotFound, Refusal
from pipserver.ledger.scenario import load_in_any_role
from pipserver.notifications import inbox
from pipserver.notifications.mailboxes import Frequency, mailbox_of, set_mailbox
from pipserver.web import actor, allow, db
from pipserver.web.confirming import confirm
from pipserver.web.forms import Form, Text, local_url, show_again, whole_number
from pipserver.web.paging import Page

blueprint = Blueprint("inbox", __name__)


class AddressForm(Form):
    address = Text()


class FrequencyForm(Form):
    frequency = fields.Enum(Frequency, by_value=True)


@blueprint.app_template_global()
def unread_count() -> int:
    try:
        with db.read() as conn:
            return inbox.count_unread(conn, actor)
    except Refusal:  # the page that says the database is away has a menu too
        return 0


@blueprint.get("/inbox")
@allow.signed_in
def index() -> str:
    page = Page.requested()
    with db.read() as conn:
        items, total = inbox.list_items(conn, actor, limit=page.size, offset=page.start)
    return render_template("notifications/inbox.html", items=items, total=total, page=page)


@blueprint.post("/inbox/<int:item_id>")
@allow.signed_in
def open_item(item_id: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            return redirect(local_url(inbox.open_item(tx, actor, item_id).path))
    except NotFound as gone:  # as when they have left its scenario since the inbox was drawn
        flash(str(gone), "warning")
        return redirect(url_for(".index"))


@blueprint.post("/inbox/read")
@allow.signed_in
def mark_all_read() -> ResponseReturnValue:
    with db.write() as tx:
        inbox.mark_all_read(tx, actor, whole_number("up_to", 0))
    return redirect(url_for(".index"))


@blueprint.get("/signed/<int:number>")
@allow.signed_in
def signed(number: int) -> ResponseReturnValue:
    """News of a scenario's sign-off has one link for everyone. It leads to what each may see."""
    with db.read() as conn, suppress(NotFound):
        sees_results = load_in_any_role(conn, actor, number).is_read_by(actor)
        return redirect(url_for("signoff.index" if sees_results else "dissent.index", scenario_id=number))
    return redirect(url_for("home.index"))


@blueprint.get("/inbox/mail")
@allow.signed_in
def mail() -> str:
    with db.read() as conn:
        return render_template("notifications/mail.html", mailbox=mailbox_of(conn, actor.name))


@blueprint.post("/inbox/mail/address")
@allow.signed_in
def set_address() -> ResponseReturnValue:
    try:
        form = AddressForm.read()
        confirm()
        with db.write() as tx:
            mailbox = set_mailbox(tx, actor, actor.name, form.address)
    except Refusal as refusal:
        return show_again(refusal, mail)
    flash(f"Your mail goes to {mailbox.address}." if mailbox.address else "You have no mail address here now.")
    return redirect(url_for(".mail"))


@blueprint.post("/inbox/mail/frequency")
@allow.signed_in
def set_frequency() -> ResponseReturnValue:
    try:
        form = FrequencyForm.read()
        with db.write() as tx:
            set_mailbox(tx, actor, actor.name, frequency=form.frequency)
    except Refusal as refusal:
        return show_again(refusal, mail)
    flash("Your choice is saved.")
    return redirect(url_for(".mail"))
