"""Comments, questions, the open round, and dissents."""

import math
from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged, transaction
from pipserver.api.describing import optional, required
from pipserver.casefile import comments, dissents
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import load_as_member
from pipserver.queue import discussion

blueprint = Blueprint(
    "discussion",
    __name__,
    url_prefix="/scenarios/<int:scenario_id>",
    description="Questions, comments, rounds and dissents.",
)


class Subject(Schema):
    datum = optional(
        fields.Integer, "Its number. Leave it out for the scenario.", load_default=None, validate=validate.Range(0)
    )


class ThreadQuery(Subject, Paging):
    pass


class CommentDraft(Subject):
    kind = optional(
        fields.String,
        "A `question` goes to the supervisors alone. A `clarification` is a supervisor's, for the whole team.",
        load_default="comment",
        validate=validate.OneOf(list(comments.WRITERS)),
    )
    text = required(fields.String, "Plain text. `@name` tells that member.")


class AnswerDraft(Schema):
    text = required(fields.String, "Plain text. Give no ratio or posterior: reading it is not a sighting.")
    to_all = optional(fields.Boolean, "Make it a clarification. The question stays private.", load_default=False)


class CommentItem(Schema):
    entry = required(fields.Integer, "Its place in the trail.")
    kind = fields.String(required=True, validate=validate.OneOf([kind.value for kind in comments.KINDS]))
    author = fields.String(required=True)
    time = required(fields.String, "In UTC.")
    datum = required(fields.Integer, "Null for the scenario.", allow_none=True)
    text = fields.String(required=True)
    question = required(fields.Integer, "The entry that it answers, if the caller may read that.", allow_none=True)
    mentioned = fields.List(fields.String(), required=True)


class ThreadPage(page_of(CommentItem)):  # type: ignore[misc]
    hidden = required(fields.Integer, "Comments that are left out until `POST …/comments/sighting`.")


class PositionItem(Schema):
    datum = fields.Integer(required=True)
    analyst = fields.String(required=True)
    stance = fields.String(required=True, validate=validate.OneOf([stance.value for stance in discussion.Stance]))
    awaited = required(fields.Boolean, "They are silent, and can still answer.")


class RoundState(Schema):
    opened = required(fields.Integer, "The entry that opened it. Null if no round is open.", allow_none=True)
    reason = required(fields.String, "What the supervisor says it is about.")
    positions = required(fields.List, "The most disputed datum first.", fields.Nested(PositionItem))


class Confirmation(Schema):
    datum = required(fields.Integer, "Its number.", validate=validate.Range(0))


class DissentDraft(Schema):
    text = required(fields.String, "Plain text. The report carries it.")
    signed = optional(fields.Integer, "The sign-off that is meant. If another is in force, the reply is 409.")


class DissentItem(Schema):
    entry = required(fields.Integer, "Its place in the trail.")
    signed = required(fields.Integer, "The entry of the sign-off.")
    author = fields.String(required=True)
    time = required(fields.String, "In UTC.")
    text = required(fields.String, "Empty once it is taken back.")
    taken_back = required(fields.String, "When, in UTC.", allow_none=True)


class SignedResult(Schema):
    signed = required(fields.Integer, "The entry of the sign-off in force, or null.", allow_none=True)
    shared = required(fields.Boolean, "Whether the caller may look at the result.")
    statement = optional(fields.String, "The signer's, after `POST …/dissents/sighting`.")
    adjusted = optional(fields.Dict, "Each hypothesis's probability, likewise.", fields.String(), fields.Float())
    dissents = required(fields.List, "The caller's own, and after that call everyone's.", fields.Nested(DissentItem))


