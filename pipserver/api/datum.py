"""One datum, explained."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, allow, db
from pipserver.api.describing import by_hypothesis, required
from pipserver.api.estimates import StoredRatio, stored_ratios
from pipserver.api.posteriors import AsOf, viewed
from pipserver.ledger.evidence import Standing
from pipserver.results.explaining import Sitting, account_for

blueprint = Blueprint("datum", __name__, description="How one datum's figures came about.")


class EnteredEstimate(Schema):
    analyst = required(fields.String, "Null for a known ratio.", allow_none=True)
    repeat = fields.Integer(required=True)
    kind = fields.String(required=True)
    blind = fields.Boolean(required=True)
    standing = fields.String(required=True, validate=validate.OneOf([one.name.lower() for one in Standing]))
    ratios = fields.List(fields.Nested(StoredRatio), required=True)
    inconsistency = required(fields.Float, "The RMS residual of its log ratios.")
    note = fields.String(required=True)
    reason = fields.String(required=True)
    time = fields.String(required=True, allow_none=True)


class RaterWeight(Schema):
    analyst = fields.String(required=True)
    ln_mean = by_hypothesis("Their mean, as centred log likelihoods.")
    sigma_l2 = required(fields.Float, "Their noise, as in use in this scenario.")
    stable_error = fields.Float(required=True)
    scale = fields.Float(required=True)
    variance = required(fields.Float, "Of their mean: (stable_error + sigma_l2 / estimates) / scale².")
    weight = required(fields.Float, "The weights add up to 1.")
    likely_inverted = fields.Boolean(required=True)


class DatumExplanation(Schema):
    number = fields.Integer(required=True)
    datum = fields.String(required=True)
    share = required(fields.Float, "How much of it reaches the posterior.")
    ln_estimated = by_hypothesis("L′, the plain mean of the analysts, as centred log likelihoods.")
    ln_pooled = by_hypothesis("The same, weighted by reliability.")
    ln_adjusted = by_hypothesis("L″.")
    variance = fields.Float(required=True)
    why = required(fields.String, "Why L″ differs from L′, in one sentence.")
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
        return sitting.row._asdict() | {
            "ratios": stored_ratios(setup, sitting.row.unpacked()),
            "blind": bool(sitting.row.blind),
            "standing": sitting.standing.name.lower(),
            "inconsistency": sitting.inconsistency,
        }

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
                "sigma_l2": rater.noise,
                "stable_error": rater.stable,
                "scale": rater.scale,
                "variance": rater.variance,
                "weight": rater.share,
                "likely_inverted": rater.slip,
            }
            for rater in account.explanation.raters
        ],
        "estimates": list(map(entered, account.sittings)),
    }
