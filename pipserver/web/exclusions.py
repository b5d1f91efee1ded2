"""Excluding a datum, an estimate or an analyst, and restoring them, with the effect shown first."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Refusal
from pipserver.estimates.ratios import in_words
from pipserver.ledger.admissions import describe_proposed_again
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.rows import read_data, read_datum, read_estimates
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.scenarios.exclusions import Subject, analysts_of, excluded, identify, prepare_exclusion
from pipserver.web import actor, allow, db, whole_number
from pipserver.web.editing import Plan, effect_of, may_refit, must_be_as_seen, store
from pipserver.web.forms import Form, Ticked, show_again
from pipserver.web.paging import Page

blueprint = Blueprint("exclusions", __name__, url_prefix="/scenarios/<int:scenario_id>")


class ExclusionForm(Form):
    restore = Ticked()  # the form says which way it goes, so that sending it twice cannot undo it


@blueprint.get("/exclusions")
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    page = Page.requested()
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        subjects = excluded(scenario.setup)
        shown = page.of(subjects)
        data = read_data(conn, scenario, (subject.datum for subject in shown if subject.datum is not None))
        analysts = [name for name in analysts_of(conn, scenario) if name not in scenario.setup.excluded_analysts]
    return render_template(
        "setup/exclusions.html",
        scenario=scenario,
        subjects=shown,
        data=data,
        analysts=analysts,
        page=page,
        total=len(subjects),
    )


@blueprint.route("/data/<int:datum>/exclusion", methods=["GET", "POST"])
@allow.scenario_supervisor
@may_refit
def datum(scenario_id: int, datum: int) -> ResponseReturnValue:
    return _confirm(scenario_id, Subject(datum))


@blueprint.route("/data/<int:datum>/estimate-exclusion", methods=["GET", "POST"])
@allow.scenario_supervisor
@may_refit
def estimate(scenario_id: int, datum: int) -> ResponseReturnValue:
    """Where the address does not settle which estimate is meant, it offers the choice."""
    analyst, repeat = request.args.get("analyst"), whole_number("repeat", 0)
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        name, setup = read_datum(conn, scenario, datum).name, scenario.setup
        sittings = {
            Subject(datum, row.analyst, row.repeat): in_words(setup, row.unpacked())
            for row in not_withdrawn(setup, read_estimates(conn, scenario, [datum]))
            if row.analyst
        }
    theirs = [subject for subject in sittings if subject.analyst == analyst]
    if analyst and (repeat or len(theirs) == 1):
        subject = Subject(datum, analyst, repeat or theirs[0].repeat)
        return _confirm(scenario_id, subject, sittings.get(subject))
    return render_template("setup/choose_estimate.html", scenario=scenario, name=name, sittings=sittings)


@blueprint.route("/analyst-exclusion", methods=["GET", "POST"])
@allow.scenario_supervisor
@may_refit
def analyst(scenario_id: int) -> ResponseReturnValue:
    if name := request.args.get("analyst"):
        return _confirm(scenario_id, Subject(analyst=name))
    with db.read() as conn:
        load_as_supervisor(conn, actor, scenario_id)
    return redirect(url_for(".index", scenario_id=scenario_id))


def _confirm(scenario_id: int, subject: Subject, said: str | None = None) -> ResponseReturnValue:
    """Shows what excluding or restoring the subject would do, and does it when that form is sent."""
    if request.method != "POST":
        return _effect_page(scenario_id, subject, said)
    try:
        return store(_exclusion(scenario_id, subject, ExclusionForm.read().restore), ".index")
    except Refusal as refusal:
        return show_again(refusal, _effect_page, scenario_id, subject, said)


def _effect_page(scenario_id: int, subject: Subject, said: str | None) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        subject, words = identify(conn, scenario, subject)
    preview = effect_of(_exclusion(scenario_id, subject, restore=subject.why_excluded(scenario.setup) is not None))
    return render_template(
        "setup/exclude.html",
        scenario=scenario,
        subject=subject,
        words=words,
        said=said,
        preview=preview,
        proposed_again=describe_proposed_again(scenario.setup, preview.setup),
    )


def _exclusion(scenario_id: int, subject: Subject, restore: bool) -> Plan:
    def describe(scenario: Scenario) -> str:
        return f"It is now excluded because: {subject.why_excluded(scenario.setup)}"

    def plan(conn: Connection, reason: str) -> Prepared:
        # It may have been restored meanwhile, and excluded again for a reason that the sender has not seen.
        if restore and subject.why_excluded(load_as_supervisor(conn, actor, scenario_id).setup):
            must_be_as_seen(conn, scenario_id, describe)
        return prepare_exclusion(conn, actor, scenario_id, subject, reason, restore=restore)

    return plan
