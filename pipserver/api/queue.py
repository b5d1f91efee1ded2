"""The analyst's queue, for a client that puts the questions in its own way."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.api import Blueprint, Paging, actor, allow, db, on_page, page_of, paged, settings, transaction
from pipserver.api.attachments import AttachmentItem, attachment_item
from pipserver.api.describing import optional, required
from pipserver.api.estimates import Judgment, StoredEstimate, described, given
from pipserver.casefile.attaching import standing_on
from pipserver.casefile.comments import clarifications
from pipserver.estimates.saving import Answer, ticket
from pipserver.ledger.rows import DatumRow, Kind
from pipserver.ledger.scenario import load_as_member
from pipserver.queue.answering import answer_item, decline
from pipserver.queue.discussion import on_the_table
from pipserver.queue.listing import SHOWN, own_list
from pipserver.queue.next_item import Item, next_item, waiting
from pipserver.queue.practice import problems
from pipserver.queue.skips import skip
from pipserver.queue.turns import Gap

blueprint = Blueprint("queue", __name__, description="The token's owner's work. Blind repeats are mixed into it.")


class WaitingScenario(Schema):
    id = required(fields.Integer, "The scenario's id.")
    scenario = required(fields.String, "Its name.")
    waiting = required(fields.Integer, "Items, with the repeats that are expected.")
    assigned = required(fields.Integer, "Those among them that a supervisor assigned to you.")
    due = required(fields.String, "When the most urgent of them is due.", allow_none=True)


class ShownDatum(Schema):
    number = required(fields.Integer, "From 0. Paths name a datum by this.")
    name = required(fields.String, "Unique in the scenario.")
    description = required(fields.String, "What was observed.")
    source = required(fields.String, "Where it comes from.")
    time = required(fields.String, "When it was observed.", allow_none=True)


class AskedHypothesis(Schema):
    name = required(fields.String, "As ratios name it.")
    description = required(fields.String, "What it claims.")


class AskedPair(Schema):
    hypothesis = required(fields.String, "Show this one first.")
    versus = required(fields.String, "And this one second.")


class QueueItem(Schema):
    scenario_id = required(fields.Integer, "The scenario's id.")
    scenario = required(fields.String, "Its name.")
    datum = required(fields.Nested, "The datum to judge.", ShownDatum)
    attachments = required(fields.List, "The datum's links and files.", fields.Nested(AttachmentItem))
    hypotheses = required(fields.List, "All that have not been retired.", fields.Nested(AskedHypothesis))
    pairs = required(fields.List, "The ratios to ask for, in this order.", fields.Nested(AskedPair))
    given = required(fields.List, "Data to take as already known while judging it.", fields.Nested(ShownDatum))
    clarifications = required(fields.List, "What the supervisors have said that it means.", fields.String())
    doubtful_source = required(fields.Boolean, "Judge the report as if true. The server allows for the doubt.")
    completing = required(fields.Boolean, "It asks only for ratios that your earlier estimate lacks.")
    round_reason = required(fields.String, "What the supervisor says an open discussion round is about.")
    ticket = required(fields.String, "Send it back with the answer.")
    done = required(fields.Integer, "Items answered since your last long pause.")
    left = required(fields.Integer, "About how many remain, with this one.")


class NextInQueue(Schema):
    item = required(fields.Nested, "Null when nothing is waiting.", QueueItem, allow_none=True)


class QueueFilter(Schema):
    scenario = optional(fields.Integer, "Only from the one with this id.", validate=validate.Range(1))


class QueueAnswer(Judgment):
    ticket = required(fields.String, "From the item. With it, an answer that is sent twice is stored once.")
    completing = optional(fields.Boolean, "From the item.", load_default=False)


class QueueDecline(Schema):
    ticket = required(fields.String, "From the item.")
    reason = required(fields.String, "Why you cannot judge it.")


class OwnDatum(ShownDatum):
    state = required(fields.String, "unanswered, assigned, answered, incomplete or declined.")


class OwnDataFilter(Paging):
    show = fields.String(load_default="all", validate=validate.OneOf(list(SHOWN)))
    q = optional(fields.String, "Part of a datum's name.", load_default="")


class PracticeSet(Schema):
    set = optional(fields.Integer, "Any number.", load_default=1, validate=validate.Range(1))


class PracticeProblem(Schema):
    red = required(fields.List, "Red balls among the 100 in each of two urns. The rest are blue.", fields.Integer)
    drawn = required(fields.List, "The colours drawn from one of them, each ball put back.", fields.String)
    aside = required(fields.String, "Anything else that the problem tells you.")
    ln_lr = required(fields.Float, "The right answer, for the first urn against the second.", attribute="ln")
    lesson = required(fields.String, "What it teaches.")


@blueprint.get("/queue")
@allow.signed_in
@blueprint.arguments(Paging, location="query")
@blueprint.response(200, page_of(WaitingScenario))
def index(paging: dict[str, Any]) -> Any:
    """The scenarios in which work waits for you."""
    with db.read() as conn:
        with_work, _ = waiting(conn, actor, Gap.of(settings))
    shown = on_page(with_work, paging)
    listed = [
        {
            "id": one.scenario.id,
            "scenario": one.scenario.name,
            "waiting": one.items,
            "assigned": one.assigned,
            "due": one.due,
        }
        for one in shown
    ]
    return paged(listed, len(with_work), paging)


@blueprint.get("/queue/next")
@allow.signed_in
@blueprint.arguments(QueueFilter, location="query")
@blueprint.response(200, NextInQueue)
def next_one(query: dict[str, Any]) -> Any:
    """Your next item. Asking changes nothing."""
    with db.read() as conn:
        item = next_item(conn, actor, Gap.of(settings), query.get("scenario"))
        if item is None:
            return {"item": None}
        datum = item.question.datum.datum
        attachments = standing_on(conn, item.question.scenario, [datum]).get(datum, [])
        said = [one.text for one in clarifications(conn, item.question.scenario, datum)]
    return {"item": _item(item) | {"attachments": list(map(attachment_item, attachments)), "clarifications": said}}


@blueprint.post("/scenarios/<int:scenario_id>/work/<int:datum>/answer")
@allow.member
@blueprint.arguments(QueueAnswer)
@blueprint.response(204)
def answer(body: dict[str, Any], scenario_id: int, datum: int) -> None:
    """Answer an item. The reply does not say whether it was a repeat."""
    kind = Kind.COMPLETION if body["completing"] else Kind.FIRST
    said = Answer(datum, given(body), kind, note=body["note"], ticket=body["ticket"])
    answer_item(transaction(), actor, load_as_member(transaction(), actor, scenario_id, lock=True), said)


@blueprint.post("/scenarios/<int:scenario_id>/work/<int:datum>/skip")
@allow.member
@blueprint.response(204)
def skip_item(scenario_id: int, datum: int) -> None:
    """Send an item to the back of your queue."""
    skip(transaction(), actor, scenario_id, datum)


@blueprint.post("/scenarios/<int:scenario_id>/work/<int:datum>/decline")
@allow.member
@blueprint.arguments(QueueDecline)
@blueprint.response(204)
def decline_item(body: dict[str, Any], scenario_id: int, datum: int) -> None:
    """Say that you cannot judge an item."""
    decline(transaction(), actor, scenario_id, datum, body["ticket"], body["reason"])


@blueprint.get("/scenarios/<int:scenario_id>/answers")
@allow.member
@blueprint.arguments(OwnDataFilter, location="query")
@blueprint.response(200, page_of(OwnDatum))
def own_data(query: dict[str, Any], scenario_id: int) -> Any:
    """The scenario's data, and which of them you have answered. It holds no numbers, so looking costs no blindness."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        data, total = own_list(conn, scenario, actor.name, query["show"], query["q"], query["offset"], query["limit"])
    return paged([_datum(datum) | {"state": state} for datum, state in data], total, query)


