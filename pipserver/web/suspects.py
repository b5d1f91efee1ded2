"""Estimates that look inverted, beside what everyone else said."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.results.suspects import confirm_estimate, suspect_data, suspicions
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, Text, WholeNumber, show_again
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("suspects", __name__)


class ConfirmationForm(Form):
    datum = WholeNumber()
    analyst = Text()
    repeat = WholeNumber()
    reason = Text()


@blueprint.get("/scenarios/<int:scenario_id>/inverted")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        numbers = suspect_data(conn, scenario)
        found = suspicions(conn, scenario, page.of(numbers))
    return render_template("scenario/suspects.html", scenario=scenario, suspicions=found, total=len(numbers), page=page)


@blueprint.post("/scenarios/<int:scenario_id>/inverted")
@allow.scenario_supervisor
def confirm(scenario_id: int) -> ResponseReturnValue:
    try:
        form = ConfirmationForm.read()
        with db.write() as tx:
            confirm_estimate(tx, actor, scenario_id, form.datum, form.analyst, form.repeat, form.reason)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash("The estimate is confirmed, and no longer flagged.")
    return redirect(url_for(".index", scenario_id=scenario_id))
