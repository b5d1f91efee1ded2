"""Changing priors, and rewording, proposing and retiring hypotheses."""

from typing import Any

from marshmallow import fields
from sqlalchemy import Connection

from pipserver.api import Blueprint, NumberText, actor, allow, transaction
from pipserver.api.changing import change, may_refit, store
from pipserver.api.describing import required
from pipserver.api.effects import Effect, Trial
from pipserver.api.scenarios import Reasoned, ScenarioItem, scenario_item
from pipserver.errors import Invalid
from pipserver.http import heavy
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.setup import Hypothesis, Setup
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
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(PriorsChange)
@blueprint.response(200, Effect)
def priors(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Change the priors."""

    def plan(conn: Connection) -> Prepared:
        weights = _weights(load_as_supervisor(conn, actor, scenario_id).setup, body["priors"])
        return hypotheses.prepare_priors(conn, actor, scenario_id, weights, body["reason"])

    return change(query, plan)


def _weights(setup: Setup, priors: dict[str, str]) -> dict[int, float]:
    numbers = [setup.hypothesis_named(name, f"priors.{name}") for name in priors]
    if len(set(numbers)) < len(numbers):
        raise Invalid({"priors": "Two of these names are one hypothesis."})
    typed = {f"priors.{name}": text for name, text in priors.items()}
    parsed = parse_some_priors(typed, len(setup.numbers("active", "proposed")))
    return dict(zip(numbers, parsed.values(), strict=True))


@blueprint.post("/hypotheses")
@allow.scenario_supervisor
@heavy("Proposing the hypothesis")
@blueprint.arguments(HypothesisProposal)
@blueprint.response(201, ScenarioItem)
def propose(body: dict[str, Any], scenario_id: int) -> Any:
    """Propose a hypothesis.

    It counts once every counted datum has ratios for it. `data?uncovered=true` lists those that lack them.
    """

    def plan(conn: Connection) -> Prepared:
        weight = weight_of(load_as_supervisor(conn, actor, scenario_id).setup, body["prior"])
        new = Hypothesis(body["name"], weight, body["description"])
        return hypotheses.prepare_proposal(conn, actor, scenario_id, new, body["reason"])

    return scenario_item(store(plan).after)


def weight_of(setup: Setup, prior: str) -> float:
    """A new hypothesis's prior is a weight, unless it is a percentage."""
    return weight_for(setup, prior, "prior") if "%" in prior else parse_prior(prior, "prior")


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
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(Reasoned)
@blueprint.response(200, Effect)
def retire(query: dict[str, Any], body: dict[str, Any], scenario_id: int, hypothesis: int) -> Any:
    """Retire the hypothesis with this number."""
    return change(
        query, lambda conn: hypotheses.prepare_retirement(conn, actor, scenario_id, hypothesis, body["reason"])
    )
