"""Decisions, and how much error each would survive."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, actor, allow, db, transaction
from pipserver.api.describing import required
from pipserver.api.posteriors import AsOf, DecisionOutcome, viewed
from pipserver.http.heavy_views import heavy, many_grouped
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.setup import Decision, Setup
from pipserver.results.tolerance import tolerances
from pipserver.scenarios.decisions import MOST_DECISIONS, set_decisions

blueprint = Blueprint("decisions", __name__, description="The odds at which somebody would act.")


class DecisionRule(Schema):
    hypothesis = fields.String(required=True)
    odds = required(fields.Float, "The threshold against all other hypotheses: 80 for 80:1.")
    action = fields.String(required=True)


class DecisionRules(Schema):
    decisions = fields.List(fields.Nested(DecisionRule), required=True, validate=validate.Length(max=MOST_DECISIONS))
    reason = fields.String(load_default="", load_only=True)


class TolerancePoint(Schema):
    sigma_l2 = required(fields.Float, "An error pinned for every analyst.")
    log_odds = required(fields.Float, "The hypothesis's natural log odds under it.")
    met = fields.Boolean(required=True)


class DecisionTolerance(DecisionOutcome):
    fitted_sigma_l2 = required(fields.Float, "The one σ_L² that is equivalent to the error in force.")
    explanation = required(fields.String, "The verdict and the tolerance in words.")
    table = fields.List(fields.Nested(TolerancePoint), required=True)


def as_rules(setup: Setup, decisions: list[Decision]) -> list[dict[str, Any]]:
    return [{"hypothesis": setup.hypotheses[d.hypothesis].name, "odds": d.odds, "action": d.action} for d in decisions]


@blueprint.get("/scenarios/<int:scenario_id>/decisions")
@allow.reader
@heavy("Working out how much error the decisions would survive", when=many_grouped)
@blueprint.arguments(AsOf, location="query")
@blueprint.response(200, DecisionTolerance(many=True))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """Each decision's verdict, its tolerable error, and the odds at each level of error."""
    with db.read() as conn:
        scenario = viewed(conn, scenario_id, query)
        found = tolerances(conn, scenario)
    return [
        one.call._asdict()
        | as_rules(scenario.setup, [one.call.decision])[0]
        | {"tolerable_sigma_l2": one.tolerable, "fitted_sigma_l2": one.fitted, "table": one.table}
        | {"tolerable_overlap": one.tolerable_overlap}
        | {"explanation": f"{one.verdict} {one.margin} {one.overlap_margin}".strip()}
        for one in found
        if one.call
    ]


@blueprint.put("/scenarios/<int:scenario_id>/decisions")
@allow.scenario_supervisor
@blueprint.arguments(DecisionRules)
@blueprint.response(200, DecisionRules)
def replace(body: dict[str, Any], scenario_id: int) -> Any:
    """Replace all the decisions."""
    setup = load_as_supervisor(transaction(), actor, scenario_id, lock=True).setup
    decisions = [
        Decision(
            setup.hypothesis_named(rule["hypothesis"], f"decisions.{place}.hypothesis"), rule["odds"], rule["action"]
        )
        for place, rule in enumerate(body["decisions"])
    ]
    setup = set_decisions(transaction(), actor, scenario_id, decisions, body["reason"]).setup
    return {"decisions": as_rules(setup, setup.decisions)}
