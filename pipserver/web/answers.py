"""An analyst's own view of a scenario: its data, their answers, and changing one."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import NotFound
from pipserver.estimates import rules
from pipserver.estimates.own import look_at_own, own_rows
from pipserver.estimates.saving import must_be_correctable, situation_of
from pipserver.ledger.rows import Kind, read_datum
from pipserver.ledger.scenario import load_as_member
from pipserver.queue.discussion import on_the_table, reason_for_round
from pipserver.queue.listing import SHOWN, own_list
from pipserver.queue.questions import question
from pipserver.web import actor, allow, db, settings, whole_number
from pipserver.web.asking import ask, take_answer
from pipserver.web.paging import ROWS, Page
from pipserver.web.ratio_form import RatioForm, Row

blueprint = Blueprint("answers", __name__, url_prefix="/scenarios/<int:scenario_id>/answers")


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> ResponseReturnValue:
    page, show = Page.requested(), request.args.get("show", "")
    show, search = show if show in SHOWN else "all", request.args.get("q", "").strip()
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        data, total = own_list(conn, scenario, actor.name, show, search, page.start, page.size)
        round_reason = reason_for_round(conn, scenario)
    return render_template(
        "work/answers.html",
        scenario=scenario,
        data=data,
        show=show,
        search=search,
        page=page,
        total=total,
        round_reason=round_reason,
    )


@blueprint.get("/<int:datum>")
@allow.member
def show(scenario_id: int, datum: int) -> ResponseReturnValue:
    with db.write() as tx:
        rows = look_at_own(tx, actor, scenario_id, datum)
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        wording = read_datum(conn, scenario, datum)
        table = on_the_table(conn, scenario, datum) if scenario.setup.discussion else None
        round_reason = reason_for_round(conn, scenario)
    return render_template(
        "work/answer.html",
        scenario=scenario,
        datum=wording,
        rows=rows,
        current=rules.unreplaced(rows),
        table=table,
        round_reason=round_reason,
    )


@blueprint.route("/<int:datum>/new", methods=["GET", "POST"])
@allow.member
def new(scenario_id: int, datum: int) -> ResponseReturnValue:
    return _afresh(scenario_id, datum, "new")


@blueprint.route("/<int:datum>/again", methods=["GET", "POST"])
@allow.member
def again(scenario_id: int, datum: int) -> ResponseReturnValue:
    return _afresh(scenario_id, datum, "again")


@blueprint.route("/<int:datum>/correct", methods=["GET", "POST"])
@allow.member
def correct(scenario_id: int, datum: int) -> ResponseReturnValue:
    return _change(scenario_id, datum, "correct", Kind.CORRECTION, "Corrected. The slip stays in the trail.")


@blueprint.route("/<int:datum>/revise", methods=["GET", "POST"])
@allow.member
def revise(scenario_id: int, datum: int) -> ResponseReturnValue:
    return _change(scenario_id, datum, "revise", Kind.REVISION, "Revised. This replaces your earlier answers.")


def _afresh(scenario_id: int, datum: int, purpose: str) -> ResponseReturnValue:
    def to_the_list(message: str, kind: str = "success") -> ResponseReturnValue:
        flash(message, kind)
        return redirect(url_for(".index", scenario_id=scenario_id, page=datum // ROWS + 1), 303)

    if request.method == "POST":
        return take_answer(
            scenario_id, datum, purpose, Kind.FIRST, lambda: to_the_list(_what_was_saved(scenario_id, datum))
        )
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        scenario.must_be_open()
        asked = question(conn, scenario, actor.name, datum, completing=purpose == "new")
        own = own_rows(conn, scenario, actor.name, datum)
        situation = situation_of(conn, scenario, actor.name, datum, own, settings.repeat_gap_hours)
    answered = bool(own) and not asked.completing
    if answered != (purpose == "again"):
        return to_the_list(f"You have {'already' if answered else 'not yet'} answered “{asked.datum.name}”.", "info")
    if answered and rules.kind_of(situation) is Kind.REVISION:
        flash("This datum has been discussed, so a new answer replaces your earlier ones.", "info")
        return redirect(url_for(".revise", scenario_id=scenario_id, datum=datum), 303)
    return ask(asked, purpose, request.path, blind=rules.is_blind(situation))


def _what_was_saved(scenario_id: int, datum: int) -> str:
    """A discussion may have begun since the form was opened, so this goes by the stored row."""
    with db.read() as conn:
        row = own_rows(conn, load_as_member(conn, actor, scenario_id), actor.name, datum)[-1]
    if row.kind == Kind.REVISION:
        return "Saved. This datum has been discussed, so this replaces your earlier answers."
    if row.kind == Kind.REPEAT and not row.blind:
        return "Saved, and averaged with your earlier answer. It was not blind, so it does not measure consistency."
    return "Saved."


def _change(scenario_id: int, datum: int, purpose: str, kind: Kind, done: str) -> ResponseReturnValue:
    def to_the_answer() -> ResponseReturnValue:
        flash(done)
        return redirect(url_for(".show", scenario_id=scenario_id, datum=datum), 303)

    if request.method == "POST":
        return take_answer(scenario_id, datum, purpose, kind, to_the_answer)
    with db.write() as tx:
        scenario = load_as_member(tx, actor, scenario_id)
        scenario.must_be_open()
        own = look_at_own(tx, actor, scenario_id, datum)
        asked = question(tx, scenario, actor.name, datum)
    earlier = rules.sittings(own)
    if (row := earlier.get(whole_number("repeat", max(earlier, default=0)))) is None:
        raise NotFound("You have no such answer for this datum.")
    if kind is Kind.CORRECTION:
        must_be_correctable(own, row.repeat)
    form = RatioForm(scenario.setup.hypotheses, map(Row.of, row.unpacked())).covering(asked.pairs)
    action = url_for(f".{purpose}", scenario_id=scenario_id, datum=datum, repeat=row.repeat)
    return ask(asked, purpose, action, form, note=row.note if kind is Kind.CORRECTION else "")
