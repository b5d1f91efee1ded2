"""Challenging a result. None of these calls stores anything."""

from typing import Any, get_args

from flask import request
from marshmallow import Schema, fields, validate
from sqlalchemy import Connection

from pipserver.api import Blueprint, Paging, allow, db, heavy, page_of, paged, progress
from pipserver.api.decisions import DecisionRule, as_rules
from pipserver.api.describing import by_hypothesis, optional, required
from pipserver.api.posteriors import AsOf, viewed
from pipserver.challenge.foresight import Foresight
from pipserver.challenge.hinges import hinges
from pipserver.challenge.key_analysts import without_each_analyst
from pipserver.challenge.key_data import Without, in_question, without_each_datum
from pipserver.challenge.key_sources import Turn, without_each_source
from pipserver.challenge.what_if import MOST_RATIOS, OtherRatio, Supposition, suppose
from pipserver.errors import Invalid
from pipserver.estimates.ratios import Given
from pipserver.http.heavy_views import large_installation
from pipserver.ledger.scenario import Scenario
from pipserver.notation.names import LONGEST_NAME
from pipserver.results.facts import Kind
from pipserver.results.matrix import Order, grid
from pipserver.results.result import Odds, calls, probability, standing

blueprint = Blueprint("challenge", __name__, description="What a result hangs on. Nothing here is stored.")


_trying = heavy("Trying each change, with its refit", when=lambda: "exact" in request.args or large_installation())


class Effort(Schema):
    exact = optional(fields.Boolean, "Run the refits even where that takes long.", load_default=False)


class HingeQuery(AsOf, Effort):
    pass


class ChallengeQuery(Paging, AsOf):
    hypothesis = optional(fields.String, "By default that of the first decision, or else the leader.")


class LeavingOutQuery(ChallengeQuery, Effort):
    pass


class GridQuery(ChallengeQuery):
    order = fields.String(load_default="strength", validate=validate.OneOf(get_args(Order)))
    search = fields.String(load_default="", validate=validate.Length(max=LONGEST_NAME))
    group = optional(fields.String, "Only the data in this group.", load_default="")
    only_disagreeing = fields.Boolean(load_default=False)


class LeftOut(Schema):
    name = required(fields.String, "The datum, group, source or analyst.")
    kind = fields.String(required=True, validate=validate.OneOf(get_args(Kind)))
    data = required(fields.Integer, "How many data that concerns.")
    adjusted = by_hypothesis("The adjusted posterior without it.")
    ln_effect = required(fields.Float, "What it adds to the log odds of `hypothesis`.")
    changes = required(fields.List, "Decisions that would come out the other way.", fields.Nested(DecisionRule))
    exact = required(fields.Boolean, "False if it holds the fit in force, where a real exclusion would be refitted.")


class DatumLeftOut(LeftOut):
    numbers = fields.List(fields.Integer(), required=True)


class SourceTurn(DecisionRule):
    reliability = required(fields.Float, "The nearest to the present one at which this decision turns.")
    explanation = fields.String(required=True)


class SourceLeftOut(DatumLeftOut):
    reliability = required(fields.Float, "1 for a source that nobody has rated.")
    turns = required(fields.List, "The decisions that another reliability would turn.", fields.Nested(SourceTurn))
    turns_are_exact = required(fields.Boolean, "False if they hold the overlap in force, which a refit would change.")


class HingeDatum(Schema):
    name = fields.String(required=True)
    numbers = required(fields.List, "Several for a group or a source.", fields.Integer())


class DecisionHinge(DecisionRule):
    met = fields.Boolean(required=True)
    fewest = required(fields.Integer, "The size of the smallest set found whose removal changes it.", allow_none=True)
    at_least = required(fields.Integer, "No smaller set does. Null if no set does at all.", allow_none=True)
    exact = required(fields.Boolean, "False if those two hold only under the fit in force.")
    data = required(fields.List, "The first 100 of that set.", fields.Nested(HingeDatum))
    tipping_prior = required(fields.Float, "The hypothesis's prior probability at which the threshold is just met.")
    ln_tipping_prior_odds = required(fields.Float, "The same as natural log odds.")
    explanation = fields.String(required=True)


