"""The track record on resolved scenarios."""

from typing import Any

from marshmallow import Schema, fields

from pipserver.api import Blueprint, actor, allow, db
from pipserver.review.scoring import track_record

blueprint = Blueprint("scores", __name__, description="How the posteriors fared once the truth was known.")


class ReliabilityBin(Schema):
    forecast = fields.Float(required=True, metadata={"description": "The mean probability of these hypotheses."})
    observed = fields.Float(required=True, metadata={"description": "The share of them that proved true."})
    count = fields.Integer(required=True)


class MeanScore(Schema):
    log_score = fields.Float(required=True, metadata={"description": "−ln of the probability given to the truth."})
    brier_score = fields.Float(required=True, metadata={"description": "Squared error, summed over hypotheses."})
    reliability = fields.List(fields.Nested(ReliabilityBin), required=True)


class TrackRecord(Schema):
    resolved = fields.Integer(required=True, metadata={"description": "The scores are absent while this is 0."})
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
