"""A scenario's data: their wording, and for supervisors their known ratios."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, NumberText, Paging, actor, allow, db, page_of, paged, transaction
from pipserver.api.describing import optional, required
from pipserver.api.estimates import EstimateRatio, StoredRatio, stored_ratios
from pipserver.api.scenarios import Reasoned
from pipserver.estimates.known import known_ratios, set_known
from pipserver.estimates.ratios import Given
from pipserver.ledger.rows import DatumRow, Ratio, read_datum
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_supervisor
from pipserver.scenarios.data import MOST_AT_ONCE, Wording, add_data, list_data, reword_datum, typed_wording
from pipserver.scenarios.faults import Faults
from pipserver.scenarios.hypotheses import uncovered_data

blueprint = Blueprint("data", __name__, url_prefix="/scenarios/<int:scenario_id>/data", description="The evidence.")

_WHEN = "When it was observed, such as 2026-04-03T14:30Z."


class DatumItem(Schema):
    number = required(fields.Integer, "From 0. It never changes, and addresses use it.")
    name = fields.String(required=True)
    description = fields.String(required=True)
    source = fields.String(required=True)
    time = required(fields.String, _WHEN, allow_none=True)
    withdrawn = required(fields.Boolean, "It went with an import that was withdrawn.")
    excluded = optional(fields.Boolean, "For supervisors.")
    group = optional(fields.String, "For supervisors.", allow_none=True)


class DatumSearch(Paging):
    search = optional(fields.String, "Part of the name, in any case.", load_default="")
    uncovered = optional(fields.Boolean, "Only those that lack ratios for a proposed hypothesis.", load_default=False)


class DatumDraft(Schema):
    name = NumberText(required=True)
    description = fields.String()
    source = fields.String()
    time = optional(fields.String, _WHEN)


class DatumDrafts(Schema):
    data = fields.List(fields.Nested(DatumDraft), required=True, validate=validate.Length(1, MOST_AT_ONCE))


class DatumItems(Schema):
    data = fields.List(fields.Nested(DatumItem), required=True)


class DatumChange(DatumDraft, Reasoned):
    name = NumberText()


class KnownChange(Schema):
    ratios = required(
        fields.List, "Enough to connect every hypothesis. None takes it back.", fields.Nested(EstimateRatio)
    )
    reason = fields.String(load_default="")


class KnownRatios(Schema):
    ratios = fields.List(fields.Nested(StoredRatio), required=True)


def _item(scenario: Scenario, row: DatumRow) -> dict[str, Any]:
    setup = scenario.setup
    item = row._asdict() | {"number": row.datum, "withdrawn": setup.is_withdrawn(row.datum)}
    if scenario.is_supervised_by(actor):
        item |= {"excluded": row.datum in setup.excluded_data, "group": setup.groups.get(row.datum)}
    return item


def _known(scenario: Scenario, ratios: list[Ratio]) -> dict[str, Any]:
    return {"ratios": stored_ratios(scenario.setup, ratios)}


@blueprint.get("")
@allow.member
@blueprint.arguments(DatumSearch, location="query")
@blueprint.response(200, page_of(DatumItem))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """The data, in the order in which they were added."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        among = uncovered_data(conn, scenario) if query["uncovered"] else None
        rows, total = list_data(conn, scenario, query["offset"], query["limit"], query["search"], among)
    return paged((_item(scenario, row) for row in rows), total, query)


@blueprint.post("")
@allow.scenario_supervisor
@blueprint.arguments(DatumDrafts)
@blueprint.response(201, DatumItems)
def add(body: dict[str, Any], scenario_id: int) -> Any:
    """Add data, all or none."""
    scenario, faults, wordings = load_as_supervisor(transaction(), actor, scenario_id), Faults(), []
    for place, draft in enumerate(body["data"]):
        with faults.under(f"data.{place}."):
            wordings.append(typed_wording(**draft))
    faults.refuse()
    rows = add_data(transaction(), actor, scenario_id, wordings)
    return {"data": [_item(scenario, row) | {"withdrawn": False} for row in rows]}


@blueprint.patch("/<int:datum>")
@allow.scenario_supervisor
@blueprint.arguments(DatumChange)
@blueprint.response(200, DatumItem)
def reword(body: dict[str, Any], scenario_id: int, datum: int) -> Any:
    """Reword a datum. What is left out stays as it is."""
    tx = transaction()
    old = read_datum(tx, load_as_supervisor(tx, actor, scenario_id, lock=True), datum)
    wording = typed_wording(*(body.get(name, getattr(old, name) or "") for name in Wording._fields))
    scenario = reword_datum(tx, actor, scenario_id, datum, wording, body["reason"])
    return _item(scenario, read_datum(tx, scenario, datum))


@blueprint.get("/<int:datum>/known")
@allow.scenario_supervisor
@blueprint.response(200, KnownRatios)
def known(scenario_id: int, datum: int) -> Any:
    """A datum's true ratios, if they are known."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        return _known(scenario, known_ratios(conn, scenario, read_datum(conn, scenario, datum).datum))


@blueprint.put("/<int:datum>/known")
@allow.scenario_supervisor
@blueprint.arguments(KnownChange)
@blueprint.response(200, KnownRatios)
def set_known_ratios(body: dict[str, Any], scenario_id: int, datum: int) -> Any:
    """Record a datum's true ratios. The adjusted posterior takes them as exact."""
    given = [Given(**ratio) for ratio in body["ratios"]]
    scenario = set_known(transaction(), actor, scenario_id, datum, given, body["reason"])
    return _known(scenario, known_ratios(transaction(), scenario, datum))
