"""Creating a scenario, and the first page of its set-up: what to do next, its hypotheses and its wording."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.estimates.known import known_but_uncovered
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.results.result import calls, standing
from pipserver.scenarios.defining import describe_scenario
from pipserver.scenarios.hypotheses import (
    describe_priors,
    live_names,
    priors_once_admitted,
    uncovered_data,
)
from pipserver.scenarios.wording_checks import CATCH_ALL, cover_every_case, overlaps
from pipserver.web import actor, allow, db, new_scenario
from pipserver.web.editing import catch_up, done, locked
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
    return new_scenario.draw_form()


@blueprint.post("/scenarios/new")
@allow.supervisor
def save_new() -> ResponseReturnValue:
    try:
        scenario = new_scenario.create_as_typed()
    except Refusal as refusal:
        return show_again(refusal, create)
    flash(f"Created the scenario, with priors of {describe_priors(scenario.setup)}.")
    return redirect(url_for(".index", scenario_id=scenario.id))


@blueprint.get("/scenarios/<int:scenario_id>/setup")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        known = known_but_uncovered(conn, scenario)
        # Those that only a supervisor can complete come first.
        missing = sorted(uncovered_data(conn, scenario), key=lambda number: number not in known)[:SHOWN_MISSING]
        data = read_data(conn, scenario, missing)
    names = live_names(scenario.setup)
    return render_template(
        "setup/index.html",
        scenario=scenario,
        priors=priors_once_admitted(scenario.setup),
        missing=[data[number] for number in missing],
        known=known,
        overlaps=overlaps(names),
        catch_all=None if cover_every_case(names) else CATCH_ALL,
    )


@blueprint.post("/scenarios/<int:scenario_id>/setup")
@allow.scenario_supervisor
def save_wording(scenario_id: int) -> ResponseReturnValue:
    def filled_in(scenario: Scenario) -> dict[str, str]:
        return {"name": scenario.name, "description": scenario.setup.description}

    try:
        with locked(scenario_id) as tx:
            before = catch_up(tx, scenario_id, filled_in)
            form = WordingForm.read()
            after = describe_scenario(tx, actor, scenario_id, form.name, form.description)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return done(before, after, "Saved the wording.", ".index")
