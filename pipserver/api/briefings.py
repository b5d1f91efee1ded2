"""Briefings: the present one, its reader, those that were issued, and whether there is evidence enough."""

from typing import Any, get_args

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, page_of, paged, transaction
from pipserver.api.describing import optional, required
from pipserver.api.posteriors import AsOf, viewed
from pipserver.briefings.briefing import brief
from pipserver.briefings.enough import Advice, enough_evidence
from pipserver.briefings.issuing import count_issued, issue_briefing, list_issued, read_issued
from pipserver.briefings.orders import compare_orders
from pipserver.briefings.reader import set_reader
from pipserver.ledger.scenario import load_as_reader
from pipserver.ledger.setup import Reader

blueprint = Blueprint("briefings", __name__, description="The few data that a decision maker should read.")


class BriefingReason(Schema):
    analyst = required(fields.String, "Null for the note on a known ratio.", allow_none=True)
    note = fields.String(required=True)


class BriefingItem(Schema):
    datum = required(fields.String, "Its name, or that of its group or doubted source.")
    numbers = required(fields.List, "The data behind it: several for a group or a source.", fields.Integer())
    ln_lr = required(fields.Float, "L″, of the leader to its rival.")
    reading = required(fields.String, "The same in words.")
    description = required(fields.String, "Shortened to fit one page, like the source and the reasons.")
    source = fields.String(required=True)
    note = required(fields.String, "How a group or a doubted source counts.")
    reasons = fields.List(fields.Nested(BriefingReason), required=True)


class BriefingTotal(Schema):
    count = fields.Integer(required=True)
    ln_lr = required(fields.Float, "Their sum, of the leader to its rival.")


class BriefingDocument(Schema):
    scenario = fields.String(required=True)
    entry = required(fields.Integer, "The point in the trail that it describes.")
    time = required(fields.String, "That entry's time.")
    verdict = required(fields.String, "The leader if its probability is at least 0.9, or else null.", allow_none=True)
    leader = fields.String(required=True)
    rival = fields.String(required=True)
    probability = required(fields.Float, "The leader's adjusted posterior, on the whole evidence.")
    log_odds = required(fields.Float, "The same as natural log odds.")
    ln_range = required(
        fields.List, "The ends of its range; null in copies from 0.1.0.", fields.Float(), allow_none=True
    )
    ln_naive_odds = required(fields.Float, "The leader's naive log odds; likewise.", allow_none=True)
    reached = required(fields.List, "The actions whose thresholds are met; likewise.", fields.String(), allow_none=True)
    ln_prior_odds = required(fields.Float, "Of the leader to its rival.")
    headline = fields.String(required=True)
    summary = fields.List(fields.String(), required=True)
    items = required(fields.List, "For the leader, in the order to read them.", fields.Nested(BriefingItem))
    contrary = required(fields.List, "For the rival: one, or three without a verdict.", fields.Nested(BriefingItem))
    strongest_contrary = fields.Nested(BriefingItem, required=True, allow_none=True)
    opening = required(fields.Integer, "How many of `items` stop the reader; 0 without a profile, or if none do.")
    shown = fields.Integer(required=True)
    counted = required(fields.Integer, "Data that count, each group or doubted source as one.")
    total_for = fields.Nested(BriefingTotal, required=True)
    total_against = fields.Nested(BriefingTotal, required=True)
    ln_overlap = required(fields.Float, "What overlap adds to the prior and those totals, to give the posterior.")
    rest_for = fields.Nested(BriefingTotal, required=True)
    rest_against = fields.Nested(BriefingTotal, required=True)
    disclosure = required(fields.List, "Pairs of a label and a sentence.", fields.List(fields.String()))


class BriefingRequest(Schema):
    recipient = required(fields.String, "Who is given it.")
    seen = optional(
        fields.Integer, "The `entry` of the briefing that you read, to issue it.", validate=validate.Range(1)
    )


class IssuedBriefing(Schema):
    entry = required(fields.Integer, "The trail entry that keeps this copy.")
    time = fields.String(required=True)
    issuer = fields.String(required=True)
    hash = fields.String(required=True)
    recipient = fields.String(required=True)
    briefing = fields.Nested(BriefingDocument, required=True)


class ReaderProfile(Schema):
    false_alarm = required(fields.Float, "The accepted risk of taking the leader when it is false, such as 0.05.")
    miss = required(fields.Float, "The accepted risk of rejecting it when it is true.")
    primacy = optional(fields.Float, "Each datum's weight beside the one before.", load_default=1.0)


class ReaderStep(Schema):
    position = fields.Integer(required=True)
    datum = fields.String(required=True)
    ln_lr = fields.Float(required=True)
    lower = required(fields.Float, "An `ln_lr` below this stops the reader for the rival.")
    upper = required(fields.Float, "One above this stops them for the leader.")
    before = required(fields.Float, "The reader's log odds before this datum.")
    after = fields.Float(required=True)


