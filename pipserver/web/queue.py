"""The analyst's queue: what is waiting, and one item after another."""

import re

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Refusal
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import load, load_all, load_as_member, read_by
from pipserver.queue.answering import decline
from pipserver.queue.assignments import Ask
from pipserver.queue.discussion import reason_for_round
from pipserver.queue.next_item import memberships, next_item, waiting
from pipserver.queue.questions import question
from pipserver.queue.skips import skip
from pipserver.queue.turns import Gap, recent_turns
from pipserver.web import actor, allow, db, settings, whole_number
from pipserver.web.asking import ask, take_answer
from pipserver.web.forms import Form, Text, show_again
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("queue", __name__)


class DeclineForm(Form):
    ticket = Text(data_key="_ticket")
    reason = Text()


@blueprint.get("/work")
@allow.signed_in
def index() -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        with_work, left = waiting(conn, actor, Gap.of(settings))
        theirs = memberships(conn, actor, [one.scenario.id for one in with_work])
        listed = [load(conn, scenario_id) for scenario_id in page.of(theirs)]
        return render_template(
            "work/index.html",
            listed=listed,
            read=load_all(conn, read_by(actor), ~scenarios.c.archived, order=scenarios.c.changed.desc(), limit=100),
            waiting={one.scenario.id: one for one in with_work},
            left=left,
            assigned=sum(one.assigned for one in with_work),
            round_reasons={scenario.id: reason_for_round(conn, scenario) for scenario in listed},
            last=next(iter(recent_turns(conn, actor.name, 1)), None),
            saved=_saved(),
            page=page,
            total=len(theirs),
        )


@blueprint.get("/work/next", endpoint="next")
@allow.signed_in
def next_() -> ResponseReturnValue:
    """One address serves every item, so neither it nor the back button can lead to a datum twice."""
    only = whole_number("scenario", 0) or None
    with db.read() as conn:
        item = next_item(conn, actor, Gap.of(settings), only)
    if item is None:
        return redirect(url_for(".index", saved=request.args.get("saved") if _saved() else None))
    asked = item.question
    action = url_for(".answer", scenario_id=asked.scenario.id, datum=asked.datum.datum, scenario=only)
    return ask(asked, "queue", action, item=item, saved=_saved())


@blueprint.get("/scenarios/<int:scenario_id>/work/<int:datum>")
@allow.member
def revisit(scenario_id: int, datum: int) -> ResponseReturnValue:
    """The address that a form was sent to, as reached by reloading or by the back button."""
    with db.read() as conn:
        load_as_member(conn, actor, scenario_id)
    return _onward()


@blueprint.post("/scenarios/<int:scenario_id>/work/<int:datum>")
@allow.member
def answer(scenario_id: int, datum: int) -> ResponseReturnValue:
    match request.form.get("_form"):
        case "skip":
            with db.write() as tx:
                skip(tx, actor, scenario_id, datum)
            return _onward(passed="skipped")
        case "decline":
            return _decline(scenario_id, datum)
    return take_answer(scenario_id, datum, "queue", Kind.FIRST, lambda: _onward(saved=f"{scenario_id}.{datum}"))


def _decline(scenario_id: int, datum: int) -> ResponseReturnValue:
    try:
        form = DeclineForm.read()
        with db.write() as tx:
            declined = decline(tx, actor, scenario_id, datum, form.ticket, form.reason)
    except Refusal as refusal:
        with db.read() as conn:
            asked = question(conn, load_as_member(conn, actor, scenario_id), actor.name, datum, completing=True)
        return show_again(refusal, ask, asked, "queue", request.full_path)
    if declined.kind != Ask.DECLINED_REPEAT:
        return _onward(passed="declined")
    stands = "You had judged that datum before, and your earlier answer stands."
    flash(f"{stands} Your supervisor will see why you passed this time.", "info")
    return _onward()


def _onward(saved: str | None = None, passed: str | None = None) -> ResponseReturnValue:
    only = whole_number("scenario", 0) or None
    return redirect(url_for(".next", scenario=only, saved=saved, passed=passed), 303)


def _saved() -> str | None:
    """The address of the answer that was saved on the way here."""
    found = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})", request.args.get("saved", ""))
    return url_for("answers.show", scenario_id=int(found[1]), datum=int(found[2])) if found else None
