"""Each analyst's error."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, allow, db, page_of, paged
from pipserver.calibration.latest import latest
from pipserver.review.analysts import describe_analyst, measured

blueprint = Blueprint("analysts", __name__, description="The analysts' error, as of the latest fit.")


class AnalystReliability(Schema):
    name = fields.String(required=True)
    estimates = fields.Integer(required=True, metadata={"description": "Repeats included."})
    repeats = fields.Integer(required=True, metadata={"description": "Blind repeats."})
    repeat_variance = fields.Float(
        required=True, allow_none=True, metadata={"description": "From their repeats alone."}
    )
    sigma_l2 = fields.Float(required=True, metadata={"description": "Their noise, pooled towards the team's."})
    sigma_l2_low = fields.Float(required=True, metadata={"description": "Its 95% interval."})
    sigma_l2_high = fields.Float(required=True)
    basis = fields.String(required=True, validate=validate.OneOf(["measured", "team", "assumed"]))
    stable_error = fields.Float(required=True, metadata={"description": "ψ²: error that repeats do not show."})
    scale = fields.Float(required=True, metadata={"description": "β: below 1 is timid and above 1 is extreme."})


@blueprint.get("/analysts")
@allow.supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(AnalystReliability))
def index(paging: dict[str, Any]) -> Any:
    """Everyone who has made an estimate."""
    with db.read() as conn:
        team = latest(conn).team
    names = measured(team)
    shown = names[paging["offset"] :][: paging["limit"]]
    return paged((describe_analyst(team, name) for name in shown), len(names), paging)
