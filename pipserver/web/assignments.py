"""The supervisor's Work tab: who rates what, repeats, and the discussion round."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Invalid, Refusal
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.notation.display import count
from pipserver.notation.ratios import parse_number
from pipserver.queue import planning, tasks, turns
from pipserver.queue.assignments import Ask, standing
from pipserver.queue.discussion import set_discussion
from pipserver.web import actor, allow, attempt, db, settings, whole_number

blueprint = Blueprint("assignments", __name__)

PER_PAGE = 10  # few enough to leave the forms below them within reach


@blueprint.route("/scenarios/<int:scenario_id>/work", methods=["GET", "POST"])
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                load_as_supervisor(tx, actor, scenario_id)
                done = _act(tx, scenario_id)
            flash(done)
            return redirect(url_for(".index", scenario_id=scenario_id))
    page = whole_number("page")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        by_hand = sorted(standing(conn, scenario), key=lambda one: one.kind != Ask.DECLINED)
        shown = by_hand[(page - 1) * PER_PAGE : page * PER_PAGE]
        return render_template(
            "work/assignments.html",
            scenario=scenario,
            loads=planning.workloads(conn, scenario),
            members=[(name, name) for name in _assignable(scenario.setup)],
            by_hand=shown,
            data=read_data(conn, scenario, [one.datum for one in shown]),
            paging={"page": page, "total": len(by_hand), "per_page": PER_PAGE},
            gap=turns.Gap.of(settings),
            usual={"first": tasks.ALL_SHARED, "then": tasks.THEN_SHARED, "share": turns.USUAL_SHARE},
        )


def _assignable(setup: Setup) -> list[str]:
    """Analysts first."""
    return sorted(setup.members.keys() - setup.excluded_analysts.keys(), key=lambda name: (setup.members[name], name))


def _act(tx: Connection, scenario_id: int) -> str:
    sent = request.form
    match sent.get("_form"):
        case "plan":
            planning.plan_work(tx, actor, scenario_id, _whole("raters"), _share(sent.get("repeat_share", "").strip()))
            return "The plan is saved."
        case "assign":
            assigned = planning.assign(tx, actor, scenario_id, sent.get("analyst", ""), _which())
            return f"Assigned {count(assigned, 'datum', 'data')}."
        case "repeats":
            return f"Asked for {count(planning.ask_for_repeats(tx, actor, scenario_id, _which()), 'repeat')}."
        case "take_back":
            datum = whole_number("datum", -1, least=0) if "datum" in sent else None
            taken = planning.take_back(tx, actor, scenario_id, sent.get("analyst", ""), datum)
            return f"Took back {count(taken, 'request')}."
        case "discussion":
            on = sent.get("on") == "yes"
            set_discussion(tx, actor, scenario_id, on, sent.get("reason", ""))
            return "The discussion round is open." if on else "The discussion round has ended."
    raise Refusal("This form is not one of this page's.")


def _which() -> planning.Which:
    names = [line for line in request.form.get("data", "").splitlines() if line.strip()]
    number = _whole("count")
    if bool(names) == (number is not None):
        raise Invalid({"count": "Give either a number or the names of data."})
    return names if number is None else number


def _whole(field: str) -> int | None:
    if not request.form.get(field, "").strip():
        return None
    if (number := whole_number(field, -1, least=0)) < 0:
        raise Invalid({field: "Give a whole number."})
    return number


def _share(percent: str) -> float | None:
    try:
        return parse_number(percent.removesuffix("%")) / 100 if percent else None
    except ValueError:
        raise Invalid({"repeat_share": "Give a percentage, such as 15."}) from None
