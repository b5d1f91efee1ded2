"""Evidence that overlaps: the page that lists it, and grouping reports of one fact so that they count once."""

from collections.abc import Sequence

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.rows import read_data, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.lists import quoted_list
from pipserver.scenarios.data import data_named
from pipserver.scenarios.duplicates import suggest
from pipserver.scenarios.given import doubts_about_given
from pipserver.scenarios.groups import groups_of, prepare_departure, prepare_dissolution, prepare_group
from pipserver.scenarios.relating import LARGEST_GROUP
from pipserver.web import actor, allow, db
from pipserver.web.editing import Plan, effect_of, may_refit, must_be_as_seen, store, supervised
from pipserver.web.forms import Form, Text, previewing, show_again
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("groups", __name__, url_prefix="/scenarios/<int:scenario_id>/groups")


class GroupForm(Form):
    label = Text()
    names = Text(data_key="data")  # one a line


@blueprint.get("")
@allow.scenario_supervisor
@heavy("Comparing the data")
def index(scenario_id: int) -> str:
    page, alike_page = Page.requested(CARDS), Page.requested(CARDS, "alike")
    given_page = Page.requested(CARDS, "given")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        groups, suggestions = list(groups_of(scenario.setup).items()), suggest(conn, scenario)
        numbers = [number for _, members in page.of(groups) for number in members]
        numbers += [number for suggestion in alike_page.of(suggestions) for number in suggestion.data]
        doubts = doubts_about_given(conn, scenario)
        judged_given = [*doubts, *sorted(scenario.setup.given.keys() - doubts)]
        for number in given_page.of(judged_given):
            numbers += [number, *scenario.setup.given.get(number, [])]
        data = read_data(conn, scenario, numbers)
    return render_template(
        "setup/groups.html",
        scenario=scenario,
        data=data,
        groups=groups,
        page=page,
        suggestions=suggestions,
        alike_page=alike_page,
        judged_given=judged_given,
        doubts=doubts,
        given_page=given_page,
    )


@blueprint.get("/new")
@allow.scenario_supervisor
@may_refit
def group(scenario_id: int) -> ResponseReturnValue:
    """`?datum=` may be given several times, to start from those data, and `?label=` names the group."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        setup = scenario.setup
        numbers = [number for number in request.args.getlist("datum", int)[:LARGEST_GROUP] if 0 <= number < setup.size]
        names = [row.name for row in read_data(conn, scenario, numbers).values()]
    labels = [setup.groups[number] for number in numbers if number in setup.groups]
    label = request.args.get("label") or next(iter(labels + names), "")
    if len(numbers) < 2:
        return _group_page(scenario_id, label, names)
    try:
        preview = effect_of(lambda conn, reason: prepare_group(conn, actor, scenario_id, label, numbers, reason))
    except Refusal as refusal:
        return show_again(refusal, _group_page, scenario_id, label, names)
    return _group_page(scenario_id, label, names, preview)


@blueprint.post("/new")
@allow.scenario_supervisor
@may_refit
def save_group(scenario_id: int) -> ResponseReturnValue:
    def plan(conn: Connection, reason: str) -> Prepared:
        form, scenario = GroupForm.read(), load_as_supervisor(conn, actor, scenario_id)
        numbers = data_named(conn, scenario, form.names.splitlines(), "data", LARGEST_GROUP)
        return prepare_group(conn, actor, scenario_id, form.label, numbers, reason)

    try:
        return _group_page(scenario_id, preview=effect_of(plan)) if previewing() else store(plan, ".index")
    except Refusal as refusal:
        return show_again(refusal, _group_page, scenario_id)


def _group_page(scenario_id: int, label: str = "", names: Sequence[str] = (), preview: Scenario | None = None) -> str:
    scenario = supervised(scenario_id)
    return render_template("setup/group.html", scenario=scenario, label=label, names=names, preview=preview)


@blueprint.get("/dissolve")
@allow.scenario_supervisor
@may_refit
def dissolve(scenario_id: int) -> str:
    scenario, label = supervised(scenario_id), request.args.get("label", "")
    preview = effect_of(_dissolution(scenario_id, label))
    return render_template("setup/dissolve.html", scenario=scenario, label=label, preview=preview)


@blueprint.post("/dissolve")
@allow.scenario_supervisor
def save_dissolution(scenario_id: int) -> ResponseReturnValue:
    try:
        return store(_dissolution(scenario_id, request.args.get("label", "")), ".index")
    except Refusal as refusal:
        return show_again(refusal, dissolve, scenario_id)


def _dissolution(scenario_id: int, label: str) -> Plan:
    def plan(conn: Connection, reason: str) -> Prepared:
        def describe(scenario: Scenario) -> str:
            members = read_data(conn, scenario, groups_of(scenario.setup).get(label, []))
            return f"The group now holds {quoted_list(row.name for row in members.values())}."

        must_be_as_seen(conn, scenario_id, describe)
        return prepare_dissolution(conn, actor, scenario_id, label, reason)

    return plan


@blueprint.get("/leave/<int:datum>")
@allow.scenario_supervisor
@may_refit
def leave(scenario_id: int, datum: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        row = read_datum(conn, scenario, datum)
    preview = effect_of(_departure(scenario_id, datum))
    return render_template("setup/leave_group.html", scenario=scenario, datum=row, preview=preview)


@blueprint.post("/leave/<int:datum>")
@allow.scenario_supervisor
def save_departure(scenario_id: int, datum: int) -> ResponseReturnValue:
    try:
        return store(_departure(scenario_id, datum), ".index")
    except Refusal as refusal:
        return show_again(refusal, leave, scenario_id, datum)


def _departure(scenario_id: int, datum: int) -> Plan:
    def describe(scenario: Scenario) -> str:
        label = scenario.setup.groups.get(datum)
        return f"The datum is now in the group “{label}”." if label else "The datum is in no group."

    def plan(conn: Connection, reason: str) -> Prepared:
        must_be_as_seen(conn, scenario_id, describe)
        return prepare_departure(conn, actor, scenario_id, datum, reason)

    return plan
