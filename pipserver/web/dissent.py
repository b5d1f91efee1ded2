"""The team's side of a sign-off: seeing what was signed, and dissenting from it."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.casefile import dissents
from pipserver.errors import Refusal
from pipserver.ledger.scenario import load_as_member
from pipserver.results.result import standing
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, Text, WholeNumber, show_again

blueprint = Blueprint("dissent", __name__, url_prefix="/scenarios/<int:scenario_id>/dissent")


class DissentForm(Form):
    text = Text()
    signed = WholeNumber(optional=True)
    entry = WholeNumber(optional=True)


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        sign_off = dissents.sign_off_for(conn, actor, scenario)
    odds = standing(scenario) if sign_off and sign_off.is_shown else None
    return render_template("discussion/dissent.html", scenario=scenario, sign_off=sign_off, odds=odds)


@blueprint.post("")
@allow.member
def send(scenario_id: int) -> ResponseReturnValue:
    try:
        form, done = DissentForm.read(), None
        with db.write() as tx:
            match request.form.get("_form"):
                case "see":
                    dissents.agree_to_see_result(tx, actor, scenario_id)
                case "take_back":
                    dissents.take_back_dissent(tx, actor, scenario_id, form.entry or 0)
                    done = "Your dissent is taken back."
                case _:
                    dissents.dissent(tx, actor, scenario_id, form.text, form.signed)
                    done = "Your dissent is attached, and the report now carries it."
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    if done:
        flash(done)
    return redirect(url_for(".index", scenario_id=scenario_id), 303)
