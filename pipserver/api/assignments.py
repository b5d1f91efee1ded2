"""Sharing out a scenario's work."""

from datetime import datetime
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema
from sqlalchemy import Connection

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged, transaction
from pipserver.api.describing import optional, required
from pipserver.casefile.due import set_due, what_is_late
from pipserver.errors import Invalid
from pipserver.http.heavy_views import heavy
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.times import parse_deadline
from pipserver.queue import planning
from pipserver.queue.assignments import standing
from pipserver.queue.discussion import LONGEST_AGENDA, USUAL_AGENDA, draw_up_agenda, set_discussion
from pipserver.queue.outstanding import outstanding

blueprint = Blueprint("assignments", __name__, description="Who rates what, for a scenario's supervisors.")

_DUE = "Such as 2027-04-03T14:30Z. A date alone allows that whole day, in UTC."


class WorkPlan(Schema):
    raters = required(fields.Integer, "Analysts wanted for each datum. Null leaves it to the queue.", allow_none=True)
    repeat_share = required(fields.Float, "Repeats for each first estimate, up to 0.5. Null is 0.15.", allow_none=True)


class Workload(Schema):
    name = required(fields.String, "A member.")
    answered = required(fields.Integer, "Data that they have estimated.")
    waiting = required(fields.Integer, "Data in their queue, without repeats.")
    assigned = required(fields.Integer, "Those among them that were assigned by hand.")
    to_complete = required(fields.Integer, "Data on which their estimate lacks ratios.")
    repeats = required(fields.Integer, "Repeats that a supervisor has asked for.")
    declined = required(fields.Integer, "Data that they could not judge.")


class WorkState(WorkPlan):
    discussion = required(fields.Boolean, "Whether a discussion round is open.")
    due = required(fields.String, "When the scenario should be signed off.", allow_none=True)
    late = required(fields.List, "What is past its due date, in sentences.", fields.String)
    members = required(fields.List, "Each member's work.", fields.Nested(Workload))
    outstanding = required(fields.List, "What the scenario still lacks, in sentences.", fields.String)
    stuck = required(fields.List, "The numbers of data that need what nobody is being asked for.", fields.Integer)
    obstacles = required(fields.List, "Why, and what to do about it, in sentences.", fields.String)


class WhichData(Schema):
    data = optional(fields.List, "The names of data.", fields.String())
    count = optional(fields.Integer, "Instead, how many the server should choose.")

    @validates_schema
    def one_or_the_other(self, body: dict[str, Any], **_: Any) -> None:
        if ("data" in body) == ("count" in body):
            raise ValidationError("Give either data or count.", "data")


class DueDate(Schema):
    due = required(fields.String, f"{_DUE} Null for none.", allow_none=True)


class NewAssignment(WhichData):
    analyst = required(fields.String, "A member of the scenario.")
    due = optional(fields.String, _DUE, load_default=None)


class StandingAssignment(Schema):
    number = required(fields.Integer, "The datum's number, from 0.", attribute="datum")
    analyst = required(fields.String, "The member.", attribute="name")
    kind = required(
        fields.String,
        "estimate or repeat if it was asked of them; declined if they could not judge it; "
        "declined_repeat if they would not judge it again, and their earlier answer stands.",
    )
    reason = required(fields.String, "Why they could not.")
    time = required(fields.String, "When this was settled.")
    due = required(fields.String, "When it should be answered by.", allow_none=True)


class WhoseAssignments(Schema):
    analyst = required(fields.String, "The member.")
    datum = optional(fields.Integer, "A datum's number. By default, all.", validate=validate.Range(0))


class WhoseRefusal(Schema):
    analyst = required(fields.String, "The member.")
    datum = required(fields.Integer, "The datum's number.", validate=validate.Range(0))


class RequestCount(Schema):
    count = required(fields.Integer, "How many requests this made or took back.")


class DiscussionRound(Schema):
    open = required(fields.Boolean, "True lets members see each other's estimates, and makes later ones revisions.")
    reason = optional(fields.String, "Why. The members read it while the round is open.", load_default="")
    most = optional(
        fields.Integer,
        "How many of the most disputed data it opens on.",
        load_default=USUAL_AGENDA,
        validate=validate.Range(0, LONGEST_AGENDA),
    )


@blueprint.get("/scenarios/<int:scenario_id>/work")
@allow.scenario_supervisor
@blueprint.response(200, WorkState)
def show(scenario_id: int) -> Any:
    """The plan, and each member's work."""
    with db.read() as conn:
        return _state(conn, load_as_supervisor(conn, actor, scenario_id))


