"""Sources, their reliability, and the scale of grades."""

from typing import Any

from marshmallow import Schema, fields, validate
from msgspec.structs import asdict
from sqlalchemy import Connection

from pipserver.api import Blueprint, NumberText, Paging, actor, allow, db, on_page, page_of, paged
from pipserver.api.changing import change, may_refit
from pipserver.api.describing import optional, required
from pipserver.api.effects import Effect, Trial
from pipserver.api.scenarios import Reasoned
from pipserver.http import heavy
from pipserver.inference.panel import Floats
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.setup import ADMIRALTY, Setup
from pipserver.notation.ratios import parse_probability
from pipserver.scenarios import sources
from pipserver.scenarios.faults import Faults, fields_renamed

blueprint = Blueprint(
    "sources", __name__, url_prefix="/scenarios/<int:scenario_id>", description="Where the data come from."
)


class SourceItem(Schema):
    name = required(fields.String, "Its reports are the data whose `source` is this.")
    rated = required(fields.Boolean, "If not, it is taken at its word.")
    reliability = fields.Float(required=True)
    grade = required(fields.String, "The Admiralty grade that gave the reliability, or empty.")
    description = fields.String(required=True)
    reports = required(fields.Integer, "How many it has.")


class SourceName(Schema):
    name = fields.String(required=True)


class SourceLikelihoods(Schema):
    """Natural log likelihoods by hypothesis, the largest at 0."""

    naive = fields.Dict(fields.String(), fields.Float(), required=True)
    adjusted = fields.Dict(fields.String(), fields.Float(), required=True)


class SourceWorth(SourceItem):
    data = required(fields.List, "The numbers of its reports.", fields.Integer())
    if_true = required(fields.Nested, "What they would be worth together if true.", SourceLikelihoods)
    counted = required(fields.Nested, "What they count for.", SourceLikelihoods)


class SourceRating(Reasoned):
    name = fields.String(required=True)
    reliability = required(NumberText, "0.8, “80%”, or a grade from “A” to “F”.")
    description = optional(fields.String, "If left out, it stays as it is.")


class GradeScale(Schema):
    grades = required(fields.Dict, "The reliability that each grade stands for.", fields.String(), fields.Float())


class GradeScaleChange(Reasoned):
    grades = required(
        fields.Dict, "Those left out stay.", fields.String(validate=validate.OneOf(list(ADMIRALTY))), NumberText()
    )


@blueprint.get("/sources")
@allow.scenario_supervisor
@heavy("Counting each source's reports")
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(SourceItem))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """The rated sources, then those that data only name."""
    with db.read() as conn:
        listed = sources.list_sources(conn, load_as_supervisor(conn, actor, scenario_id))
    items = (asdict(one.source) | {"rated": one.rated, "reports": one.reports} for one in on_page(listed, query))
    return paged(items, len(listed), query)


@blueprint.get("/sources/worth")
@allow.scenario_supervisor
@heavy("Adding up the source's reports")
@blueprint.arguments(SourceName, location="query")
@blueprint.response(200, SourceWorth)
def worth(query: dict[str, Any], scenario_id: int) -> Any:
    """One source's reports, what they would be worth if true, and what they count for."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        found = sources.worth_of(conn, scenario, query["name"])
    return asdict(found.source) | {
        "rated": found.rated,
        "reports": len(found.reports),
        "data": found.reports,
        "if_true": _likelihoods(scenario.setup, found.if_true),
        "counted": _likelihoods(scenario.setup, found.counted),
    }


def _likelihoods(setup: Setup, both: Floats) -> dict[str, dict[str, float]]:
    naive, adjusted = both - both.max(axis=1, keepdims=True)
    return {"naive": setup.by_name(naive), "adjusted": setup.by_name(adjusted)}


@blueprint.post("/sources")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(SourceRating)
@blueprint.response(200, Effect)
def rate(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Give a source its reliability, or change it."""
    faults = Faults()
    with faults.of("reliability"):
        rating = sources.parse_reliability(body["reliability"])
    faults.refuse()

    def plan(conn: Connection) -> Prepared:
        old = sources.source_named(load_as_supervisor(conn, actor, scenario_id).setup, body["name"])
        description = body.get("description", old.description)
        return sources.prepare_source(conn, actor, scenario_id, body["name"], rating, body["reason"], description)

    return change(query, plan)


@blueprint.get("/grades")
@allow.scenario_supervisor
@blueprint.response(200, GradeScale)
def scale(scenario_id: int) -> Any:
    """The scale of Admiralty grades."""
    with db.read() as conn:
        return {"grades": load_as_supervisor(conn, actor, scenario_id).setup.grade_scale}


@blueprint.patch("/grades")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(GradeScaleChange)
@blueprint.response(200, Effect)
def change_scale(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Change what grades stand for. Every source that has one of them changes with it."""
    faults, grades = Faults(), {}
    with fields_renamed({grade: f"grades.{grade}" for grade in ADMIRALTY}):
        for grade, text in body["grades"].items():
            with faults.of(grade):
                grades[grade] = parse_probability(text)
        faults.refuse()
        return change(query, lambda conn: sources.prepare_scale(conn, actor, scenario_id, grades, body["reason"]))
