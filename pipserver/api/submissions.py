"""Submitting data, suggesting hypotheses, and reviewing both."""

from typing import Any, get_args

from marshmallow import Schema, fields, validate
from msgspec.structs import asdict
from sqlalchemy import Connection

from pipserver.api import (
    Blueprint,
    NumberText,
    Paging,
    actor,
    allow,
    db,
    heavy,
    on_page,
    page_of,
    paged,
    settings,
    transaction,
    until_reply,
    uploads,
)
from pipserver.api.attachments import AttachmentDraft, AttachmentItem, attachment_item, body_with_files, read_with_files
from pipserver.api.data import DatumDraft
from pipserver.api.describing import optional, required
from pipserver.api.hypotheses import weight_of
from pipserver.api.scenarios import Reasoned
from pipserver.casefile import submitting
from pipserver.casefile.attaching import Limits
from pipserver.http.attachments import offered
from pipserver.ledger.scenario import load, load_as_member, load_as_supervisor
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.submissions import Status, Submission, read_submission
from pipserver.scenarios.data import Wording, typed_wording

blueprint = Blueprint(
    "submissions",
    __name__,
    url_prefix="/scenarios/<int:scenario_id>/submissions",
    description="Data and hypotheses that members send in, and their review.",
)

_STATUS = validate.OneOf(get_args(Status))
_NOTE = "For the supervisor. Other analysts do not see it."
_REASON = "Needed if you edit it. Its author reads it."


class SubmittedWording(Schema):
    kind = fields.String(required=True, validate=validate.OneOf(["datum", "hypothesis"]))
    name = fields.String(required=True)
    description = fields.String(required=True)
    source = fields.String(required=True)
    time = required(fields.String, "When it was observed.", allow_none=True)


class SubmissionOutcome(Schema):
    actor = required(fields.String, "Who accepted it, declined it or took it back.")
    time = required(fields.String, "In UTC.")
    reason = fields.String(required=True)
    datum = required(fields.Integer, "The number of the datum that it became.", allow_none=True)


class SubmissionItem(Schema):
    number = required(fields.Integer, "That of its entry in the trail. Addresses use it.")
    author = fields.String(required=True)
    time = required(fields.String, "When it was sent, in UTC.")
    status = required(fields.String, "`not reviewed`: the scenario was closed while it waited.", validate=_STATUS)
    submitted = required(fields.Nested, "In its author's words.", SubmittedWording)
    note = required(fields.String, _NOTE)
    attachments = fields.List(fields.Nested(AttachmentItem), required=True)
    settled = required(fields.Nested, "What became of it.", SubmissionOutcome, allow_none=True)
    edited = required(fields.Nested, "As it was accepted, if that differs.", SubmittedWording, allow_none=True)


class SubmissionSearch(Paging):
    status = fields.String(validate=_STATUS)


class DatumSubmission(DatumDraft, AttachmentDraft):
    note = optional(fields.String, _NOTE, load_default="")


class HypothesisSuggestion(Schema):
    name = fields.String(required=True)
    description = fields.String(load_default="")
    note = optional(fields.String, _NOTE, load_default="")


class DatumAcceptance(DatumDraft):
    name = NumberText()
    reason = optional(fields.String, _REASON, load_default="")


class HypothesisAcceptance(Schema):
    prior = required(NumberText, "A weight, on the scale of the others' `weight`; or a probability such as `10%`.")
    name = fields.String()
    description = fields.String()
    reason = optional(fields.String, _REASON, load_default="")


class SubmissionReview(Schema):
    accepts_at_once = required(fields.Boolean, "Whether members' data are accepted without review.")


def _items(conn: Connection, scenario_id: int, submissions: list[Submission]) -> list[dict[str, Any]]:
    sent_with = submitting.sent_with(conn, load(conn, scenario_id))
    return [
        one._asdict() | {"attachments": list(map(attachment_item, sent_with.get(one.number, [])))}
        for one in submissions
    ]


def _stored(scenario_id: int, submission: Submission) -> dict[str, Any]:
    return _items(transaction(), scenario_id, [submission])[0]


