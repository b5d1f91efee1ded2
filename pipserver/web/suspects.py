"""Estimates that look inverted, beside what everyone else said."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.ledger.scenario import load_as_supervisor
from pipserver.results.suspects import confirm_estimate, suspect_data, suspicions
from pipserver.web import actor, allow, attempt, db, whole_number

blueprint = Blueprint("suspects", __name__)

PER_PAGE = 20


@blueprint.route("/scenarios/<int:scenario_id>/inverted", methods=["GET", "POST"])
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            estimate = whole_number("datum", -1, least=0), request.form.get("analyst", ""), whole_number("repeat")
            with db.write() as tx:
                confirm_estimate(tx, actor, scenario_id, *estimate, request.form.get("reason", ""))
            flash("The estimate is confirmed, and no longer flagged.")
            return redirect(url_for(".index", scenario_id=scenario_id))
    page = whole_number("page")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        numbers = suspect_data(conn, scenario)
        found = suspicions(conn, scenario, numbers[(page - 1) * PER_PAGE : page * PER_PAGE])
    shown = {"suspicions": found, "total": len(numbers), "page": page, "per_page": PER_PAGE}
    return render_template("home/suspects.html", scenario=scenario, **shown)
