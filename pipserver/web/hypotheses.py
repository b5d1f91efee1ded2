"""Changing priors, and rewording, proposing and retiring hypotheses."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.challenge.previews import with_setup
from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Hypothesis, Setup
from pipserver.scenarios import hypotheses
from pipserver.scenarios.priors import as_percentages, retyped_priors, weight_for
from pipserver.web import actor, allow, db, whole_number
from pipserver.web.editing import catch_up, done, must_be_as_seen, supervised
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
def save_priors(scenario_id: int) -> ResponseReturnValue:
    try:
        if previewing():
            scenario = supervised(scenario_id)
            setup = hypotheses.with_priors(scenario.setup, _typed_priors(scenario.setup))
            return priors(scenario_id, scenario._replace(setup=setup))
        with db.write() as tx:
            before = must_be_as_seen(tx, scenario_id, _priors_in_words)
            weights, reason = _typed_priors(before.setup), ReasonForm.read().reason
            after = hypotheses.set_priors(tx, actor, scenario_id, weights, reason)
    except Refusal as refusal:
        return show_again(refusal, priors, scenario_id)
    return done(before, after, f"The priors are now {hypotheses.describe_priors(after.setup)}.", "setup.index")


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
    try:
        form = ProposalForm.read()
        with db.write() as tx:
            before = load_as_supervisor(tx, actor, scenario_id, lock=True)
            new = Hypothesis(form.name, weight_for(before.setup, form.prior, "prior"), form.description)
            after = hypotheses.propose_hypothesis(tx, actor, scenario_id, new, form.reason)
    except Refusal as refusal:
        return show_again(refusal, propose, scenario_id)
    if after.setup.numbers("proposed"):
        return done(before, after, "Proposed it. The analysts will be asked for its ratios.", "setup.index")
    return done(before, after, "Added the hypothesis.", "setup.index")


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
        with db.write() as tx:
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
@heavy("Working out the effect")
def retire(scenario_id: int, hypothesis: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        preview = with_setup(conn, scenario, hypotheses.retiring(scenario.setup, hypothesis), "all")
    return render_template("setup/retire.html", scenario=scenario, number=hypothesis, preview=preview)


@blueprint.post("/hypotheses/<int:hypothesis>/retire")
@allow.scenario_supervisor
@heavy("Retiring the hypothesis")
def save_retirement(scenario_id: int, hypothesis: int) -> ResponseReturnValue:
    def describe(scenario: Scenario) -> str:
        return f"The hypothesis is now “{hypotheses.numbered(scenario.setup, hypothesis).name}”."

    try:
        with db.write() as tx:
            before = must_be_as_seen(tx, scenario_id, describe)
            after = hypotheses.retire_hypothesis(tx, actor, scenario_id, hypothesis, ReasonForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, retire, scenario_id, hypothesis)
    return done(before, after, "Retired the hypothesis.", "setup.index")
