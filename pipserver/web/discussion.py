"""Questions, clarifications and comments, on the scenario and on each datum."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import validate

from pipserver.casefile import comments
from pipserver.casefile.comments import Comment
from pipserver.errors import Refusal
from pipserver.ledger.events import Event
from pipserver.ledger.rows import datum_named, read_data, read_datum
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.ledger.supervising import supervisors
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, Text, Ticked, WholeNumber, show_again
from pipserver.web.paging import CARDS, ROWS, Page

blueprint = Blueprint("discussion", __name__, url_prefix="/scenarios/<int:scenario_id>/discussion")

_SENT = {
    Event.QUESTION: "Your question is sent. The answer will come to your inbox; meanwhile you can skip the datum.",
    Event.ANSWER: "Your answer is sent.",
    Event.CLARIFICATION: "The whole team can now read your clarification.",
    Event.COMMENT: "Your comment is posted.",
}


class CommentForm(Form):
    kind = Text(data_key="_form", validate=validate.OneOf(comments.WRITERS, error="This page has no such form."))
    text = Text()


class AnswerForm(Form):
    question = WholeNumber()
    text = Text()
    to_all = Ticked()


class RetractionForm(Form):
    entry = WholeNumber()


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> ResponseReturnValue:
    page, sought = Page.requested(CARDS, "data"), request.args.get("find", "").strip()
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        if sought:
            try:
                return redirect(_address(scenario_id, datum_named(conn, scenario, sought, "find").datum))
            except Refusal as unknown:
                flash(str(unknown), "warning")
        threads, waiting = comments.threads_on_data(conn, actor, scenario), comments.unanswered(conn, scenario, actor)
        asked_about = dict.fromkeys(one.datum for one in waiting if one.datum is not None)
        listed = page.of(list(asked_about | dict.fromkeys(threads)))
        data = read_data(conn, scenario, listed)
    rows = [(data[number], threads[number], number in asked_about) for number in listed]
    return _page("discussion/index.html", scenario_id, None, rows=rows, data_page=page, total=len(threads))


@blueprint.get("/<int:datum>")
@allow.member
def show(scenario_id: int, datum: int) -> str:
    return _page("discussion/datum.html", scenario_id, datum)


@blueprint.post("")
@blueprint.post("/<int:datum>")
@allow.member
def send(scenario_id: int, datum: int | None = None) -> ResponseReturnValue:
    try:
        _act(scenario_id, datum)
    except Refusal as refusal:
        if datum is None:
            return show_again(refusal, index, scenario_id)
        return show_again(refusal, show, scenario_id, datum)
    return redirect(_address(scenario_id, datum), 303)


@blueprint.app_template_global()
def clarifications(scenario: Scenario, datum: int) -> list[Comment]:
    with db.read() as conn:
        return comments.clarifications(conn, scenario, datum)


def _act(scenario_id: int, datum: int | None) -> None:
    sent = request.form.get("_form", "")
    with db.write() as tx:
        load_as_member(tx, actor, scenario_id)
        if sent == "read":
            comments.agree_to_read(tx, actor, scenario_id, datum)
            return
        if sent == "take_back":
            comments.take_back(tx, actor, scenario_id, RetractionForm.read().entry)
            done = "It is taken back. The trail still has it."
        elif sent.startswith("answer"):  # each question has a form of its own
            form = AnswerForm.read()
            done = _SENT[comments.answer(tx, actor, scenario_id, form.question, form.text, to_all=form.to_all).kind]
        else:
            form = CommentForm.read()
            done = _SENT[comments.WRITERS[form.kind](tx, actor, scenario_id, datum, form.text).kind]
    flash(done)


def _page(template: str, scenario_id: int, datum: int | None, **others: object) -> str:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        wording = None if datum is None else read_datum(conn, scenario, datum)
        said, hidden = comments.thread(conn, actor, scenario, datum)
        return render_template(
            template,
            scenario=scenario,
            datum=wording,
            explanations=[one for one in said if one.kind is not Event.COMMENT],
            views=[one for one in said if one.kind is Event.COMMENT],
            hidden=hidden,
            page=Page.requested(ROWS),
            waiting={one.entry for one in comments.unanswered(conn, scenario, actor)},
            answerers=supervisors(conn, scenario.setup),
            **others,
        )


def _address(scenario_id: int, datum: int | None) -> str:
    if datum is None:
        return url_for(".index", scenario_id=scenario_id)
    return url_for(".show", scenario_id=scenario_id, datum=datum)
