"""The track record on resolved scenarios."""

from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, actor, allow, db
from pipserver.api.describing import required
from pipserver.results.scoring import track_record

blueprint = Blueprint("scores", __name__, description="How the posteriors fared once the truth was known.")


class ReliabilityBin(Schema):
    forecast = required(fields.Float, "The mean probability of these hypotheses.")
    observed = required(fields.Float, "The share of them that proved true.")
    count = fields.Integer(required=True)


class MeanScore(Schema):
    log_score = required(fields.Float, "−ln of the probability given to the truth.")
    brier_score = required(fields.Float, "Squared error, summed over hypotheses.")
    reliability = fields.List(fields.Nested(ReliabilityBin), required=True)


class TrackRecord(Schema):
    resolved = required(fields.Integer, "The scores are absent while this is 0.")
    prior = fields.Nested(MeanScore)
    naive = fields.Nested(MeanScore)
    adjusted = fields.Nested(MeanScore)


@blueprint.get("/track-record")
@allow.supervisor
@blueprint.response(200, TrackRecord)
def index() -> Any:
    """Mean scores over the resolved scenarios that you supervise."""
    with db.read() as conn:
        outcomes, scores = track_record(conn, actor)
    return {"resolved": len(outcomes)} | {name: score._asdict() for name, score in scores.items()}
