"""A scenario's trail."""

from typing import Any
from urllib.parse import urlencode

from flask import request
from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged
from pipserver.api.describing import optional, required
from pipserver.api.estimates import StoredEstimate, described
from pipserver.ledger.events import Cause, Event
from pipserver.ledger.history import outline_at
from pipserver.ledger.rows import datum_named
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.trail.arrivals import arrivals, data_of
from pipserver.trail.differences import differences
from pipserver.trail.finding import KINDS, Filter, find_point, read_trail
from pipserver.trail.steps import Shift, Step, read_step, shifts

blueprint = Blueprint("trail", __name__, description="Who did what, and what it did to both posteriors.")


class TrailQuery(Schema):
    datum = optional(
        fields.String,
        "A datum's name. Imports, groupings and withdrawals that reached it are included.",
        load_default="",
    )
    analyst = optional(
        fields.String, "An analyst's name. Imports that hold their estimates are included.", load_default=""
    )
    actor = optional(fields.String, "Who made the entry.", load_default="")
    kind = optional(fields.String, "A cause, or one event.", load_default="", validate=validate.OneOf(["", *KINDS]))
    since = optional(
        fields.String, "A date or a time, in UTC unless it names a zone such as Europe/Berlin.", load_default=""
    )
    until = optional(fields.String, "Likewise. A date takes in the whole of that day.", load_default="")
    before = optional(fields.Integer, "Only entries below this number.", validate=validate.Range(1))
    limit = fields.Integer(load_default=100, validate=validate.Range(1, 1000))


class TrailShift(Schema):
    """Natural log odds against all the other hypotheses. Null where the hypothesis did not count."""

    hypothesis = required(fields.String, "Its name.")
    naive_before = required(fields.Float, "Log odds.", allow_none=True)
    naive_after = required(fields.Float, "Log odds.", allow_none=True, attribute="naive")
    adjusted_before = required(fields.Float, "Log odds.", allow_none=True)
    adjusted_after = required(fields.Float, "Log odds.", allow_none=True, attribute="adjusted")


class TrailEntry(Schema):
    entry = required(
        fields.Integer, "Its number, from 1. Give it as `at` to other routes to see the past.", attribute="seq"
    )
    time = required(fields.String, "In UTC.")
    actor = required(fields.String, "Who did it.")
    event = required(fields.String, "What kind of entry it is.", validate=validate.OneOf([one.value for one in Event]))
    cause = required(
        fields.String, "`review` is a supervisor's judgment.", validate=validate.OneOf([c.value for c in Cause])
    )
    summary = required(fields.String, "In plain words.")
    reason = required(fields.String, "Why.")
    number = required(fields.Integer, "The datum's number, if it is about one.", allow_none=True, attribute="datum")
    analyst = required(fields.String, "The analyst, if it is about one.", allow_none=True)
    hash = required(fields.String, "It covers this entry and all before it.")
    ln_odds = required(fields.List, "Both posteriors, before and after.", fields.Nested(TrailShift))


class TrailEntries(Schema):
    items = required(fields.List, "The latest first.", fields.Nested(TrailEntry))
    next = required(fields.String, "The path of the page of older entries.", allow_none=True)


class TrailDifference(Schema):
    what = required(fields.String, "A part of the scenario's setup, in words.")
    before = required(fields.String, "In words.")
    after = required(fields.String, "In words.")


class TrailEntryInFull(TrailEntry):
    differences = required(fields.List, "What it changed in the setup.", fields.Nested(TrailDifference))


class TrailEstimate(StoredEstimate):
    analyst = required(fields.String, "Null for a known ratio.", allow_none=True)
    kind = required(fields.String, "As for an estimate, or `known`.")


class TrailDatum(Schema):
    number = required(fields.Integer, "From 0.")
    datum = required(fields.String, "Its name at that entry.")
    estimates = required(fields.List, "Those that the entry stored.", fields.Nested(TrailEstimate))
    replaced = required(fields.List, "The estimates that those took the place of.", fields.Nested(TrailEstimate))
    ln_odds = required(fields.List, "For an import, as if its data came one at a time.", fields.Nested(TrailShift))


class TrailTime(Schema):
    time = required(fields.String, "A date alone means the end of that day, in UTC unless it names a zone.")


def by_name(scenario: Scenario, each: list[Shift]) -> list[dict[str, Any]]:
    pairs = zip(scenario.setup.hypotheses, each, strict=True)
    return [{"hypothesis": hypothesis.name} | shift._asdict() for hypothesis, shift in pairs if shift.counted]


def as_entries(scenario: Scenario, steps: list[Step]) -> list[dict[str, Any]]:
    moved = shifts(scenario, [(step.before, step.after) for step in steps])
    return [
        step.entry._asdict() | {"cause": step.event.cause.value, "ln_odds": by_name(scenario, each)}
        for step, each in zip(steps, moved, strict=True)
    ]


@blueprint.get("/scenarios/<int:scenario_id>/trail")
@allow.scenario_supervisor
@blueprint.arguments(TrailQuery, location="query")
@blueprint.response(200, TrailEntries)
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """The trail, from the latest entry back. It is paged by entry number, so new entries do not shift the pages."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        datum = datum_named(conn, scenario, query["datum"], "datum").datum if query["datum"] else None
        wanted = Filter(datum, query["analyst"], query["actor"], query["kind"], query["since"], query["until"])
        page = read_trail(conn, scenario, wanted, query["limit"], query.get("before"))
    older = page.has_older and urlencode(request.args.to_dict() | {"before": page.steps[-1].entry.seq})
    return {"items": as_entries(scenario, page.steps), "next": f"{request.path}?{older}" if older else None}


@blueprint.get("/scenarios/<int:scenario_id>/trail/<int:seq>")
@allow.scenario_supervisor
@blueprint.response(200, TrailEntryInFull)
def entry(scenario_id: int, seq: int) -> Any:
    """One entry, with what it changed."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        [found] = as_entries(scenario, [read_step(conn, scenario, seq)])
        return found | {"differences": differences(conn, *(outline_at(conn, scenario, n) for n in (seq - 1, seq)))}


@blueprint.get("/scenarios/<int:scenario_id>/trail/<int:seq>/data")
@allow.scenario_supervisor
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(TrailDatum))
def data(paging: dict[str, Any], scenario_id: int, seq: int) -> Any:
    """What an entry, such as an import, stored for each datum."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        step, numbers = read_step(conn, scenario, seq), data_of(conn, scenario, seq)
        old, new = outline_at(conn, scenario, seq - 1), outline_at(conn, scenario, seq)
        arrived = arrivals(conn, old, new, step, on_page(numbers, paging).tolist())
    items = (
        {"number": one.datum.datum, "datum": one.datum.name, "ln_odds": by_name(new, each)}
        | {"estimates": [described(new.setup, row) for row in one.estimates]}
        | {"replaced": [described(new.setup, row) for rows in one.replaced for row in rows]}
        for one, each in zip(arrived, shifts(new, [(one.before, one.after) for one in arrived]), strict=True)
    )
    return paged(items, len(numbers), paging)


@blueprint.get("/scenarios/<int:scenario_id>/trail/at")
@allow.scenario_supervisor
@blueprint.arguments(TrailTime, location="query")
@blueprint.response(200, TrailEntry)
def at(query: dict[str, Any], scenario_id: int) -> Any:
    """The last entry made by a given time."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        return as_entries(scenario, [read_step(conn, scenario, find_point(conn, scenario, query["time"], "time"))])[0]
