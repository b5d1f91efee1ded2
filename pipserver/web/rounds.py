"""A discussion round: opening it, its agenda and thread, confirming an answer, and ending it."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pipserver.casefile import comments
from pipserver.errors import Conflict, Invalid, Refusal
from pipserver.http import heavy
from pipserver.ledger.events import Event
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_member, load_as_supervisor
from pipserver.queue import discussion
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, ReasonForm, Text, Ticked, WholeNumber, show_again
from pipserver.web.paging import ROWS, Page

blueprint = Blueprint("rounds", __name__, url_prefix="/scenarios/<int:scenario_id>/rounds")


class OpeningForm(ReasonForm):
    most = WholeNumber(optional=True)


class EndingForm(Form):
    opened = WholeNumber(optional=True)
    anyway = Ticked()


class CommentForm(Form):
    datum = WholeNumber(optional=True)
    text = Text()


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        every, present = discussion.rounds(conn, scenario), discussion.open_round(conn, scenario)
        positions = discussion.positions(conn, scenario)
        disputed = dict.fromkeys(one.datum for one in positions)
        agenda = {datum: discussion.on_the_table(conn, scenario, datum) for datum in disputed}
        said = comments.all_said(conn, scenario) if present else []
        views = [one for one in said if present and one.kind is Event.COMMENT and one.entry > present.opening.seq]
        data = read_data(conn, scenario, [*agenda, *(one.datum for one in views if one.datum is not None)])
    return render_template(
        "discussion/rounds.html",
        scenario=scenario,
        present=present,
        earlier=[one for one in every if one.ending],
        agenda=agenda,
        positions={(one.datum, one.analyst): one for one in positions},
        awaited=[one.analyst for one in positions if one.awaited],
        views=views,
        data=data,
        page=Page.requested(ROWS),
        usual=discussion.USUAL_AGENDA,
    )


@blueprint.post("/opening")
@allow.scenario_supervisor
@heavy("Finding where the analysts disagree")
def begin(scenario_id: int) -> ResponseReturnValue:
    try:
        form = OpeningForm.read()
        most = discussion.USUAL_AGENDA if form.most is None else form.most
        with db.read() as conn:
            agenda = discussion.draw_up_agenda(conn, actor, scenario_id, most)
        with db.write() as tx:
            if load_as_supervisor(tx, actor, scenario_id, lock=True).setup.discussion:
                raise Conflict("A round is already open.")
            discussion.set_discussion(tx, actor, scenario_id, True, form.reason, agenda)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return _done(scenario_id, "The discussion round is open.")


@blueprint.post("/ending")
@allow.scenario_supervisor
def end(scenario_id: int) -> ResponseReturnValue:
    try:
        form = EndingForm.read()
        with db.write() as tx:
            scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
            present = discussion.open_round(tx, scenario)
            if present and form.opened not in (None, present.opening.seq):
                raise Conflict("That round has ended, and another has been opened since.")
            if not form.anyway and any(one.awaited for one in discussion.positions(tx, scenario)):
                raise Invalid({"anyway": "Not everyone has confirmed or revised. Wait for them, or tick the box."})
            discussion.set_discussion(tx, actor, scenario_id, False)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return _done(scenario_id, "The discussion round has ended.")


@blueprint.post("/confirmations/<int:datum>")
@allow.member
def confirm(scenario_id: int, datum: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            discussion.confirm(tx, actor, scenario_id, datum)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return _done(scenario_id, "Confirmed. Your answer stands.")


@blueprint.post("/thread")
@allow.member
def comment(scenario_id: int) -> ResponseReturnValue:
    """If the round has just ended, the comment is kept all the same, under Discussion."""
    try:
        form = CommentForm.read()
        with db.write() as tx:
            comments.comment(tx, actor, scenario_id, form.datum, form.text)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return _done(scenario_id, "Your comment is posted.")


@blueprint.app_template_global()
def awaited_in_round(scenario: Scenario) -> int:
    """How many answers the visitor has still to confirm or revise."""
    if not scenario.setup.discussion:
        return 0
    with db.read() as conn:
        return discussion.awaited_from(conn, scenario, actor.name)


def _done(scenario_id: int, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".index", scenario_id=scenario_id), 303)
