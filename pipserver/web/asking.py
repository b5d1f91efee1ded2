"""Putting a question to an analyst and taking the answer: what the queue and their own lists of data share.

A form's `purpose` is queue, new, again, correct or revise.
"""

from collections.abc import Callable
from typing import Any

from flask import Response, jsonify, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Conflict, Refusal
from pipserver.estimates.own import own_rows
from pipserver.estimates.saving import AlreadyAnswered, Answer, Reworded, answered_since, save_into, ticket
from pipserver.ledger.rows import EstimateRow, Kind
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.queue.answering import answer_item
from pipserver.queue.questions import Question, question
from pipserver.web import actor, db, settings, whole_number
from pipserver.web.forms import Form, Text, Ticked, show_again
from pipserver.web.ratio_form import WORDS, RatioForm


class AnswerForm(Form):
    """What is sent beside the ratios, whose numbered fields `RatioForm` reads."""

    ticket = Text(data_key="_ticket")
    completing = Ticked(data_key="_completing")
    note = Text()
    reason = Text()
    remembered = Ticked()


class _WouldReplace(Conflict):
    """The form promised to average this answer with the earlier ones."""


def ask(asked: Question, purpose: str, action: str, form: RatioForm | None = None, **more: Any) -> str:
    """The page that puts a question. Its form is sent to `action`."""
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
    if request.form.get("_do") == "read":
        return _read_back(scenario_id)
    try:
        is_saved = _save(scenario_id, datum, purpose, kind)
    except Refusal as refusal:
        return show_again(refusal, _ask_again, scenario_id, datum, purpose, refusal)
    return onward() if is_saved else _ask_again(scenario_id, datum, purpose)


def _save(scenario_id: int, datum: int, purpose: str, kind: Kind) -> bool:
    """False if the answer has yet to be read back to the analyst."""
    form = AnswerForm.read()
    with db.write() as tx:
        scenario = load_as_member(tx, actor, scenario_id, lock=True)
        if (ratios := RatioForm.received(scenario.setup.hypotheses, request.form).confirmed()) is None:
            return False
        answer = Answer(
            datum=datum,
            ratios=ratios,
            kind=Kind.COMPLETION if form.completing else kind,
            repeat=whole_number("repeat", 0) if kind is Kind.CORRECTION else None,
            note=form.note,
            reason=form.reason,
            blind=not form.remembered,
            ticket=form.ticket,
            gap_hours=settings.repeat_gap_hours if purpose == "again" else 0,
        )
        save = save_into if kind in (Kind.CORRECTION, Kind.REVISION) else answer_item
        if save(tx, actor, scenario, answer).kind == Kind.REVISION and purpose == "again":
            raise _WouldReplace(
                "This datum has been discussed since this form was opened, so this answer would replace your "
                "earlier ones. It was not saved. Save it as a revision if you mean that."
            )
    return True


def _ask_again(scenario_id: int, datum: int, purpose: str, refusal: Refusal | None = None) -> str:
    """The question as it stands now, with what was typed."""
    sent = AnswerForm.read()
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        asked = question(conn, scenario, actor.name, datum, completing=sent.completing)
        own = own_rows(conn, scenario, actor.name, datum)
    needed = [left for left, _ in asked.pairs] if asked.completing else None
    form = RatioForm.received(scenario.setup.hypotheses, request.form).covering(asked.pairs, needed)

    if isinstance(refusal, AlreadyAnswered | _WouldReplace):
        # What they typed may be the better answer, so it is offered in place of the one that stands.
        purpose = "correct" if isinstance(refusal, AlreadyAnswered) else "revise"
        action = url_for(f"answers.{purpose}", scenario_id=scenario_id, datum=datum)
        return ask(asked._replace(completing=False), purpose, action, form, ticket=ticket(scenario))
    return ask(asked, purpose, request.full_path, form, ticket=ticket_after(refusal, scenario, own))


def ticket_after(refusal: Refusal | None, scenario: Scenario, own: list[EstimateRow]) -> str:
    """The ticket for a form that is shown again: a new one if its question was reworded, and is now put anew.

    The old one stays if the analyst has answered meanwhile, since nothing else would tell of that.
    """
    sent = AnswerForm.read().ticket
    return ticket(scenario) if isinstance(refusal, Reworded) and not answered_since(own, sent) else sent


def _read_back(scenario_id: int) -> Response:
    with db.read() as conn:
        hypotheses = load_as_member(conn, actor, scenario_id).setup.hypotheses
    return jsonify(RatioForm.received(hypotheses, request.form).read_back())