@blueprint.get("/comments")
@allow.member
@blueprint.arguments(ThreadQuery, location="query")
@blueprint.response(200, ThreadPage)
def thread(query: dict[str, Any], scenario_id: int) -> Any:
    """What was said on one datum, or on the scenario, oldest first. Calling this never ends anyone's blindness."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        if query["datum"] is not None:
            read_datum(conn, scenario, query["datum"])
        said, hidden = comments.thread(conn, actor, scenario, query["datum"])
    return paged(on_page(said, query), len(said), query) | {"hidden": hidden}


@blueprint.post("/comments")
@allow.member
@blueprint.arguments(CommentDraft)
@blueprint.response(201, CommentItem)
def write(body: dict[str, Any], scenario_id: int) -> Any:
    """Comment, ask the supervisors, or clarify."""
    return comments.WRITERS[body["kind"]](transaction(), actor, scenario_id, body["datum"], body["text"])


@blueprint.post("/comments/sighting")
@allow.member
@blueprint.arguments(Subject)
@blueprint.response(204)
def agree_to_read(body: dict[str, Any], scenario_id: int) -> None:
    """Be shown the comments for a day. For a week after, estimates of that datum, or of all, are not blind."""
    comments.agree_to_read(transaction(), actor, scenario_id, body["datum"])


@blueprint.delete("/comments/<int:seq>")
@allow.member
@blueprint.response(204)
def take_back(scenario_id: int, seq: int) -> None:
    """Take back one's own words, or as a supervisor anyone's. The trail keeps them."""
    comments.take_back(transaction(), actor, scenario_id, seq)


@blueprint.get("/questions")
@allow.member
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(CommentItem))
def questions(query: dict[str, Any], scenario_id: int) -> Any:
    """The unanswered questions, oldest first. An analyst gets their own."""
    with db.read() as conn:
        waiting = comments.unanswered(conn, load_as_member(conn, actor, scenario_id), actor)
    return paged(on_page(waiting, query), len(waiting), query)


@blueprint.post("/questions/<int:seq>/answers")
@allow.scenario_supervisor
@blueprint.arguments(AnswerDraft)
@blueprint.response(201, CommentItem)
def answer(body: dict[str, Any], scenario_id: int, seq: int) -> Any:
    """Answer a question."""
    return comments.answer(transaction(), actor, scenario_id, seq, **body)


@blueprint.get("/round")
@allow.member
@blueprint.response(200, RoundState)
def present_round(scenario_id: int) -> Any:
    """The open round: which data it is about, and who has confirmed or revised."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        if not (present := discussion.open_round(conn, scenario)):
            return {"opened": None, "reason": "", "positions": []}
        positions = discussion.positions(conn, scenario)
    return {"opened": present.opening.seq, "reason": present.opening.reason, "positions": positions}


@blueprint.post("/round/confirmations")
@allow.member
@blueprint.arguments(Confirmation)
@blueprint.response(204)
def confirm(body: dict[str, Any], scenario_id: int) -> None:
    """Keep one's answer after the discussion. To change it, post an estimate of the kind `revision`."""
    discussion.confirm(transaction(), actor, scenario_id, body["datum"])


@blueprint.get("/dissents")
@allow.member
@blueprint.response(200, SignedResult)
def signed_result(scenario_id: int) -> Any:
    """The sign-off in force, as the team sees it."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        if not (sign_off := dissents.sign_off_for(conn, actor, scenario)):
            return {"signed": None, "shared": False, "dissents": []}
    item = {"signed": sign_off.signing.seq, "shared": sign_off.is_shared, "dissents": sign_off.dissents}
    if sign_off.is_shown:
        item["statement"] = sign_off.signing.reason
        item["adjusted"] = scenario.setup.by_name(map(math.exp, scenario.posterior().adjusted))
    return item


@blueprint.post("/dissents/sighting")
@allow.member
@blueprint.response(204)
def agree_to_see_result(scenario_id: int) -> None:
    """Be shown a shared result for a day. If it is reopened, one's estimates in it are not blind for a week after."""
    dissents.agree_to_see_result(transaction(), actor, scenario_id)


@blueprint.post("/dissents")
@allow.member
@blueprint.arguments(DissentDraft)
@blueprint.response(201, DissentItem)
def dissent(body: dict[str, Any], scenario_id: int) -> Any:
    """Attach a dissent to the sign-off in force. Its hash and figures do not change."""
    return dissents.dissent(transaction(), actor, scenario_id, **body)


@blueprint.delete("/dissents/<int:seq>")
@allow.member
@blueprint.response(204)
def take_back_dissent(scenario_id: int, seq: int) -> None:
    """Take back one's own dissent. The report then says that there was one, without its words."""
    dissents.take_back_dissent(transaction(), actor, scenario_id, seq)
