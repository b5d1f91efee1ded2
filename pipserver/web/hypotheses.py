"""Changing priors, and rewording, proposing and retiring hypotheses."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Hypothesis, Setup
from pipserver.scenarios import hypotheses
from pipserver.scenarios.priors import as_percentages, retyped_priors, weight_for
from pipserver.web import actor, allow, whole_number
from pipserver.web.editing import Plan, catch_up, done, effect_of, locked, may_refit, must_be_as_seen, store, supervised
from pipserver.web.forms import ReasonForm, Text, previewing, show_again

blueprint = Blueprint("hypotheses", __name__, url_prefix="/scenarios/<int:scenario_id>")


class RewordingForm(ReasonForm):
    name = Text()
    description = Text()


class ProposalForm(RewordingForm):
    prior = Text()


@blueprint.get("/priors")
@allow.scenario_supervisor
def priors(scenario_id: int, preview: Scenario | None = None) -> str:
    scenario = supervised(scenario_id)
    shown = as_percentages(scenario.setup)
    return render_template("setup/priors.html", scenario=scenario, percentages=shown, preview=preview)


@blueprint.post("/priors")
@allow.scenario_supervisor
@may_refit
def save_priors(scenario_id: int) -> ResponseReturnValue:
    def plan(conn: Connection, reason: str) -> Prepared:
        scenario = must_be_as_seen(conn, scenario_id, _priors_in_words)
        return hypotheses.prepare_priors(conn, actor, scenario_id, _typed_priors(scenario.setup), reason)

    try:
        return priors(scenario_id, effect_of(plan)) if previewing() else store(plan, "setup.index")
    except Refusal as refusal:
        return show_again(refusal, priors, scenario_id)


def _typed_priors(setup: Setup) -> dict[int, float]:
    numbers = setup.numbers("active", "proposed")
    return retyped_priors(setup, {number: request.form.get(f"priors.{number}", "") for number in numbers})


def _priors_in_words(scenario: Scenario) -> str:
    setup = scenario.setup
    each = (f"{text} for “{setup.hypotheses[number].name}”" for number, text in as_percentages(setup).items())
    return f"The priors are now {', '.join(each)}."


@blueprint.get("/hypotheses/new")
@allow.scenario_supervisor
def propose(scenario_id: int) -> str:
    """`?hypothesis=` starts from a retired one."""
    scenario = supervised(scenario_id)
    again = dict(enumerate(scenario.setup.hypotheses)).get(whole_number("hypothesis", -1, least=0))
    return render_template("setup/propose.html", scenario=scenario, again=again)


@blueprint.post("/hypotheses/new")
@allow.scenario_supervisor
@heavy("Proposing the hypothesis")
def save_proposal(scenario_id: int) -> ResponseReturnValue:
    def plan(conn: Connection, reason: str) -> Prepared:
        form, setup = ProposalForm.read(), load_as_supervisor(conn, actor, scenario_id).setup
        new = Hypothesis(form.name, weight_for(setup, form.prior, "prior"), form.description)
        return hypotheses.prepare_proposal(conn, actor, scenario_id, new, reason)

    try:
        return store(plan, "setup.index")
    except Refusal as refusal:
        return show_again(refusal, propose, scenario_id)


@blueprint.get("/hypotheses/<int:hypothesis>/edit")
@allow.scenario_supervisor
def reword(scenario_id: int, hypothesis: int) -> str:
    scenario = supervised(scenario_id)
    return render_template(
        "setup/reword.html", scenario=scenario, hypothesis=hypotheses.numbered(scenario.setup, hypothesis)
    )


@blueprint.post("/hypotheses/<int:hypothesis>/edit")
@allow.scenario_supervisor
def save_rewording(scenario_id: int, hypothesis: int) -> ResponseReturnValue:
    def filled_in(scenario: Scenario) -> dict[str, str]:
        old = hypotheses.numbered(scenario.setup, hypothesis)
        return {"name": old.name, "description": old.description}

    try:
        with locked(scenario_id) as tx:
            before = catch_up(tx, scenario_id, filled_in)
            form = RewordingForm.read()
            after = hypotheses.reword_hypothesis(
                tx, actor, scenario_id, hypothesis, form.name, form.description, form.reason
            )
    except Refusal as refusal:
        return show_again(refusal, reword, scenario_id, hypothesis)
    return done(before, after, "Reworded the hypothesis.", "setup.index")


@blueprint.get("/hypotheses/<int:hypothesis>/retire")
@allow.scenario_supervisor
@may_refit
def retire(scenario_id: int, hypothesis: int) -> str:
    scenario, preview = supervised(scenario_id), effect_of(_retirement(scenario_id, hypothesis))
    return render_template("setup/retire.html", scenario=scenario, number=hypothesis, preview=preview)


@blueprint.post("/hypotheses/<int:hypothesis>/retire")
@allow.scenario_supervisor
@may_refit
def save_retirement(scenario_id: int, hypothesis: int) -> ResponseReturnValue:
    try:
        return store(_retirement(scenario_id, hypothesis), "setup.index")
    except Refusal as refusal:
        return show_again(refusal, retire, scenario_id, hypothesis)


def _retirement(scenario_id: int, hypothesis: int) -> Plan:
    def describe(scenario: Scenario) -> str:
        return f"The hypothesis is now “{hypotheses.numbered(scenario.setup, hypothesis).name}”."

    def plan(conn: Connection, reason: str) -> Prepared:
        must_be_as_seen(conn, scenario_id, describe)
        return hypotheses.prepare_retirement(conn, actor, scenario_id, hypothesis, reason)

    return plan