class GridRow(Schema):
    number = fields.Integer(required=True)
    datum = fields.String(required=True)
    source = fields.String(required=True)
    group = required(fields.String, "Its label, or blank.")
    ln_lrs = by_hypothesis("L″ of each hypothesis to the geometric mean of the others.")
    share = fields.Float(required=True)
    raters = fields.Integer(required=True)
    disagreement = required(fields.Float, "How far the analysts differ, in standard errors.")
    disagree = fields.Boolean(required=True)


class WhatIfRatio(Schema):
    number = required(fields.Integer, "The datum's.")
    hypothesis = fields.String(required=True)
    versus = fields.String(required=True)
    lr = required(fields.Float, "P(datum | hypothesis) / P(datum | versus).")
    analyst = optional(
        fields.String,
        "Whose it replaces. By default the published or measured ratio, or else everyone's.",
        load_default="",
    )


class WhatIfRequest(AsOf):
    priors = optional(fields.Dict, "Weights, by hypothesis.", fields.String(), fields.Float(), load_default=dict)
    sigma_l2 = fields.Float()
    sigma_h2 = fields.Float()
    without_data = optional(fields.List, "Their numbers.", fields.Integer())
    without_analysts = fields.List(fields.String())
    ratios = fields.List(fields.Nested(WhatIfRatio), load_default=list, validate=validate.Length(max=MOST_RATIOS))


class WhatIfDecision(DecisionRule):
    naive_met = fields.Boolean(required=True)
    adjusted_met = fields.Boolean(required=True)


class WhatIfResult(Schema):
    naive = by_hypothesis("Probabilities.")
    adjusted = by_hypothesis("Probabilities.")
    ln_adjusted_odds = by_hypothesis("Natural log odds against all the others.")
    decisions = fields.List(fields.Nested(WhatIfDecision), required=True)
    adjusted_low = by_hypothesis("The lower end of the range.")
    adjusted_high = by_hypothesis("Its upper end.")
    exact = required(fields.Boolean, "False if it holds the fit in force, where a real change would be refitted.")


def _on(scenario: Scenario, query: dict[str, Any]) -> Odds:
    every = standing(scenario)
    if "hypothesis" not in query:
        return in_question(scenario, every)
    number = scenario.setup.hypothesis_named(query["hypothesis"], "hypothesis")
    if number not in scenario.setup.active:
        raise Invalid({"hypothesis": "This hypothesis is only proposed, so it has no posterior yet."})
    return every[scenario.setup.active.index(number)]


def _foresight(conn: Connection, scenario_id: int, query: dict[str, Any]) -> Foresight:
    return Foresight(conn, viewed(conn, scenario_id, query), on_request=query["exact"], progress=progress)


def _left_out(scenario: Scenario, one: Without) -> dict[str, Any]:
    return one._asdict() | {
        "name": one.name,
        "kind": one.fact.kind,
        "numbers": one.numbers,
        "data": len(one.numbers),
        "adjusted": dict(zip(scenario.setup.names, map(probability, one.log_odds), strict=True)),
        "ln_effect": one.effect,
        "changes": as_rules(scenario.setup, one.changes),
    }


@blueprint.get("/scenarios/<int:scenario_id>/challenge/decisions")
@allow.scenario_supervisor
@_trying
@blueprint.arguments(HingeQuery, location="query")
@blueprint.response(200, DecisionHinge(many=True))
def decisions(query: dict[str, Any], scenario_id: int) -> Any:
    """The fewest data whose removal changes each decision, and the prior at which it would change.

    Where no decision is set, it answers for even odds on the leader.
    """
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id, query)
        scenario, found = foresight.scenario, hinges(foresight)
    return [
        one._asdict()
        | as_rules(scenario.setup, [one.decision])[0]
        | {"tipping_prior": probability(one.tipping_prior), "ln_tipping_prior_odds": one.tipping_prior}
        | {"explanation": f"{one.by_data} {one.by_prior}"}
        for one in found
    ]


@blueprint.get("/scenarios/<int:scenario_id>/challenge/data")
@allow.scenario_supervisor
@_trying
@blueprint.arguments(LeavingOutQuery, location="query")
@blueprint.response(200, page_of(DatumLeftOut))
def data(query: dict[str, Any], scenario_id: int) -> Any:
    """The posterior without each datum, those that matter most coming first."""
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id, query)
        scenario, start = foresight.scenario, query["offset"]
        rows, total = without_each_datum(foresight, _on(scenario, query), start, start + query["limit"])
    return paged((_left_out(scenario, row) for row in rows), total, query)


