"""Checking the record: one scenario's for its supervisors, and everyone's for admins."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from pipserver.errors import Invalid
from pipserver.http import heavy
from pipserver.ledger.verification.verifying import Verdict, supervised_if_readable, verify_for
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, Text, show_again

blueprint = Blueprint("verify", __name__)


class KeptHash(Form):
    head = Text()


@blueprint.get("/scenarios/<int:scenario_id>/verify")
@allow.scenario_supervisor
def one(scenario_id: int, verdict: Verdict | None = None) -> ResponseReturnValue:
    """The check changes nothing, but it reads every row, so following a link does not start it."""
    with db.read() as conn:
        if scenario := supervised_if_readable(conn, actor, scenario_id):
            return render_template("trail/verify.html", scenario=scenario, verdict=verdict)
        # No form can be sent to a scenario that cannot be loaded, so this does not wait to be asked.
        return render_template("trail/verify_damaged.html", verdict=verify_for(conn, actor, scenario_id))


@blueprint.post("/scenarios/<int:scenario_id>/verify")
@allow.scenario_supervisor
@heavy("Checking the record")
def check_one(scenario_id: int) -> ResponseReturnValue:
    try:
        return one(scenario_id, _check(scenario_id))
    except Invalid as refusal:
        return show_again(refusal, one, scenario_id)


@blueprint.get("/verify")
@allow.admin
def everything(verdict: Verdict | None = None) -> ResponseReturnValue:
    return render_template("trail/verify_everything.html", verdict=verdict)


@blueprint.post("/verify")
@allow.admin
@heavy("Checking every record")
def check_everything() -> ResponseReturnValue:
    try:
        return everything(_check(None))
    except Invalid as refusal:
        return show_again(refusal, everything)


def _check(scenario_id: int | None) -> Verdict:
    head = KeptHash.read().head.strip()
    with db.read() as conn:
        return verify_for(conn, actor, scenario_id, [head] if head else [])
