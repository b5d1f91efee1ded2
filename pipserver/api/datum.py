"""One datum, explained."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, allow, db
from pipserver.api.posteriors import AsOf, by_hypothesis, viewed
from pipserver.ledger.evidence import Standing
from pipserver.review.explaining import Sitting, account_for

blueprint = Blueprint("datum", __name__, description="How one datum's figures came about.")


class EnteredRatio(Schema):
    hypothesis = fields.String(required=True)
    versus = fields.String(required=True)
    lr = fields.String(required=True, metadata={"description": "As it was typed."})
    ln_lr = fields.Float(required=True)


class EnteredEstimate(Schema):
    analyst = fields.String(required=True, allow_none=True, metadata={"description": "Null for a known ratio."})
    repeat = fields.Integer(required=True)
    kind = fields.String(required=True)
    blind = fields.Boolean(required=True)
    standing = fields.String(required=True, validate=validate.OneOf([one.name.lower() for one in Standing]))
    ratios = fields.List(fields.Nested(EnteredRatio), required=True)
    inconsistency = fields.Float(required=True, metadata={"description": "The RMS residual of its log ratios."})
    note = fields.String(required=True)
    reason = fields.String(required=True)
    time = fields.String(required=True, allow_none=True)


class RaterWeight(Schema):
    analyst = fields.String(required=True)
    ln_mean = by_hypothesis("Their mean, as centred log likelihoods.")
    scale = fields.Float(required=True)
    weight = fields.Float(required=True, metadata={"description": "The weights add up to 1."})
    likely_inverted = fields.Boolean(required=True)


class DatumExplanation(Schema):
    number = fields.Integer(required=True)
    datum = fields.String(required=True)
    share = fields.Float(required=True, metadata={"description": "How much of it reaches the posterior."})
    ln_estimated = by_hypothesis("L′, the plain mean of the analysts, as centred log likelihoods.")
    ln_pooled = by_hypothesis("The same, weighted by reliability.")
    ln_adjusted = by_hypothesis("L″.")
    variance = fields.Float(required=True)
    why = fields.String(required=True, metadata={"description": "Why L″ differs from L′, in one sentence."})
    raters = fields.List(fields.Nested(RaterWeight), required=True)
    estimates = fields.List(fields.Nested(EnteredEstimate), required=True)


@blueprint.get("/scenarios/<int:scenario_id>/data/<int:datum>")
@allow.scenario_supervisor
@blueprint.arguments(AsOf, location="query")
@blueprint.response(200, DatumExplanation)
def show(query: dict[str, Any], scenario_id: int, datum: int) -> Any:
    """Every estimate of a datum, each analyst's weight, and the step from L′ to L″."""
    with db.read() as conn:
        scenario = viewed(conn, scenario_id, query)
        account = account_for(conn, scenario, datum)
    setup, term = scenario.setup, account.term

    def entered(sitting: Sitting) -> dict[str, Any]:
        ratios = [
            {"hypothesis": setup.hypotheses[h].name, "versus": setup.hypotheses[versus].name, "lr": typed, "ln_lr": ln}
            for h, versus, ln, typed in sitting.row.unpacked()
        ]
        told = {
            "ratios": ratios,
            "blind": bool(sitting.row.blind),
            "standing": sitting.standing.name.lower(),
            "inconsistency": sitting.inconsistency,
        }
        return sitting.row._asdict() | told

    return {
        "number": datum,
        "datum": account.datum.name,
        "share": term["share"],
        "ln_estimated": setup.by_name(term["naive"]),
        "ln_pooled": setup.by_name(account.explanation.pooled),
        "ln_adjusted": setup.by_name(term["adjusted"]),
        "variance": term["variance"],
        "why": account.why,
        "raters": [
            {
                "analyst": rater.analyst,
                "ln_mean": setup.by_name(rater.mean),
                "scale": rater.scale,
                "weight": rater.share,
                "likely_inverted": rater.slip,
            }
            for rater in account.explanation.raters
        ],
        "estimates": list(map(entered, account.sittings)),
    }
