"""The token's owner's own record."""

from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, actor, allow, db
from pipserver.api.describing import required
from pipserver.queue.feedback import feedback_for
from pipserver.results.analysts import repeat_pairs
from pipserver.results.scoring import own_record

blueprint = Blueprint("feedback", __name__, description="Your own error, as of the latest fit.")


class OwnError(Schema):
    estimates = required(fields.Integer, "Repeats included.")
    repeats = required(fields.Integer, "Blind repeats.")
    sigma_l2 = required(fields.Float, "Your noise from one sitting to the next. Null at first.", allow_none=True)
    sigma_l2_low = required(fields.Float, "The lower end of its 95% interval.", allow_none=True)
    sigma_l2_high = required(fields.Float, "The upper end.", allow_none=True)
    basis = required(fields.String, "Of the error that is used for you: measured, team, assumed or none.")


class OwnResolvedScenario(Schema):
    scenario = required(fields.String, "Its name.")
    truth = required(fields.String, "The hypothesis that was true.")
    data = required(fields.Integer, "How many data you judged.")
    prior_log_odds = required(fields.Float, "Of the truth.", attribute="prior")
    own_log_odds = required(fields.Float, "Of the truth, after your estimates alone.", attribute="own")


class OwnRecord(Schema):
    error = required(fields.Nested, "Your consistency.", OwnError)
    team_variance = required(fields.Float, "The variance of the whole team's repeats.", allow_none=True)
    scale = required(fields.Float, "β: below 1 is timid, and above 1 is extreme. Null at first.", allow_none=True)
    repeat_pairs = required(fields.List, "Log ratios: an estimate, then its repeat.", fields.List(fields.Float))
    resolved = required(fields.List, "The latest resolved scenarios.", fields.Nested(OwnResolvedScenario))


@blueprint.get("/record")
@allow.signed_in
@blueprint.response(200, OwnRecord)
def show() -> Any:
    """Your consistency and scale beside the team's, and how your estimates fared in resolved scenarios."""
    with db.read() as conn:
        feedback = feedback_for(conn, actor.name)
        variance, low, high = feedback.noise or (None, None, None)
        return feedback._asdict() | {
            "error": feedback._asdict() | {"sigma_l2": variance, "sigma_l2_low": low, "sigma_l2_high": high},
            "repeat_pairs": sorted(repeat_pairs(conn, actor.name)),
            "resolved": [one._asdict() for one in own_record(conn, actor)],
        }
