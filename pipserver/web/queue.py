"""The analyst's queue: what is waiting, and one item after another."""

import re

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import load_as_member
from pipserver.queue.answering import decline
from pipserver.queue.next_item import memberships, next_item, waiting
from pipserver.queue.questions import question
from pipserver.queue.skips import skip
from pipserver.queue.turns import Gap, recent_turns
from pipserver.web import actor, allow, attempt, db, settings, whole_number
from pipserver.web.asking import ask, take_answer

blueprint = Blueprint("queue", __name__)

PER_PAGE = 25


@blueprint.get("/work")
@allow.signed_in
def index() -> ResponseReturnValue:
    page = whole_number("page")
    with db.read() as conn:
        with_work, left = waiting(conn, actor, Gap.of(settings))
        listed, total = memberships(conn, actor, [one.scenario.id for one in with_work], page, PER_PAGE)
        last = next(iter(recent_turns(conn, actor.name, 1)), None)
    items = {one.scenario.id: one.items for one in with_work}
    paging = {"page": page, "total": total, "per_page": PER_PAGE}
    return render_template(
        "work/index.html", listed=listed, items=items, left=left, last=last, saved=_saved(), paging=paging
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


@blueprint.route("/scenarios/<int:scenario_id>/work/<int:datum>", methods=["GET", "POST"])
@allow.member
def answer(scenario_id: int, datum: int) -> ResponseReturnValue:
    def onward(**told: str) -> ResponseReturnValue:
        return redirect(url_for(".next", scenario=whole_number("scenario", 0) or None, **told), 303)  # type: ignore[arg-type]

    sent = request.form
    if request.method != "POST":
        with db.read() as conn:
            load_as_member(conn, actor, scenario_id)
        return onward()
    if sent.get("_form") == "skip":
        with db.write() as tx:
            skip(tx, actor, scenario_id, datum)
        return onward(passed="skipped")
    if sent.get("_form") != "decline":
        return take_answer(scenario_id, datum, "queue", Kind.FIRST, lambda: onward(saved=f"{scenario_id}.{datum}"))
    with attempt():
        with db.write() as tx:
            decline(tx, actor, scenario_id, datum, sent.get("_ticket", ""), sent.get("reason", ""))
        return onward(passed="declined")
    with db.read() as conn:
        asked = question(conn, load_as_member(conn, actor, scenario_id), actor.name, datum, completing=True)
    return ask(asked, "queue", request.full_path)


def _saved() -> str | None:
    """The address of the answer that was saved on the way here."""
    found = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})", request.args.get("saved", ""))
    return url_for("answers.show", scenario_id=int(found[1]), datum=int(found[2])) if found else None
