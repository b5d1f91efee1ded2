"""Putting a question to an analyst and taking the answer: what the queue and their own list of data share."""

from collections.abc import Callable
from typing import Any

from flask import Response, jsonify, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.estimates.saving import AlreadyAnswered, Answer, save_into, ticket
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import load_as_member
from pipserver.queue.answering import answer_item
from pipserver.queue.questions import Question, question
from pipserver.web import actor, attempt, db, whole_number
from pipserver.web.ratio_form import WORDS, RatioForm


def ask(asked: Question, purpose: str, action: str, form: RatioForm | None = None, **more: Any) -> str:
    """`purpose` is queue, new, again, correct or revise."""
    scenario = asked.scenario
    form = form or RatioForm.blank(scenario.setup.hypotheses, asked.pairs)
    more.setdefault("ticket", request.form.get("_ticket") or ticket(scenario))
    return render_template(
        "work/question.html", asked=asked, purpose=purpose, action=action, form=form, words=WORDS, **more
    )


def take_answer(
    scenario_id: int, datum: int, purpose: str, kind: Kind, onward: Callable[[], ResponseReturnValue]
) -> ResponseReturnValue:
    """Saves the form that was sent, or else shows it again with all that was typed."""
    sent = request.form
    if sent.get("_do") == "read":
        return _read_back(scenario_id)
    completing, overtaken = "_completing" in sent, False
    with attempt():
        try:
            if _save(scenario_id, datum, Kind.COMPLETION if completing else kind):
                return onward()
        except AlreadyAnswered:
            overtaken = True
            raise
    with db.read() as conn:
        asked = question(conn, load_as_member(conn, actor, scenario_id), actor.name, datum, completing=completing)
    needed = [pair[0] for pair in asked.pairs] if asked.completing else None
    form = RatioForm.received(asked.scenario.setup.hypotheses, sent).covering(asked.pairs, needed)
    if not overtaken:
        return ask(asked, purpose, request.full_path, form)
    # What they typed may be the better answer, so it is offered as a correction of the one that stands.
    action = url_for("answers.correct", scenario_id=scenario_id, datum=datum)
    return ask(asked._replace(completing=False), "correct", action, form, ticket=ticket(asked.scenario))


def _save(scenario_id: int, datum: int, kind: Kind) -> bool:
    sent = request.form
    with db.write() as tx:
        scenario = load_as_member(tx, actor, scenario_id, lock=True)
        if (ratios := RatioForm.received(scenario.setup.hypotheses, sent).confirmed()) is None:
            return False
        repeat = whole_number("repeat", 0) if kind is Kind.CORRECTION else None
        texts = sent.get("note", ""), sent.get("reason", "")
        answer = Answer(datum, ratios, kind, repeat, *texts, "remembered" not in sent, sent.get("_ticket", ""))
        (save_into if kind in (Kind.CORRECTION, Kind.REVISION) else answer_item)(tx, actor, scenario, answer)
    return True


def _read_back(scenario_id: int) -> Response:
    with db.read() as conn:
        hypotheses = load_as_member(conn, actor, scenario_id).setup.hypotheses
    return jsonify(RatioForm.received(hypotheses, request.form).read_back())
