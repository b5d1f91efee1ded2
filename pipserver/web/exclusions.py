"""Excluding a datum, an estimate or an analyst, and restoring them, with the effect shown first."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.challenge.previews import with_exclusion_reversed
from pipserver.estimates.ratios import in_words
from pipserver.ledger.rows import read_data, read_datum, read_estimates
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.scenarios.exclusions import Subject, analysts_of, exclude, excluded, identify
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.setup import done

blueprint = Blueprint("exclusions", __name__, url_prefix="/scenarios/<int:scenario_id>")

PER_PAGE = 50


@blueprint.get("/exclusions")
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    page = whole_number("page")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        subjects = excluded(scenario.setup)
        shown = subjects[(page - 1) * PER_PAGE : page * PER_PAGE]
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
        per_page=PER_PAGE,
    )


@blueprint.route("/data/<int:datum>/exclusion", methods=["GET", "POST"])
@allow.scenario_supervisor
def datum(scenario_id: int, datum: int) -> ResponseReturnValue:
    return _confirm(scenario_id, Subject(datum))


@blueprint.route("/data/<int:datum>/estimate-exclusion", methods=["GET", "POST"])
@allow.scenario_supervisor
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
def analyst(scenario_id: int) -> ResponseReturnValue:
    if name := request.args.get("analyst"):
        return _confirm(scenario_id, Subject(analyst=name))
    with db.read() as conn:
        load_as_supervisor(conn, actor, scenario_id)
    return redirect(url_for(".index", scenario_id=scenario_id))


def _confirm(scenario_id: int, subject: Subject, said: str | None = None) -> ResponseReturnValue:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        subject, words = identify(conn, scenario, subject)
    if request.method == "POST":
        with attempt():
            # The form says which way it goes, so that sending it twice cannot undo it.
            restore = "restore" in request.form
            with db.write() as tx:
                after = exclude(tx, actor, scenario_id, subject, request.form.get("reason", ""), restore=restore)
            return done(scenario, after, f"{'Restored' if restore else 'Excluded'} {words}.", ".index")
    with db.read() as conn:
        preview = with_exclusion_reversed(conn, scenario, subject)
    return render_template(
        "setup/exclude.html", scenario=scenario, subject=subject, words=words, said=said, preview=preview
    )
