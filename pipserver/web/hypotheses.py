"""Changing priors, and rewording, proposing and retiring hypotheses."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.challenge.previews import with_setup
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios import hypotheses
from pipserver.scenarios.priors import parse_priors, weight_for
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.setup import done, opened

blueprint = Blueprint("hypotheses", __name__, url_prefix="/scenarios/<int:scenario_id>")


@blueprint.route("/priors", methods=["GET", "POST"])
@allow.scenario_supervisor
def priors(scenario_id: int) -> ResponseReturnValue:
    scenario, form, preview = opened(scenario_id), request.form, None
    shown = {n: f"{scenario.setup.hypotheses[n].prior:.6g}" for n in scenario.setup.numbers("active", "proposed")}
    if request.method == "POST":
        with attempt():
            typed = {f"priors.{number}": form.get(f"priors.{number}", "") for number in shown}
            parsed = zip(shown, parse_priors(typed), strict=True)
            # A weight that was left as shown keeps the digits that were not.
            weights = {number: weight for number, weight in parsed if typed[f"priors.{number}"] != shown[number]}
            if "preview" in form:
                preview = scenario._replace(setup=hypotheses.with_priors(scenario.setup, weights))
            else:
                with db.write() as tx:
                    after = hypotheses.set_priors(tx, actor, scenario_id, weights, form.get("reason", ""))
                return done(scenario, after, "Changed the priors.", "setup.index")
    return render_template("setup/priors.html", scenario=scenario, weights=shown, preview=preview)


@blueprint.route("/hypotheses/new", methods=["GET", "POST"])
@allow.scenario_supervisor
def propose(scenario_id: int) -> ResponseReturnValue:
    scenario, form = opened(scenario_id), request.form
    if request.method == "POST":
        with attempt():
            weight = weight_for(scenario.setup, form.get("prior", ""), "prior")
            new = Hypothesis(form.get("name", ""), weight, form.get("description", ""))
            with db.write() as tx:
                after = hypotheses.propose_hypothesis(tx, actor, scenario_id, new, form.get("reason", ""))
            waits = after.setup.numbers("proposed")
            told = "Proposed it. The analysts will be asked for its ratios." if waits else "Added the hypothesis."
            return done(scenario, after, told, "setup.index")
    again = dict(enumerate(scenario.setup.hypotheses)).get(whole_number("hypothesis", -1, least=0))
    return render_template("setup/propose.html", scenario=scenario, again=again)


@blueprint.route("/hypotheses/<int:hypothesis>/edit", methods=["GET", "POST"])
@allow.scenario_supervisor
def reword(scenario_id: int, hypothesis: int) -> ResponseReturnValue:
    scenario = opened(scenario_id)
    old = hypotheses.numbered(scenario.setup, hypothesis)
    if request.method == "POST":
        with attempt():
            typed = (request.form.get(name, "") for name in ("name", "description", "reason"))
            with db.write() as tx:
                after = hypotheses.reword_hypothesis(tx, actor, scenario_id, hypothesis, *typed)
            return done(scenario, after, "Reworded the hypothesis.", "setup.index")
    return render_template("setup/reword.html", scenario=scenario, hypothesis=old)


@blueprint.route("/hypotheses/<int:hypothesis>/retire", methods=["GET", "POST"])
@allow.scenario_supervisor
def retire(scenario_id: int, hypothesis: int) -> ResponseReturnValue:
    scenario = opened(scenario_id)
    setup = hypotheses.retiring(scenario.setup, hypothesis)
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                after = hypotheses.retire_hypothesis(tx, actor, scenario_id, hypothesis, request.form.get("reason", ""))
            return done(scenario, after, "Retired the hypothesis.", "setup.index")
    with db.read() as conn:
        preview = with_setup(conn, scenario, setup, "all")
    return render_template("setup/retire.html", scenario=scenario, number=hypothesis, preview=preview)
