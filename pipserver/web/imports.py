"""A supervisor's imports: uploading with a preview, the list of those made, and withdrawing one."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.imports import past_imports
from pipserver.web import actor, allow, attempt, db, real, uploads, whole_number
from pipserver.web.uploading import FORM, upload

blueprint = Blueprint("imports", __name__)

PER_PAGE = 20


@blueprint.route("/imports", methods=["GET", "POST"])
@allow.supervisor
@uploads
def index() -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            return upload(request.form.get("scenario"), request.form.get("analyst"))
    page = whole_number("page")
    with db.read() as conn:
        past, total = past_imports.list_imports(conn, actor, PER_PAGE, (page - 1) * PER_PAGE)
    return render_template("imports/index.html", past=past, total=total, page=page, per_page=PER_PAGE, **FORM)


@blueprint.route("/imports/<int:batch_id>", methods=["GET", "POST"])
@allow.supervisor
def show(batch_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            past_imports.withdraw(real(db), actor, batch_id, request.form.get("reason", ""))
            flash("Withdrawn. Its estimates no longer count, and the trail says why.")
            return redirect(url_for(".show", batch_id=batch_id))
    page = whole_number("page")
    with db.read() as conn:
        past = past_imports.past_import(conn, actor, batch_id, PER_PAGE, (page - 1) * PER_PAGE)
    return render_template("imports/show.html", past=past, page=page, per_page=PER_PAGE)
