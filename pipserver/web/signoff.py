"""Signing off, and what follows it: the report, the outcome, reopening and the archive."""

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.casefile.dissents import dissents_from
from pipserver.errors import Refusal
from pipserver.exports.report import file_name, policy, write_report
from pipserver.http.heavy_views import heavy, very_large_scenario
from pipserver.ledger.scenario import Scenario, load_as_reader
from pipserver.results.attention import concerns
from pipserver.results.result import standing
from pipserver.scenarios import closing
from pipserver.trail.signings import reported, signings
from pipserver.web import actor, allow, db, whole_number
from pipserver.web.editing import done, locked, must_be_as_seen, supervised
from pipserver.web.forms import Form, Parsed, ReasonForm, Text, Ticked, show_again

blueprint = Blueprint("signoff", __name__, url_prefix="/scenarios/<int:scenario_id>")


def _outcome(text: str) -> closing.Outcome:
    for unscored in closing.UNSCORED:
        if text == unscored:
            return unscored
    if not text.isdecimal() or len(text) > 2:
        raise ValueError("Choose what turned out to be true.")
    return int(text)


class SigningForm(Form):
    statement = Text()
    shared = Ticked()


class OutcomeForm(ReasonForm):
    outcome = Parsed(_outcome, data_key="hypothesis")


@blueprint.get("/sign-off")
@allow.reader
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_reader(conn, actor, scenario_id)
        setup = scenario.setup
        return render_template(
            "signoff/index.html",
            scenario=scenario,
            odds=standing(scenario),
            signings=signings(conn, scenario),
            dissents=dissents_from(conn, scenario_id, setup.signed),
            concerns=concerns(conn, scenario) if scenario.is_supervised_by(actor) and not setup.signed else [],
            hypotheses=list(zip(setup.active, setup.names, strict=True)),
            outcome=closing.outcome_of(setup),
            outcome_in_words=closing.describe_outcome(setup),
        )


@blueprint.post("/sign-off")
@allow.scenario_supervisor
def sign(scenario_id: int) -> ResponseReturnValue:
    before = supervised(scenario_id)
    try:
        form = SigningForm.read()
        with db.write() as tx:
            after = closing.sign_off(tx, actor, scenario_id, form.statement, whole_number("seen", 0), form.shared)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return done(before, after, "The result is signed off.", ".index")


@blueprint.post("/resolution")
@allow.scenario_supervisor
def resolve(scenario_id: int) -> ResponseReturnValue:
    try:
        form = OutcomeForm.read()
        with locked(scenario_id) as tx:
            before = must_be_as_seen(tx, scenario_id, _outcome_now)
            after = closing.resolve(tx, actor, scenario_id, form.outcome, form.reason)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return done(before, after, f"Recorded that {closing.describe_outcome(after.setup)}.", ".index")


@blueprint.post("/resolution/retraction")
@allow.scenario_supervisor
def retract(scenario_id: int) -> ResponseReturnValue:
    try:
        with locked(scenario_id) as tx:
            before = must_be_as_seen(tx, scenario_id, _outcome_now)
            after = closing.retract_outcome(tx, actor, scenario_id, ReasonForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    status = "is still signed off" if after.setup.signed else "is open again"
    return done(before, after, f"Took back the outcome. The scenario {status}.", ".index")


@blueprint.post("/reopening")
@allow.scenario_supervisor
def reopen(scenario_id: int) -> ResponseReturnValue:
    def describe(scenario: Scenario) -> str:
        signed = f"It was signed off in entry {scenario.setup.signed}. " if scenario.setup.signed else ""
        return signed + _outcome_now(scenario)

    try:
        with locked(scenario_id) as tx:
            before = must_be_as_seen(tx, scenario_id, describe)
            after = closing.reopen(tx, actor, scenario_id, ReasonForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return done(before, after, "The scenario is open again.", ".index")


def _outcome_now(scenario: Scenario) -> str:
    return f"The record now says that {closing.describe_outcome(scenario.setup)}."


@blueprint.post("/archive")
@allow.scenario_supervisor
def archive(scenario_id: int) -> ResponseReturnValue:
    before, archived = supervised(scenario_id), request.form.get("archived") == "yes"
    with db.write() as tx:
        after = closing.archive(tx, actor, scenario_id, archived=archived)
    return done(before, after, f"The scenario is {'in' if archived else 'out of'} the archive.", ".index")


@blueprint.get("/report")
@allow.reader
@heavy("Writing the report", when=very_large_scenario)
def report(scenario_id: int) -> Response:
    with db.read() as conn:
        chosen = reported(conn, load_as_reader(conn, actor, scenario_id), whole_number("at", 0) or None)
        text = write_report(conn, chosen)
    disposition = f"{'attachment' if 'download' in request.args else 'inline'}; filename={file_name(chosen)}"
    return Response(text, headers={"Content-Disposition": disposition, "Content-Security-Policy": policy()})