@blueprint.get("/scenarios/<int:scenario_id>/challenge/sources")
@allow.scenario_supervisor
@_trying
@blueprint.arguments(LeavingOutQuery, location="query")
@blueprint.response(200, page_of(SourceLeftOut))
def sources(query: dict[str, Any], scenario_id: int) -> Any:
    """The posterior without each source, and the reliability at which each decision turns."""
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id, query)
        scenario, start = foresight.scenario, query["offset"]
        rows, total = without_each_source(foresight, _on(scenario, query), start, start + query["limit"])

    def described(turn: Turn) -> dict[str, Any]:
        [rule] = as_rules(scenario.setup, [turn.decision])
        return rule | {"reliability": turn.reliability, "explanation": turn.sentence}

    items = (
        _left_out(scenario, row.without) | row._asdict() | {"turns": list(map(described, row.turns))} for row in rows
    )
    return paged(items, total, query)


@blueprint.get("/scenarios/<int:scenario_id>/challenge/analysts")
@allow.scenario_supervisor
@_trying
@blueprint.arguments(LeavingOutQuery, location="query")
@blueprint.response(200, page_of(LeftOut))
def analysts(query: dict[str, Any], scenario_id: int) -> Any:
    """The posterior without each analyst, those who matter most coming first."""
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id, query)
        scenario, start = foresight.scenario, query["offset"]
        rows, total = without_each_analyst(foresight, _on(scenario, query), start, start + query["limit"])
    return paged((_left_out(scenario, row) for row in rows), total, query)


@blueprint.get("/scenarios/<int:scenario_id>/challenge/grid")
@allow.scenario_supervisor
@blueprint.arguments(GridQuery, location="query")
@blueprint.response(200, page_of(GridRow))
def data_grid(query: dict[str, Any], scenario_id: int) -> Any:
    """Data by hypotheses, with the analysts' disagreement."""
    options = {name: query[name] for name in ("order", "search", "group", "only_disagreeing")}
    with db.read() as conn:
        scenario, start = viewed(conn, scenario_id, query), query["offset"]
        place = scenario.setup.active.index(_on(scenario, query).number)
        found = grid(conn, scenario, start, start + query["limit"], place=place, **options)
    rows = (row._asdict() | {"ln_lrs": dict(zip(scenario.setup.names, row.ln_lrs, strict=True))} for row in found.rows)
    return paged(rows, found.matching, query)


@blueprint.post("/scenarios/<int:scenario_id>/challenge/what-if")
@allow.scenario_supervisor
@_trying
@blueprint.arguments(Effort, location="query")
@blueprint.arguments(WhatIfRequest)
@blueprint.response(200, WhatIfResult)
def what_if(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Both posteriors under other priors, ratios or error, or without some data or analysts."""
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id, query | body)
        setup = foresight.scenario.setup
        supposition = Supposition(
            priors={setup.hypothesis_named(name, "priors"): weight for name, weight in body["priors"].items()},
            sigma_l2=body.get("sigma_l2"),
            sigma_h2=body.get("sigma_h2"),
            without_data=body.get("without_data", ()),
            without_analysts=body.get("without_analysts", ()),
            ratios=[
                OtherRatio(one["number"], Given(one["hypothesis"], one["versus"], repr(one["lr"])), one["analyst"])
                for one in body["ratios"]
            ],
        )
        supposed = suppose(foresight, supposition)
    every = standing(supposed.scenario)
    return {
        "naive": {one.name: probability(one.naive) for one in every},
        "adjusted": {one.name: probability(one.adjusted) for one in every},
        "adjusted_low": {one.name: probability(one.low) for one in every},
        "adjusted_high": {one.name: probability(one.high) for one in every},
        "ln_adjusted_odds": {one.name: one.adjusted for one in every},
        "decisions": [call._asdict() | as_rules(setup, [call.decision])[0] for call in calls(supposed.scenario, every)],
        "exact": supposed.exact,
    }
