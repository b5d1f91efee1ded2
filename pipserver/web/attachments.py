"""A scenario's links and files: listing, adding, opening, removing and destroying them."""

from collections.abc import Collection

from flask import Blueprint, Response, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pipserver.casefile import attaching
from pipserver.casefile.attaching import Limits
from pipserver.errors import Invalid, Refusal
from pipserver.http.attachments import offered, send_attachment
from pipserver.ledger.attachments import Attachment, attachments_of, read_attachment, read_attachments
from pipserver.ledger.rows import read_data, read_datum
from pipserver.ledger.scenario import Scenario, load, load_as_member
from pipserver.notation.display import count, file_size
from pipserver.web import actor, allow, db, settings, uploads
from pipserver.web.forms import Form, ReasonForm, Text, Ticked, show_again
from pipserver.web.paging import Page

blueprint = Blueprint("attachments", __name__)
blueprint.add_app_template_filter(file_size)


class LinksForm(Form):
    links = Text()


class DestructionForm(ReasonForm):
    sure = Ticked()


@blueprint.app_template_global()
def attachments_beside(scenario: Scenario, data: Collection[int]) -> dict[int | None, list[Attachment]]:
    """What to show beside each of these data."""
    with db.read() as conn:
        return attaching.standing_on(conn, scenario, data)


@blueprint.app_template_global()
def attachment_limits() -> Limits:
    return Limits.of(settings)


@blueprint.get("/scenarios/<int:scenario_id>/attachments")
@allow.member
def index(scenario_id: int) -> str:
    page = Page.requested()
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        every = read_attachments(conn, scenario)
        seen = [one for one in reversed(every) if attaching.may_see(scenario, actor, one)]
        data = read_data(conn, scenario, {one.datum for one in page.of(seen) if one.datum is not None})
    return render_template(
        "casefile/attachments.html",
        scenario=scenario,
        attachments=seen,
        data=data,
        used=attaching.space_used(every),
        page=page,
    )


@blueprint.get("/scenarios/<int:scenario_id>/data/<int:datum>/attachments")
@allow.member
def of_datum(scenario_id: int, datum: int) -> str:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        row, every = read_datum(conn, scenario, datum), attachments_of(conn, scenario, [datum])
    return render_template(
        "casefile/of_datum.html",
        scenario=scenario,
        datum=row,
        attachments=[one for one in every if attaching.may_see(scenario, actor, one)],
        may_add=attaching.adds_without_review(scenario, actor),
    )


@blueprint.post("/scenarios/<int:scenario_id>/data/<int:datum>/attachments")
@allow.member
@uploads
def add(scenario_id: int, datum: int) -> ResponseReturnValue:
    try:
        new = offered(LinksForm.read().links.splitlines())
        added = attaching.attach(db, actor, scenario_id, datum, new, Limits.of(settings))
    except Refusal as refusal:
        return show_again(refusal, of_datum, scenario_id, datum)
    flash(f"Added {count(len(added), 'attachment')}.")
    return redirect(url_for(".of_datum", scenario_id=scenario_id, datum=datum))


@blueprint.get("/scenarios/<int:scenario_id>/attachments/<int:number>")
@allow.member
def show(scenario_id: int, number: int) -> str:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        attachment = attaching.attachment_for(conn, actor, scenario, number)
        datum = None if attachment.datum is None else read_datum(conn, scenario, attachment.datum)
    return render_template("casefile/attachment.html", scenario=scenario, attachment=attachment, datum=datum)


@blueprint.get("/scenarios/<int:scenario_id>/attachments/<int:number>/file")
@allow.member
def download(scenario_id: int, number: int) -> Response:
    return send_attachment(scenario_id, number)


@blueprint.get("/scenarios/<int:scenario_id>/attachments/<int:number>/picture")
@allow.member
def picture(scenario_id: int, number: int) -> Response:
    return send_attachment(scenario_id, number, preview=True)


@blueprint.post("/scenarios/<int:scenario_id>/attachments/<int:number>/removal")
@allow.scenario_supervisor
def remove(scenario_id: int, number: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            attaching.remove(tx, actor, scenario_id, number, ReasonForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, show, scenario_id, number)
    flash("Removed it. Analysts no longer see it beside the datum.")
    return redirect(url_for(".show", scenario_id=scenario_id, number=number))


@blueprint.get("/admin/scenarios/<int:scenario>/attachments/<int:number>/destruction")
@allow.admin
def destruction(scenario: int, number: int) -> str:
    with db.read() as conn:
        loaded = load(conn, scenario)
        attachment = read_attachment(conn, loaded, number)
    return render_template("casefile/destroy.html", scenario=loaded, attachment=attachment)


@blueprint.post("/admin/scenarios/<int:scenario>/attachments/<int:number>/destruction")
@allow.admin
def destroy(scenario: int, number: int) -> ResponseReturnValue:
    try:
        form = DestructionForm.read()
        if not form.sure:
            raise Invalid({"sure": "Tick the box, since this cannot be undone."})
        done = attaching.destroy(db, actor, scenario, number, form.reason)
    except Refusal as refusal:
        return show_again(refusal, destruction, scenario, number)
    if done.elsewhere:
        flash(
            f"The same file is still attached in {count(len(done.elsewhere), 'other scenario')}, "
            f"such as “{done.elsewhere[0]}”.",
            "warning",
        )
    if not done.erased:
        flash(
            "Nobody can open the file now, but a long read, such as a backup, keeps its bytes on the disk. "
            "When that has ended, send this form again.",
            "warning",
        )
        return redirect(url_for(".destruction", scenario=scenario, number=number))
    flash("The file is destroyed, and its bytes are wiped.")
    return redirect(url_for(".show", scenario_id=scenario, number=number))