@blueprint.put("/scenarios/<int:scenario_id>/work")
@allow.scenario_supervisor
@blueprint.arguments(WorkPlan)
@blueprint.response(200, WorkPlan)
def plan(body: dict[str, Any], scenario_id: int) -> Any:
    """Set how many analysts rate each datum, and the share of repeats."""
    return planning.plan_work(transaction(), actor, scenario_id, body["raters"], body["repeat_share"]).setup


@blueprint.put("/scenarios/<int:scenario_id>/due")
@allow.scenario_supervisor
@blueprint.arguments(DueDate)
@blueprint.response(200, DueDate)
def due(body: dict[str, Any], scenario_id: int) -> Any:
    """Set when the scenario should be signed off. Work that is due sooner comes first in every queue."""
    return set_due(transaction(), actor, scenario_id, _due(body)).setup


@blueprint.get("/scenarios/<int:scenario_id>/assignments")
@allow.scenario_supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(StandingAssignment))
def index(paging: dict[str, Any], scenario_id: int) -> Any:
    """Requests made by hand that are still unanswered, and data that someone could not judge."""
    with db.read() as conn:
        by_hand = standing(conn, load_as_supervisor(conn, actor, scenario_id))
    return paged([one._asdict() for one in on_page(by_hand, paging)], len(by_hand), paging)


@blueprint.post("/scenarios/<int:scenario_id>/assignments")
@allow.scenario_supervisor
@blueprint.arguments(NewAssignment)
@blueprint.response(201, RequestCount)
def assign(body: dict[str, Any], scenario_id: int) -> Any:
    """Assign data to a member. With `count`, the server takes data that nobody has rated or been given."""
    return {"count": planning.assign(transaction(), actor, scenario_id, body["analyst"], _which(body), _due(body))}


@blueprint.delete("/scenarios/<int:scenario_id>/assignments")
@allow.scenario_supervisor
@blueprint.arguments(WhoseAssignments, location="query")
@blueprint.response(200, RequestCount)
def take_back(query: dict[str, Any], scenario_id: int) -> Any:
    """Take back what a member was asked by hand to estimate or repeat."""
    return {"count": planning.take_back(transaction(), actor, scenario_id, query["analyst"], query.get("datum"))}


@blueprint.delete("/scenarios/<int:scenario_id>/refusals")
@allow.scenario_supervisor
@blueprint.arguments(WhoseRefusal, location="query")
@blueprint.response(204)
def ask_again(query: dict[str, Any], scenario_id: int) -> None:
    """Put a datum that a member declined back in their queue."""
    planning.ask_again(transaction(), actor, scenario_id, query["analyst"], query["datum"])


@blueprint.post("/scenarios/<int:scenario_id>/repeat-requests")
@allow.scenario_supervisor
@blueprint.arguments(WhichData)
@blueprint.response(201, RequestCount)
def ask_for_repeats(body: dict[str, Any], scenario_id: int) -> Any:
    """Ask for blind repeats. With `count`, the server takes the data where error matters most."""
    return {"count": planning.ask_for_repeats(transaction(), actor, scenario_id, _which(body))}


@blueprint.put("/scenarios/<int:scenario_id>/discussion")
@allow.scenario_supervisor
@heavy("Finding where the analysts disagree")
@blueprint.arguments(DiscussionRound)
@blueprint.response(204)
def discuss(body: dict[str, Any], scenario_id: int) -> None:
    """Open or end a discussion round."""
    with db.read() as conn:
        agenda = draw_up_agenda(conn, actor, scenario_id, body["most"]) if body["open"] else None
    set_discussion(transaction(), actor, scenario_id, body["open"], body["reason"], agenda)


def _due(body: dict[str, Any]) -> datetime | None:
    try:
        return None if body["due"] is None else parse_deadline(body["due"])
    except ValueError as fault:
        raise Invalid({"due": str(fault)}) from None


def _which(body: dict[str, Any]) -> planning.Which:
    return body["data"] if "data" in body else body["count"]


def _state(conn: Connection, scenario: Scenario) -> dict[str, Any]:
    state = {name: getattr(scenario.setup, name) for name in ("raters", "repeat_share", "discussion", "due")}
    work = outstanding(conn, scenario)
    state["late"] = list(what_is_late(work))
    loads = [load._asdict() for load in planning.workloads(work)]
    return state | {"members": loads, "outstanding": work.sentences, "obstacles": work.obstacles, "stuck": work.stuck}
