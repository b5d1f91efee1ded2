"""Excluding a datum, an estimate or an analyst, and restoring them."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged
from pipserver.api.changing import change, may_refit
from pipserver.api.describing import optional, required
from pipserver.api.effects import Effect, Trial
from pipserver.api.scenarios import Reasoned
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.scenarios.exclusions import Subject, excluded, prepare_exclusion

blueprint = Blueprint(
    "exclusions", __name__, url_prefix="/scenarios/<int:scenario_id>", description="What is left out, and why."
)


class ExclusionChange(Reasoned):
    number = optional(fields.Integer, "A datum's number.", validate=validate.Range(0))
    analyst = optional(fields.String, "Alone, all their estimates in this scenario.")
    repeat = optional(fields.Integer, "With both the others, that one estimate.", validate=validate.Range(1))

    @validates_schema
    def _names_one_thing(self, body: dict[str, Any], **_: Any) -> None:
        if body.keys() - {"reason"} not in ({"number"}, {"analyst"}, {"number", "analyst", "repeat"}):
            raise ValidationError(
                "Give number for a datum, analyst for an analyst, or both and repeat for an estimate."
            )


class ExclusionItem(Schema):
    number = required(fields.Integer, "The datum's number; null for all of an analyst's estimates.", allow_none=True)
    analyst = required(fields.String, "Null for a whole datum.", allow_none=True)
    repeat = fields.Integer(required=True, allow_none=True)
    reason = fields.String(required=True)


@blueprint.get("/exclusions")
@allow.scenario_supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(ExclusionItem))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """What is excluded now."""
    with db.read() as conn:
        setup = load_as_supervisor(conn, actor, scenario_id).setup
    subjects = excluded(setup)
    shown = on_page(subjects, query)
    items = (one._asdict() | {"number": one.datum, "reason": one.why_excluded(setup)} for one in shown)
    return paged(items, len(subjects), query)


@blueprint.post("/exclusions")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(ExclusionChange)
@blueprint.response(200, Effect)
def add(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Exclude a datum, an estimate or an analyst."""
    return _set(query, body, scenario_id, restore=False)


@blueprint.post("/restorations")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(ExclusionChange)
@blueprint.response(200, Effect)
def restore(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Restore what was excluded."""
    return _set(query, body, scenario_id, restore=True)


def _set(query: dict[str, Any], body: dict[str, Any], scenario_id: int, *, restore: bool) -> Any:
    subject = Subject(body.get("number"), body.get("analyst"), body.get("repeat"))
    return change(
        query, lambda conn: prepare_exclusion(conn, actor, scenario_id, subject, body["reason"], restore=restore)
    )