class ReaderPath(Schema):
    read = required(fields.Integer, "How many data the reader takes in.")
    stops_for = required(fields.String, "Null if they never stop.", allow_none=True)
    steps = required(
        fields.List, "Up to 20 that were read last, and up to 12 that would have come next.", fields.Nested(ReaderStep)
    )


class ReaderOrders(Schema):
    reader = fields.Nested(ReaderProfile, required=True)
    assumed = required(fields.Boolean, "No profile is set.")
    leader = fields.String(required=True)
    rival = fields.String(required=True)
    briefing = fields.Nested(ReaderPath, required=True)
    arrival = fields.Nested(ReaderPath, required=True)
    misled = required(fields.Boolean, "The order of arrival stops the reader against the verdict.")
    summary = fields.List(fields.String(), required=True)


class EnoughEvidence(Schema):
    decide = required(fields.Boolean, "Whether `advice` is `decide`.")
    advice = required(
        fields.String,
        "`closed` if the scenario is resolved, or was signed off short of the threshold.",
        validate=validate.OneOf(get_args(Advice)),
    )
    hypothesis = required(fields.String, "The one whose threshold is in question.")
    rival = required(fields.String, "The likeliest of the others.")
    action = required(
        fields.String, "The decision in question; null if the threshold is not a decision's.", allow_none=True
    )
    ln_evidence = required(fields.Float, "Their log likelihood ratio over all data, without the prior.")
    ln_needed = required(fields.Float, "What that would have to be for the posterior to meet the threshold.")
    further = required(fields.Integer, "About how many more data it should take, if it is true.", allow_none=True)
    false_alarm = fields.Float(required=True)
    miss = fields.Float(required=True)
    headline = fields.String(required=True)
    explanation = fields.String(required=True)


@blueprint.get("/scenarios/<int:scenario_id>/briefing")
@allow.reader
@blueprint.arguments(AsOf, location="query")
@blueprint.response(200, BriefingDocument)
def briefing(query: dict[str, Any], scenario_id: int) -> Any:
    """The briefing as it stands."""
    with db.read() as conn:
        return brief(conn, viewed(conn, scenario_id, query))


@blueprint.post("/scenarios/<int:scenario_id>/briefings")
@allow.scenario_supervisor
@blueprint.arguments(BriefingRequest)
@blueprint.response(201, IssuedBriefing)
def issue(body: dict[str, Any], scenario_id: int) -> Any:
    """Issue the briefing, which keeps a copy in the trail."""
    return issue_briefing(transaction(), actor, scenario_id, **body)


@blueprint.get("/scenarios/<int:scenario_id>/briefings")
@allow.reader
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(IssuedBriefing))
def issued(paging: dict[str, Any], scenario_id: int) -> Any:
    """Issued briefings, the latest first."""
    with db.read() as conn:
        scenario = load_as_reader(conn, actor, scenario_id)
        return paged(
            list_issued(conn, scenario, paging["limit"], paging["offset"]), count_issued(conn, scenario), paging
        )


@blueprint.get("/scenarios/<int:scenario_id>/briefings/<int:seq>")
@allow.reader
@blueprint.response(200, IssuedBriefing)
def copy(scenario_id: int, seq: int) -> Any:
    """The briefing that this trail entry issued."""
    with db.read() as conn:
        return read_issued(conn, load_as_reader(conn, actor, scenario_id), seq)


@blueprint.get("/scenarios/<int:scenario_id>/reader")
@allow.scenario_supervisor
@blueprint.arguments(AsOf, location="query")
@blueprint.response(200, ReaderOrders)
def reader(query: dict[str, Any], scenario_id: int) -> Any:
    """The reader's profile, and where they would stop in the briefing's order and in the order of arrival."""
    with db.read() as conn:
        return compare_orders(conn, viewed(conn, scenario_id, query))


@blueprint.put("/scenarios/<int:scenario_id>/reader")
@allow.scenario_supervisor
@blueprint.arguments(ReaderProfile)
@blueprint.response(200, ReaderProfile)
def put_reader(body: dict[str, Any], scenario_id: int) -> Any:
    """Set the reader's profile."""
    return set_reader(transaction(), actor, scenario_id, Reader(**body)).setup.reader


@blueprint.delete("/scenarios/<int:scenario_id>/reader")
@allow.scenario_supervisor
@blueprint.response(204)
def clear_reader(scenario_id: int) -> None:
    """Clear the reader's profile."""
    set_reader(transaction(), actor, scenario_id, None)


@blueprint.get("/scenarios/<int:scenario_id>/enough-evidence")
@allow.reader
@blueprint.arguments(AsOf, location="query")
@blueprint.response(200, EnoughEvidence)
def enough(query: dict[str, Any], scenario_id: int) -> Any:
    """Decide or keep collecting, by the adjusted posterior against the decisions, or else the reader's risk."""
    with db.read() as conn:
        return enough_evidence(conn, viewed(conn, scenario_id, query))