@blueprint.get("/scenarios/<int:scenario_id>/discussion/<int:datum>")
@allow.member
@blueprint.response(200, StoredEstimate(many=True))
def discussed(scenario_id: int, datum: int) -> Any:
    """Everyone's estimates of a datum. Only during a discussion round."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        return [described(scenario.setup, row) for row in on_the_table(conn, scenario, datum)]


@blueprint.get("/practice")
@allow.signed_in
@blueprint.arguments(PracticeSet, location="query")
@blueprint.response(200, PracticeProblem(many=True))
def practice(query: dict[str, Any]) -> Any:
    """A set of urn problems, with their answers."""
    return [problem._asdict() | {"ln": problem.ln} for problem in problems(query["set"])]


def _datum(datum: DatumRow) -> dict[str, Any]:
    return datum._asdict() | {"number": datum.datum}


def _item(item: Item) -> dict[str, Any]:
    asked = item.question
    scenario = asked.scenario
    hypotheses = scenario.setup.hypotheses
    return {
        "scenario_id": scenario.id,
        "scenario": scenario.name,
        "datum": _datum(asked.datum),
        "hypotheses": [hypothesis for hypothesis in hypotheses if hypothesis.status != "retired"],
        "pairs": [
            {"hypothesis": hypotheses[left].name, "versus": hypotheses[right].name} for left, right in asked.pairs
        ],
        "given": [_datum(known) for known in asked.given],
        "doubtful_source": asked.doubtful,
        "completing": asked.completing,
        "round_reason": asked.round_reason,
        "ticket": ticket(scenario),
        "done": item.done,
        "left": item.left,
    }
