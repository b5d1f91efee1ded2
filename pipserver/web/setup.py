"""Creating a scenario, and the first page of its set-up: what to do next, its hypotheses and its wording."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.estimates.known import known_but_uncovered
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import MOST_HYPOTHESES, Hypothesis
from pipserver.notation.names import clean_name
from pipserver.results.result import calls, standing
from pipserver.scenarios.defining import create_scenario, describe_scenario
from pipserver.scenarios.faults import Faults, fields_renamed
from pipserver.scenarios.hypotheses import clean_hypotheses, describe_priors, priors_once_admitted, uncovered_data
from pipserver.scenarios.priors import parse_priors
from pipserver.web import actor, allow, db
from pipserver.web.editing import catch_up, done
from pipserver.web.forms import Form, Text, show_again

blueprint = Blueprint("setup", __name__)
blueprint.add_app_template_global(standing)
blueprint.add_app_template_global(calls, "decision_calls")

SHOWN_MISSING = 20


class WordingForm(Form):
    name = Text()
    description = Text()


@blueprint.get("/scenarios/new")
@allow.supervisor
def create() -> str:
    return render_template("setup/create.html", most=MOST_HYPOTHESES, last_used=max(_used_rows(), default=0))


@blueprint.post("/scenarios/new")
@allow.supervisor
def save_new() -> ResponseReturnValue:
    try:
        form = WordingForm.read()
        hypotheses = _checked_hypotheses(form.name)
        with db.write() as tx:
            scenario = create_scenario(tx, actor, form.name, hypotheses, form.description)
    except Refusal as refusal:
        return show_again(refusal, create)
    flash(f"Created the scenario, with priors of {describe_priors(scenario.setup)}.")
    return redirect(url_for(".index", scenario_id=scenario.id))


def _cell(row: int, part: str) -> str:
    return request.form.get(f"hypotheses.{row}.{part}", "")


def _used_rows() -> list[int]:
    return [row for row in range(MOST_HYPOTHESES) if _cell(row, "name").strip() or _cell(row, "prior").strip()]


def _checked_hypotheses(name: str) -> list[Hypothesis]:
    """The hypotheses typed. The scenario's name is checked with them, so that one refusal shows all that is wrong."""
    rows, faults = _used_rows(), Faults()
    with faults.under():
        clean_name(name)
    # Blank rows are skipped, so a message must find its way back to its row.
    on_its_row = {f"hypotheses.{place}.name": f"hypotheses.{row}.name" for place, row in enumerate(rows)}
    with faults.under(), fields_renamed(on_its_row):
        clean_hypotheses([Hypothesis(_cell(row, "name")) for row in rows])
    with faults.under():
        priors = parse_priors({f"hypotheses.{row}.prior": _cell(row, "prior") for row in rows})
    faults.refuse()
    return [Hypothesis(_cell(row, "name"), prior) for row, prior in zip(rows, priors, strict=True)]


@blueprint.get("/scenarios/<int:scenario_id>/setup")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        known = known_but_uncovered(conn, scenario)
        # Those that only a supervisor can complete come first.
        missing = sorted(uncovered_data(conn, scenario), key=lambda number: number not in known)[:SHOWN_MISSING]
        data = read_data(conn, scenario, missing)
    return render_template(
        "setup/index.html",
        scenario=scenario,
        priors=priors_once_admitted(scenario.setup),
        missing=[data[number] for number in missing],
        known=known,
    )


@blueprint.post("/scenarios/<int:scenario_id>/setup")
@allow.scenario_supervisor
def save_wording(scenario_id: int) -> ResponseReturnValue:
    def filled_in(scenario: Scenario) -> dict[str, str]:
        return {"name": scenario.name, "description": scenario.setup.description}

    try:
        with db.write() as tx:
            before = catch_up(tx, scenario_id, filled_in)
            form = WordingForm.read()
            after = describe_scenario(tx, actor, scenario_id, form.name, form.description)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return done(before, after, "Saved the wording.", ".index")
