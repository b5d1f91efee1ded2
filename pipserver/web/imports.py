"""A supervisor's imports: uploading with a preview, the list of those made, and withdrawing one."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Conflict, Refusal
from pipserver.http import heavy
from pipserver.http.heavy_views import large_upload
from pipserver.imports import past_imports
from pipserver.web import actor, allow, db, real, uploads
from pipserver.web.forms import Form, Text, show_again
from pipserver.web.paging import CARDS, Page
from pipserver.web.uploading import FORM, upload

blueprint = Blueprint("imports", __name__)


class WithdrawalForm(Form):
    reason = Text()


@blueprint.get("/imports")
@allow.supervisor
def index() -> ResponseReturnValue:
    page = Page.requested(CARDS)
    with db.read() as conn:
        past, total = past_imports.list_imports(conn, actor, page.size, page.start)
    return render_template("imports/index.html", past=past, total=total, page=page, **FORM)


@blueprint.post("/imports")
@allow.supervisor
@uploads
@heavy("Importing", when=large_upload)
def send() -> ResponseReturnValue:
    try:
        return upload(request.form.get("scenario"), request.form.get("analyst"))
    except Refusal as refusal:
        return show_again(refusal, index)


@blueprint.get("/imports/<int:batch_id>")
@allow.supervisor
def show(batch_id: int) -> ResponseReturnValue:
    page = Page.requested(CARDS)
    with db.read() as conn:
        past = past_imports.past_import(conn, actor, batch_id, page.size, page.start)
    return render_template("imports/show.html", past=past, page=page)


@blueprint.get("/imports/<int:batch_id>/withdrawal")
@allow.supervisor
@heavy("Working out what withdrawing would change")
def preview_withdrawal(batch_id: int) -> ResponseReturnValue:
    page, withdrawals, obstacle = Page.requested(CARDS), [], ""
    with db.read() as conn:
        past = past_imports.past_import(conn, actor, batch_id, page.size, page.start)
        try:
            withdrawals = past_imports.preview_withdrawal(conn, actor, batch_id, page.size, page.start)
        except Conflict as closed:
            obstacle = str(closed)
    return render_template("imports/show.html", past=past, page=page, withdrawals=withdrawals, obstacle=obstacle)


@blueprint.post("/imports/<int:batch_id>")
@allow.supervisor
@heavy("Withdrawing the import")
def withdraw(batch_id: int) -> ResponseReturnValue:
    try:
        past_imports.withdraw(real(db), actor, batch_id, WithdrawalForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, preview_withdrawal, batch_id)
    flash("Withdrawn. What only this import brought no longer counts, and the trail says why.")
    return redirect(url_for(".show", batch_id=batch_id))
