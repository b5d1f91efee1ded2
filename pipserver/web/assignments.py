"""The supervisor's Work tab: what is outstanding, who rates what, and repeats."""

from collections.abc import Callable
from datetime import datetime
from types import SimpleNamespace

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.casefile.due import set_due
from pipserver.db.stamps import now
from pipserver.errors import Invalid, Refusal
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.display import count
from pipserver.notation.ratios import parse_number
from pipserver.notation.times import parse_deadline
from pipserver.queue import planning, tasks, turns
from pipserver.queue.assignments import standing
from pipserver.queue.outstanding import outstanding
from pipserver.web import actor, allow, db, settings
from pipserver.web.editing import catch_up, locked
from pipserver.web.forms import Form, Parsed, Text, WholeNumber, show_again
from pipserver.web.paging import CARDS, Page
from pipserver.web.zones import local_time, reader_zone

blueprint = Blueprint("assignments", __name__)


@blueprint.app_template_test("past")
def _is_past(stamp: str) -> bool:
    return stamp < now()


def _plan_as_typed(scenario: Scenario) -> dict[str, str]:
    raters, share = scenario.setup.raters, scenario.setup.repeat_share
    return {"raters": str(raters or ""), "repeat_share": "" if share is None else f"{100 * share:g}"}


def _due_as_typed(scenario: Scenario) -> dict[str, str]:
    """In the reader's zone."""
    due = scenario.setup.due
    return {"due": f"{datetime.fromisoformat(due).astimezone(reader_zone()):%Y-%m-%d %H:%M}" if due else ""}


def _percentage(text: str) -> float:
    try:
        return parse_number(text.strip().removesuffix("%")) / 100
    except ValueError:
        raise ValueError("Give a percentage, such as 15.") from None


class PlanForm(Form):
    raters = WholeNumber(optional=True)
    repeat_share = Parsed(_percentage, optional=True)


class WhichDataForm(Form):
    count = WholeNumber(optional=True)
    data = Text()


class DueForm(Form):
    due = Parsed(lambda text: parse_deadline(text, zone=reader_zone()), optional=True)


class AssignForm(WhichDataForm, DueForm):
    analyst = Text()


class RequestForm(Form):
    analyst = Text()
    datum = WholeNumber()


@blueprint.get("/scenarios/<int:scenario_id>/work")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    page, stuck_page = Page.requested(CARDS), Page.requested(CARDS, "stuck")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        work, working = outstanding(conn, scenario), planning.assignable(conn, scenario.setup)
        by_hand = sorted(standing(conn, scenario), key=lambda one: not one.declined)
        shown = [*stuck_page.of(work.stuck), *(one.datum for one in page.of(by_hand))]
        return render_template(
            "work/assignments.html",
            scenario=scenario,
            work=work,
            filled=_plan_as_typed(scenario) | _due_as_typed(scenario),
            loads=planning.workloads(work),
            left_incomplete=tasks.Task.LEFT_INCOMPLETE,
            working=working,
            members=[(name, name) for name in working],
            by_hand=by_hand,
            data=read_data(conn, scenario, shown),
            page=page,
            stuck_page=stuck_page,
            gap=turns.Gap.of(settings),
            usual={"first": tasks.ALL_SHARED, "then": tasks.THEN_SHARED, "share": turns.USUAL_SHARE},
        )


@blueprint.post("/scenarios/<int:scenario_id>/work")
@allow.scenario_supervisor
def change(scenario_id: int) -> ResponseReturnValue:
    try:
        with locked(scenario_id) as tx:
            if (action := _ACTIONS.get(request.form.get("_form", ""))) is None:
                raise Refusal("This form is not one of this page's.")
            done = action(tx, scenario_id)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash(done)
    return redirect(url_for(".index", scenario_id=scenario_id))


def _plan(tx: Connection, scenario_id: int) -> str:
    catch_up(tx, scenario_id, _plan_as_typed)
    form = PlanForm.read()
    planning.plan_work(tx, actor, scenario_id, form.raters, form.repeat_share)
    return "The plan is saved."


def _set_due(tx: Connection, scenario_id: int) -> str:
    catch_up(tx, scenario_id, _due_as_typed)
    due = set_due(tx, actor, scenario_id, DueForm.read().due).setup.due
    return f"It is due by {local_time(due)}." if due else "It has no due date."


def _assign(tx: Connection, scenario_id: int) -> str:
    form = AssignForm.read()
    assigned = planning.assign(tx, actor, scenario_id, form.analyst, _which(form), form.due)
    return f"Assigned {count(assigned, 'datum', 'data')}."


def _ask_for_repeats(tx: Connection, scenario_id: int) -> str:
    asked = planning.ask_for_repeats(tx, actor, scenario_id, _which(WhichDataForm.read()))
    return f"Asked for {count(asked, 'repeat')}."


def _take_back(tx: Connection, scenario_id: int) -> str:
    form = RequestForm.read()
    taken = planning.take_back(tx, actor, scenario_id, form.analyst, form.datum)
    return f"Took back {count(taken, 'request')}."


def _ask_again(tx: Connection, scenario_id: int) -> str:
    form = RequestForm.read()
    planning.ask_again(tx, actor, scenario_id, form.analyst, form.datum)
    return "It is back in their queue."


# By the name of the form that was sent. Each returns what to tell the supervisor.
_ACTIONS: dict[str, Callable[[Connection, int], str]] = {
    "plan": _plan,
    "due": _set_due,
    "assign": _assign,
    "repeats": _ask_for_repeats,
    "take_back": _take_back,
    "ask_again": _ask_again,
}


def _which(form: SimpleNamespace) -> planning.Which:
    names = [line for line in form.data.splitlines() if line.strip()]
    if bool(names) == (form.count is not None):
        raise Invalid({"count": "Give either a number or the names of data."})
    return names or form.count