@blueprint.get("")
@allow.member
@blueprint.arguments(SubmissionSearch, location="query")
@blueprint.response(200, page_of(SubmissionItem))
def index(query: dict[str, Any], scenario_id: int) -> Any:
    """Those that wait, oldest first, and then the rest from the newest. An analyst gets only their own."""
    with db.read() as conn:
        theirs = submitting.submissions_for(conn, actor, load_as_member(conn, actor, scenario_id))
        found = [one for one in theirs if query.get("status", one.status) == one.status]
        return paged(_items(conn, scenario_id, on_page(found, query)), len(found), query)


@blueprint.get("/<int:number>")
@allow.member
@blueprint.response(200, SubmissionItem)
def show(scenario_id: int, number: int) -> Any:
    """One submission, and what became of it."""
    with db.read() as conn:
        submission = submitting.submission_for(conn, actor, load_as_member(conn, actor, scenario_id), number)
        return _items(conn, scenario_id, [submission])[0]


@blueprint.post("/datum")
@allow.member
@uploads
@blueprint.doc(requestBody=body_with_files(DatumSubmission))
@blueprint.response(201, SubmissionItem)
def submit(scenario_id: int) -> Any:
    """Submit a datum, with its links and files."""
    with db.read() as conn:
        load_as_member(conn, actor, scenario_id)
    body = read_with_files(DatumSubmission)
    note, attached = body.pop("note"), offered(body.pop("links"))
    wording, limits = typed_wording(**body), Limits.of(settings)
    made = submitting.submit_datum(db, actor, scenario_id, wording, note, attached, limits, until_reply)
    return _stored(scenario_id, made)


@blueprint.post("/hypothesis")
@allow.member
@blueprint.arguments(HypothesisSuggestion)
@blueprint.response(201, SubmissionItem)
def suggest(body: dict[str, Any], scenario_id: int) -> Any:
    """Suggest a hypothesis."""
    return _stored(scenario_id, submitting.suggest_hypothesis(transaction(), actor, scenario_id, **body))


@blueprint.post("/<int:number>/datum")
@allow.scenario_supervisor
@blueprint.arguments(DatumAcceptance)
@blueprint.response(200, SubmissionItem)
def accept_datum(body: dict[str, Any], scenario_id: int, number: int) -> Any:
    """Accept a datum. What is left out stays in its author's words."""
    tx = transaction()
    words = asdict(read_submission(tx, load_as_supervisor(tx, actor, scenario_id), number).submitted) | body
    wording = typed_wording(*(words[field] or "" for field in Wording._fields))
    return _stored(scenario_id, submitting.accept_datum(tx, actor, scenario_id, number, wording, body["reason"]))


@blueprint.post("/<int:number>/hypothesis")
@allow.scenario_supervisor
@heavy("Proposing the hypothesis")
@blueprint.arguments(HypothesisAcceptance)
@blueprint.response(200, SubmissionItem)
def accept_hypothesis(body: dict[str, Any], scenario_id: int, number: int) -> Any:
    """Accept a hypothesis, which proposes it with this prior. What is left out stays in its author's words."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        words = asdict(read_submission(conn, scenario, number).submitted) | body
    hypothesis = Hypothesis(words["name"], weight_of(scenario.setup, body["prior"]), words["description"])
    accepted = submitting.accept_hypothesis(db, actor, scenario_id, number, hypothesis, body["reason"], until_reply)
    return _stored(scenario_id, accepted)


@blueprint.post("/<int:number>/refusal")
@allow.scenario_supervisor
@blueprint.arguments(Reasoned)
@blueprint.response(200, SubmissionItem)
def decline(body: dict[str, Any], scenario_id: int, number: int) -> Any:
    """Decline a submission. Its author reads the reason."""
    return _stored(scenario_id, submitting.decline(transaction(), actor, scenario_id, number, body["reason"]))


@blueprint.post("/<int:number>/taking-back")
@allow.member
@blueprint.response(200, SubmissionItem)
def take_back(scenario_id: int, number: int) -> Any:
    """Take back a submission of your own that has not been reviewed."""
    return _stored(scenario_id, submitting.take_back(transaction(), actor, scenario_id, number))


@blueprint.put("/review")
@allow.scenario_supervisor
@blueprint.arguments(SubmissionReview)
@blueprint.response(200, SubmissionReview)
def set_review(body: dict[str, Any], scenario_id: int) -> Any:
    """Let the scenario accept data at once, or have them wait for a supervisor."""
    return submitting.set_accepting_at_once(transaction(), actor, scenario_id, body["accepts_at_once"]).setup
