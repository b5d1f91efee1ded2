"""The track record on resolved scenarios."""

from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, actor, allow, db
from pipserver.api.describing import optional, required
from pipserver.results.scoring import track_record

blueprint = Blueprint("scores", __name__, description="How the posteriors fared once the truth was known.")


class ReliabilityBin(Schema):
    forecast = required(fields.Float, "The mean probability of these hypotheses.")
    observed = required(fields.Float, "The share of them that proved true.")
    count = fields.Integer(required=True)


class Confidence(Schema):
    level = required(fields.Float, "0.9 or 0.99.")
    said = required(fields.Integer, "The scenarios in which a hypothesis was given at least that.")
    right = required(fields.Integer, "In how many of them it proved true.")
    expected = required(fields.Float, "In how many it should have, by the probabilities given.")


class MeanScore(Schema):
    log_score = required(fields.Float, "−ln of the probability given to the truth.")
    brier_score = required(fields.Float, "Squared error, summed over hypotheses.")
    reliability = fields.List(fields.Nested(ReliabilityBin), required=True)
    confidence = fields.List(fields.Nested(Confidence), required=True)


class TrackRecord(Schema):
    resolved = required(fields.Integer, "Scenarios that are scored. The rest is absent while this is 0.")
    headline = optional(fields.String, "When the adjusted posterior said 90% or more, how often was it so?")
    unscored = optional(fields.Integer, "Closed without a true hypothesis, or learned from by a playbook.")
    prior = fields.Nested(MeanScore)
    naive = fields.Nested(MeanScore)
    adjusted = fields.Nested(MeanScore)


@blueprint.get("/track-record")
@allow.supervisor
@blueprint.response(200, TrackRecord)
def index() -> Any:
    """Mean scores over the resolved scenarios that you supervise."""
    with db.read() as conn:
        record = track_record(conn, actor)
    return record._asdict() | record.scores if record.resolved else {"resolved": 0}
