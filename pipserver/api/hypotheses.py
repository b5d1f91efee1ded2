"""Changing priors, and rewording, proposing and retiring hypotheses."""

from typing import Any

from marshmallow import fields

from pipserver.api import Blueprint, NumberText, actor, allow, transaction
from pipserver.api.describing import required
from pipserver.api.effects import Effect, Trial, change
from pipserver.api.scenarios import Reasoned, ScenarioItem, scenario_item
from pipserver.challenge.previews import with_setup
from pipserver.errors import Invalid
from pipserver.http import heavy
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios import hypotheses
from pipserver.scenarios.priors import parse_prior, parse_some_priors, weight_for

blueprint = Blueprint("hypotheses", __name__, url_prefix="/scenarios/<int:scenario_id>", description="And priors.")


class PriorsChange(Reasoned):
    priors = required(
        fields.Dict,
        "Weights by hypothesis name; those left out keep theirs. Or a percentage for every one.",
        fields.String(),
        NumberText(),
    )


class HypothesisProposal(Reasoned):
    name = required(fields.String, "A retired hypothesis's name brings it back.")
    prior = required(NumberText, "A weight, on the scale of the others' `weight`; or a probability such as `10%`.")
    description = fields.String(load_default="")


class HypothesisChange(Reasoned):
    name = fields.String()
    description = fields.String()


@blueprint.patch("/priors")
@allow.scenario_supervisor
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(PriorsChange)
@blueprint.response(200, Effect)
def priors(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Change the priors."""

    def weights(scenario: Scenario) -> dict[int, float]:
        numbers = [scenario.setup.hypothesis_named(name, f"priors.{name}") for name in body["priors"]]
        typed = {f"priors.{name}": text for name, text in body["priors"].items()}
        if len(set(numbers)) < len(numbers):
            raise Invalid({"priors": "Two of these names are one hypothesis."})
        parsed = parse_some_priors(typed, len(scenario.setup.numbers("active", "proposed")))
        return dict(zip(numbers, parsed.values(), strict=True))

    return change(
        scenario_id,
        query,
        lambda conn, scenario: with_setup(conn, scenario, hypotheses.with_priors(scenario.setup, weights(scenario))),
        lambda tx, scenario: hypotheses.set_priors(tx, actor, scenario_id, weights(scenario), body["reason"]),
    )


@blueprint.post("/hypotheses")
@allow.scenario_supervisor
@heavy("Proposing the hypothesis")
@blueprint.arguments(HypothesisProposal)
@blueprint.response(201, ScenarioItem)
def propose(body: dict[str, Any], scenario_id: int) -> Any:
    """Propose a hypothesis.

    It counts once every counted datum has ratios for it. `data?uncovered=true` lists those that lack them.
    """
    setup, prior = load_as_supervisor(transaction(), actor, scenario_id, lock=True).setup, body["prior"]
    weight = weight_for(setup, prior, "prior") if "%" in prior else parse_prior(prior, "prior")
    new = Hypothesis(body["name"], weight, body["description"])
    return scenario_item(hypotheses.propose_hypothesis(transaction(), actor, scenario_id, new, body["reason"]))


@blueprint.patch("/hypotheses/<int:hypothesis>")
@allow.scenario_supervisor
@blueprint.arguments(HypothesisChange)
@blueprint.response(200, ScenarioItem)
def reword(body: dict[str, Any], scenario_id: int, hypothesis: int) -> Any:
    """Reword the hypothesis with this number. Its estimates stay with it."""
    old = hypotheses.numbered(load_as_supervisor(transaction(), actor, scenario_id, lock=True).setup, hypothesis)
    wording = {"name": old.name, "description": old.description} | body
    return scenario_item(hypotheses.reword_hypothesis(transaction(), actor, scenario_id, hypothesis, **wording))


@blueprint.post("/hypotheses/<int:hypothesis>/retirement")
@allow.scenario_supervisor
@heavy("Retiring the hypothesis")
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(Reasoned)
@blueprint.response(200, Effect)
def retire(query: dict[str, Any], body: dict[str, Any], scenario_id: int, hypothesis: int) -> Any:
    """Retire the hypothesis with this number."""
    return change(
        scenario_id,
        query,
        lambda conn, scenario: with_setup(conn, scenario, hypotheses.retiring(scenario.setup, hypothesis), "all"),
        lambda tx, _: hypotheses.retire_hypothesis(tx, actor, scenario_id, hypothesis, body["reason"]),
    )
