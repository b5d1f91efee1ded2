"""An analyst's own matrix of data by hypotheses, filled in a row at a time."""

from flask import Blueprint, flash, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.estimates.own import own_rows
from pipserver.estimates.saving import Answer, ticket
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import load_as_member
from pipserver.queue.answering import answer_item
from pipserver.queue.discussion import reason_for_round
from pipserver.queue.listing import SHOWN, Listed, look_at_likelihoods, own_list
from pipserver.queue.questions import already_known, is_doubtful
from pipserver.web import actor, allow, db, settings
from pipserver.web.asking import AnswerForm, ticket_after
from pipserver.web.forms import Form, Text, Ticked, show_again
from pipserver.web.likelihood_form import LikelihoodForm
from pipserver.web.paging import Page

blueprint = Blueprint("own_matrix", __name__, url_prefix="/scenarios/<int:scenario_id>/answers/matrix")


class FinderForm(Form):
    q = Text()
    show = Text()
    numbers = Ticked()  # the analyst has chosen to see their answers


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> str:
    finder, page = FinderForm.read(), Page.requested()
    show, search = finder.show if finder.show in SHOWN else "all", finder.q.strip()
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        listed, total = own_list(conn, scenario, actor.name, show, search, page.start, page.size)
        known = {datum.datum: already_known(conn, scenario, datum.datum) for datum, _ in listed}
        round_reason = reason_for_round(conn, scenario)
    answers = {}
    if finder.numbers:
        with db.write() as tx:
            answers = look_at_likelihoods(tx, actor, scenario, [datum.datum for datum, _ in listed])
    return render_template(
        "work/matrix.html",
        scenario=scenario,
        listed=listed,
        known=known,
        is_doubtful=is_doubtful,
        answers=answers,
        form=LikelihoodForm(scenario.setup.hypotheses, {}),
        ticket=ticket(scenario),
        round_reason=round_reason,
        finder={"show": show, "search": search, "numbers": finder.numbers},
        page=page,
        total=total,
    )


@blueprint.route("/<int:datum>", methods=["GET", "POST"])
@allow.member
def row(scenario_id: int, datum: int) -> ResponseReturnValue:
    with db.read() as conn:
        hypotheses = load_as_member(conn, actor, scenario_id).setup.hypotheses
    if request.form.get("_do") == "read":
        return jsonify(LikelihoodForm(hypotheses, request.form).read_back())
    if request.method == "POST":
        try:
            if not _save(scenario_id, datum):
                return _row_alone(scenario_id, datum)
        except Refusal as refusal:
            return show_again(refusal, _row_alone, scenario_id, datum, refusal)
        if "X-Sent-By-Script" not in request.headers:  # the script says so in the row itself
            flash("Saved.")
    view = {name: request.args.get(name) for name in ("q", "show", "page")}
    return redirect(url_for(".index", scenario_id=scenario_id, **view), 303)  # type: ignore[arg-type]


def _save(scenario_id: int, datum: int) -> bool:
    """False if the row has yet to be read back to the analyst."""
    sent = AnswerForm.read()
    with db.write() as tx:
        scenario = load_as_member(tx, actor, scenario_id, lock=True)
        if (ratios := LikelihoodForm(scenario.setup.hypotheses, request.form).confirmed()) is None:
            return False
        answer = Answer(datum, ratios, note=sent.note, ticket=sent.ticket, gap_hours=settings.repeat_gap_hours)
        answer_item(tx, actor, scenario, answer)
    return True


def _row_alone(scenario_id: int, datum: int, refusal: Refusal | None = None) -> str:
    """The row that was sent, as the question stands now, with what was typed."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        wording, own = read_datum(conn, scenario, datum), own_rows(conn, scenario, actor.name, datum)
        return render_template(
            "work/matrix.html",
            scenario=scenario,
            listed=[Listed(wording, "unanswered")],
            known={datum: already_known(conn, scenario, datum)},
            is_doubtful=is_doubtful,
            answers={},
            form=LikelihoodForm(scenario.setup.hypotheses, request.form),
            ticket=ticket_after(refusal, scenario, own),
            round_reason=reason_for_round(conn, scenario),
            is_answered=bool(own),
        )
