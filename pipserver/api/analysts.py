"""Each analyst's error."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, allow, db, on_page, page_of, paged
from pipserver.api.describing import required
from pipserver.fitting.latest import latest
from pipserver.results.analysts import describe_analyst, measured

blueprint = Blueprint("analysts", __name__, description="The analysts' error, as of the latest fit.")


class AnalystReliability(Schema):
    name = fields.String(required=True)
    estimates = required(fields.Integer, "Repeats included.")
    repeats = required(fields.Integer, "Blind repeats.")
    overlaps = required(fields.Integer, "Data that a colleague also rated blind.")
    known = required(fields.Integer, "Data that they rated and that have a published or measured ratio.")
    noise = required(fields.Float, "Their noise as measured. It comes into use as comparisons add up.")
    repeat_variance = required(fields.Float, "From their repeats alone.", allow_none=True)
    sigma_l2 = required(fields.Float, "The noise in use, on evidence of the usual strength.")
    sigma_l2_low = required(fields.Float, "Its 95% interval.")
    sigma_l2_high = fields.Float(required=True)
    basis = fields.String(required=True, validate=validate.OneOf(["measured", "team", "assumed", "none"]))
    stable_error = required(fields.Float, "ψ²: error that repeats do not show.")
    scale = required(fields.Float, "β: below 1 is timid and above 1 is extreme.")


@blueprint.get("/analysts")
@allow.supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(AnalystReliability))
def index(paging: dict[str, Any]) -> Any:
    """Everyone who has made an estimate."""
    with db.read() as conn:
        team = latest(conn).team
    names = measured(team)
    shown = on_page(names, paging)
    return paged((describe_analyst(team, name) for name in shown), len(names), paging)
