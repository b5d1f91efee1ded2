"""Checking the record: one scenario's for its supervisors, and everyone's for admins."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.ledger.verification.verifying import Verdict, supervised_if_readable, verify_for
from pipserver.web import actor, allow, attempt, db

blueprint = Blueprint("verify", __name__)


@blueprint.route("/scenarios/<int:scenario_id>/verify", methods=["GET", "POST"])
@allow.scenario_supervisor
def one(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        if scenario := supervised_if_readable(conn, actor, scenario_id):
            return render_template("trail/verify.html", scenario=scenario, verdict=_if_asked(conn, scenario_id))
        # No form can be sent to a scenario that cannot be loaded, so this does not wait to be asked.
        return render_template("trail/verify_damaged.html", verdict=verify_for(conn, actor, scenario_id))


@blueprint.route("/verify", methods=["GET", "POST"])
@allow.admin
def everything() -> ResponseReturnValue:
    with db.read() as conn:
        return render_template("trail/verify_everything.html", verdict=_if_asked(conn, None))


def _if_asked(conn: Connection, scenario_id: int | None) -> Verdict | None:
    """It changes nothing, but it reads every row, so following a link does not start it."""
    if request.method == "POST":
        with attempt():
            head = request.form.get("head", "").strip()
            return verify_for(conn, actor, scenario_id, [head] if head else [])
    return None
