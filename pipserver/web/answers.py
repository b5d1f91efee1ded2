"""An analyst's own view of a scenario: its data, their answers, and changing one."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import NotFound
from pipserver.estimates.own import in_force, look_at_own, own_rows, sittings
from pipserver.ledger.rows import Kind, read_datum
from pipserver.ledger.scenario import load_as_member
from pipserver.queue.discussion import on_the_table
from pipserver.queue.listing import SHOWN, own_list
from pipserver.queue.questions import question
from pipserver.web import actor, allow, db, whole_number
from pipserver.web.asking import ask, take_answer
from pipserver.web.ratio_form import RatioForm, Row

blueprint = Blueprint("answers", __name__, url_prefix="/scenarios/<int:scenario_id>/answers")

PER_PAGE = 50


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> ResponseReturnValue:
    page, show = whole_number("page"), request.args.get("show", "")
    show, search = show if show in SHOWN else "all", request.args.get("q", "").strip()
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        data, total = own_list(conn, scenario, actor.name, show, search, (page - 1) * PER_PAGE, PER_PAGE)
    paging = {"page": page, "total": total, "per_page": PER_PAGE}
    return render_template("work/answers.html", scenario=scenario, data=data, show=show, search=search, paging=paging)


@blueprint.get("/<int:datum>")
@allow.member
def show(scenario_id: int, datum: int) -> ResponseReturnValue:
    with db.write() as tx:
        rows = look_at_own(tx, actor, scenario_id, datum)
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        wording = read_datum(conn, scenario, datum)
        table = on_the_table(conn, scenario, datum) if scenario.setup.discussion else None
    return render_template(
        "work/answer.html", scenario=scenario, datum=wording, rows=rows, in_force=in_force(rows), table=table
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
    def to_the_list(message: str = "Saved.", kind: str = "success") -> ResponseReturnValue:
        flash(message, kind)
        return redirect(url_for(".index", scenario_id=scenario_id, page=datum // PER_PAGE + 1), 303)

    if request.method == "POST":
        return take_answer(scenario_id, datum, purpose, Kind.FIRST, to_the_list)
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        scenario.must_be_open()
        asked = question(conn, scenario, actor.name, datum, completing=purpose == "new")
        answered = bool(own_rows(conn, scenario, actor.name, datum)) and not asked.completing
    if answered != (purpose == "again"):
        return to_the_list(f"You have {'already' if answered else 'not yet'} answered “{asked.datum.name}”.", "info")
    return ask(asked, purpose, request.path)


def _change(scenario_id: int, datum: int, purpose: str, kind: Kind, done: str) -> ResponseReturnValue:
    def to_the_answer() -> ResponseReturnValue:
        flash(done)
        return redirect(url_for(".show", scenario_id=scenario_id, datum=datum), 303)

    if request.method == "POST":
        return take_answer(scenario_id, datum, purpose, kind, to_the_answer)
    with db.write() as tx:
        scenario = load_as_member(tx, actor, scenario_id)
        scenario.must_be_open()
        earlier = sittings(look_at_own(tx, actor, scenario_id, datum))
        asked = question(tx, scenario, actor.name, datum)
    if (row := earlier.get(whole_number("repeat", max(earlier, default=0)))) is None:
        raise NotFound("You have no such answer for this datum.")
    form = RatioForm(scenario.setup.hypotheses, map(Row.of, row.unpacked())).covering(asked.pairs)
    action = url_for(f".{purpose}", scenario_id=scenario_id, datum=datum, repeat=row.repeat)
    return ask(asked, purpose, action, form, note=row.note if kind is Kind.CORRECTION else "")
