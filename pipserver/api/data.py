"""A scenario's data: their wording, and for supervisors their known ratios."""

from typing import Any

from marshmallow import Schema, fields, validate
from sqlalchemy import Connection

from pipserver.api import Blueprint, NumberText, Paging, actor, allow, db, on_page, page_of, paged, transaction
from pipserver.api.describing import optional, required
from pipserver.api.estimates import ONE_FOR_EACH_PAIR, EstimateRatio, StoredRatio, stored_ratios
from pipserver.api.scenarios import Reasoned
from pipserver.estimates.known import known_row, set_known
from pipserver.estimates.ratios import Given, bounds_as_text, intervals_of
from pipserver.ledger.rows import DatumRow, read_datum
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_supervisor
from pipserver.scenarios.data import MOST_AT_ONCE, Wording, add_data, list_data, reword_datum, typed_wording
from pipserver.scenarios.faults import Faults
from pipserver.scenarios.given import doubts_about_given, set_given
from pipserver.scenarios.hypotheses import uncovered_data
from pipserver.scenarios.relating import MOST_GIVEN

blueprint = Blueprint("data", __name__, url_prefix="/scenarios/<int:scenario_id>/data", description="The evidence.")

_WHEN = "When it was observed, such as 2026-04-03T14:30Z."


class DatumItem(Schema):
    number = required(fields.Integer, "From 0. It never changes, and addresses use it.")
    name = fields.String(required=True)
    description = fields.String(required=True)
    source = fields.String(required=True)
    time = required(fields.String, _WHEN, allow_none=True)
    withdrawn = required(fields.Boolean, "It went with an import that was withdrawn, or with a finding taken back.")
    given = required(fields.List, "The numbers of the data to take as known when judging it.", fields.Integer())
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


class KnownRatioDraft(EstimateRatio):
    low = optional(NumberText, "The lower end of its 95% interval.")
    high = optional(NumberText, "The upper end. Give both ends, or neither.")


class KnownRatio(StoredRatio):
    low = required(fields.Float, "The lower end of its 95% interval.", allow_none=True)
    high = required(fields.Float, "The upper end.", allow_none=True)


class GivenChange(Schema):
    given = required(
        fields.List,
        "The numbers of the data that it is judged beside. The present ones again confirm its ratios.",
        fields.Integer(),
        validate=validate.Length(max=MOST_GIVEN),
    )
    reason = fields.String(load_default="")


class KnownChange(Schema):
    ratios = required(
        fields.List,
        "Enough to connect every hypothesis. None takes it back.",
        fields.Nested(KnownRatioDraft),
        validate=ONE_FOR_EACH_PAIR,
    )
    reason = fields.String(load_default="")


class GivenDoubt(Schema):
    number = required(fields.Integer, "The datum's number.")
    doubt = required(fields.String, "Why its ratios may no longer fit.")


class KnownRatios(Schema):
    ratios = fields.List(fields.Nested(KnownRatio), required=True)


def _item(scenario: Scenario, row: DatumRow) -> dict[str, Any]:
    setup = scenario.setup
    item = row._asdict() | {"number": row.datum, "withdrawn": setup.is_withdrawn(row.datum)}
    item["given"] = setup.given.get(row.datum, [])
    if scenario.is_supervised_by(actor):
        item |= {"excluded": row.datum in setup.excluded_data, "group": setup.groups.get(row.datum)}
    return item


def _known(conn: Connection, scenario: Scenario, datum: int) -> dict[str, Any]:
    row = known_row(conn, scenario, datum)
    if row is None:
        return {"ratios": []}
    ratios = stored_ratios(scenario.setup, row.unpacked())
    for ratio, interval in zip(ratios, intervals_of(row), strict=True):
        ratio["low"], ratio["high"] = map(float, bounds_as_text(interval)) if interval else (None, None)
    return {"ratios": ratios}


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
    """A datum's published or measured ratios, if it has them."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        return _known(conn, scenario, read_datum(conn, scenario, datum).datum)


@blueprint.put("/<int:datum>/known")
@allow.scenario_supervisor
@blueprint.arguments(KnownChange)
@blueprint.response(200, KnownRatios)
def set_known_ratios(body: dict[str, Any], scenario_id: int, datum: int) -> Any:
    """Record a datum's published or measured ratios, each with a 95% interval if you have one."""
    given = [Given(**ratio) for ratio in body["ratios"]]
    scenario = set_known(transaction(), actor, scenario_id, datum, given, body["reason"])
    return _known(transaction(), scenario, datum)


@blueprint.put("/<int:datum>/given")
@allow.scenario_supervisor
@blueprint.arguments(GivenChange)
@blueprint.response(200, DatumItem)
def judge_given(body: dict[str, Any], scenario_id: int, datum: int) -> Any:
    """Have a datum judged given others, or with none, by itself."""
    scenario = set_given(transaction(), actor, scenario_id, datum, body["given"], body["reason"])
    return _item(scenario, read_datum(transaction(), scenario, datum))


@blueprint.get("/given-doubts")
@allow.scenario_supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(GivenDoubt))
def given_doubts(query: dict[str, Any], scenario_id: int) -> Any:
    """The data to check again, because what they are judged given has changed."""
    with db.read() as conn:
        doubts = doubts_about_given(conn, load_as_supervisor(conn, actor, scenario_id))
    items = [{"number": number, "doubt": doubt} for number, doubt in doubts.items()]
    return paged(on_page(items, query), len(items), query)
