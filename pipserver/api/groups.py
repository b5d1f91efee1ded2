"""Groups of data that count once, and suggestions for them."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged
from pipserver.api.changing import change, may_refit
from pipserver.api.describing import required
from pipserver.api.effects import Effect, Trial
from pipserver.api.scenarios import Reasoned
from pipserver.http import heavy
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.scenarios.duplicates import suggest
from pipserver.scenarios.groups import groups_of, prepare_departure, prepare_dissolution, prepare_group
from pipserver.scenarios.relating import LARGEST_GROUP

blueprint = Blueprint(
    "groups", __name__, url_prefix="/scenarios/<int:scenario_id>", description="Reports of one fact, counted once."
)


class GroupItem(Schema):
    label = required(fields.String, "The fact that they report.")
    data = required(fields.List, "The data's numbers.", fields.Integer(), validate=validate.Length(max=LARGEST_GROUP))


class GroupChange(GroupItem, Reasoned):
    pass


class GroupDissolution(Reasoned):
    label = fields.String(required=True)


class GroupDeparture(Reasoned):
    datum = required(fields.Integer, "The datum's number.")


class GroupSuggestion(Schema):
    data = required(fields.List, "The data's numbers.", fields.Integer())
    likeness = required(fields.Integer, "Of their names or descriptions, in percent.")


@blueprint.get("/groups")
@allow.scenario_supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(GroupItem))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """The groups."""
    with db.read() as conn:
        groups = list(groups_of(load_as_supervisor(conn, actor, scenario_id).setup).items())
    shown = on_page(groups, query)
    return paged(({"label": label, "data": data} for label, data in shown), len(groups), query)


@blueprint.post("/groups")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(GroupChange)
@blueprint.response(200, Effect)
def group(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Start a group, or add data to the one with this label."""
    return change(query, lambda conn: prepare_group(conn, actor, scenario_id, **body))


@blueprint.post("/groups/dissolutions")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(GroupDissolution)
@blueprint.response(200, Effect)
def dissolve(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Dissolve a group, so that its data count separately."""
    return change(query, lambda conn: prepare_dissolution(conn, actor, scenario_id, **body))


@blueprint.post("/groups/departures")
@allow.scenario_supervisor
@may_refit
@blueprint.arguments(Trial, location="query")
@blueprint.arguments(GroupDeparture)
@blueprint.response(200, Effect)
def leave(query: dict[str, Any], body: dict[str, Any], scenario_id: int) -> Any:
    """Take one datum out of its group. If only one would be left, the group ends."""
    return change(query, lambda conn: prepare_departure(conn, actor, scenario_id, **body))


@blueprint.get("/duplicates")
@allow.scenario_supervisor
@heavy("Comparing the data")
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(GroupSuggestion))
def duplicates(query: dict[str, Any], scenario_id: int) -> Any:
    """Data that are worded alike and not yet grouped, the most alike first."""
    with db.read() as conn:
        found = suggest(conn, load_as_supervisor(conn, actor, scenario_id))
    return paged((one._asdict() for one in on_page(found, query)), len(found), query)
