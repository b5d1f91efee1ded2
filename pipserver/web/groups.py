"""Evidence that overlaps: the page that lists it, and grouping reports of one fact so that they count once."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.challenge.previews import with_group, with_setup
from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.ledger.rows import read_data, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.lists import quoted_list
from pipserver.scenarios.data import data_named
from pipserver.scenarios.duplicates import suggest
from pipserver.scenarios.given import doubts_about_given
from pipserver.scenarios.groups import (
    LARGEST_GROUP,
    dissolve_group,
    dissolving,
    group_data,
    groups_of,
    leave_group,
    leaving,
)
from pipserver.web import actor, allow, db
from pipserver.web.editing import done, must_be_as_seen
from pipserver.web.forms import ReasonForm, Text, previewing, show_again
from pipserver.web.paging import CARDS, Page

blueprint = Blueprint("groups", __name__, url_prefix="/scenarios/<int:scenario_id>/groups")


class GroupForm(ReasonForm):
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
def group(scenario_id: int) -> ResponseReturnValue:
    """`?datum=` may be given several times, to start from those data, and `?label=` names the group."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        setup = scenario.setup
        numbers = [number for number in request.args.getlist("datum", int)[:LARGEST_GROUP] if 0 <= number < setup.size]
        names = [row.name for row in read_data(conn, scenario, numbers).values()]
        labels = [setup.groups[number] for number in numbers if number in setup.groups]
        label = request.args.get("label") or next(iter(labels + names), "")
        try:
            preview = with_group(conn, scenario, label, numbers) if len(numbers) > 1 else None
        except Refusal as refusal:
            return show_again(refusal, _group_page, scenario, label, names)
    return _group_page(scenario, label, names, preview)


@blueprint.post("/new")
@allow.scenario_supervisor
def save_group(scenario_id: int) -> ResponseReturnValue:
    form = GroupForm.read()
    try:
        with db.read() as conn:
            before = load_as_supervisor(conn, actor, scenario_id)
            numbers = data_named(conn, before, form.names.splitlines(), "data", LARGEST_GROUP)
            if previewing():
                return _group_page(before, preview=with_group(conn, before, form.label, numbers))
        with db.write() as tx:
            after = group_data(tx, actor, scenario_id, form.label, numbers, form.reason)
    except Refusal as refusal:
        return show_again(refusal, _group_page, before)
    return done(before, after, "Grouped them. They now count once.", ".index")


def _group_page(
    scenario: Scenario, label: str = "", names: list[str] | None = None, preview: Scenario | None = None
) -> str:
    return render_template("setup/group.html", scenario=scenario, label=label, names=names or [], preview=preview)


@blueprint.get("/dissolve")
@allow.scenario_supervisor
def dissolve(scenario_id: int) -> str:
    label = request.args.get("label", "")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        preview = with_setup(conn, scenario, *dissolving(scenario.setup, label))
    return render_template("setup/dissolve.html", scenario=scenario, label=label, preview=preview)


@blueprint.post("/dissolve")
@allow.scenario_supervisor
def save_dissolution(scenario_id: int) -> ResponseReturnValue:
    label = request.args.get("label", "")

    def describe(scenario: Scenario) -> str:
        members = read_data(tx, scenario, groups_of(scenario.setup).get(label, []))
        return f"The group now holds {quoted_list(row.name for row in members.values())}."

    try:
        with db.write() as tx:
            before = must_be_as_seen(tx, scenario_id, describe)
            after = dissolve_group(tx, actor, scenario_id, label, ReasonForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, dissolve, scenario_id)
    return done(before, after, "Dissolved the group. Its data count separately again.", ".index")


@blueprint.get("/leave/<int:datum>")
@allow.scenario_supervisor
def leave(scenario_id: int, datum: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        row = read_datum(conn, scenario, datum)
        preview = with_setup(conn, scenario, *leaving(scenario.setup, datum))
    return render_template("setup/leave_group.html", scenario=scenario, datum=row, preview=preview)


@blueprint.post("/leave/<int:datum>")
@allow.scenario_supervisor
def save_leaving(scenario_id: int, datum: int) -> ResponseReturnValue:
    def describe(scenario: Scenario) -> str:
        label = scenario.setup.groups.get(datum)
        return f"The datum is now in the group “{label}”." if label else "The datum is in no group."

    try:
        with db.write() as tx:
            before = must_be_as_seen(tx, scenario_id, describe)
            after = leave_group(tx, actor, scenario_id, datum, ReasonForm.read().reason)
    except Refusal as refusal:
        return show_again(refusal, leave, scenario_id, datum)
    return done(before, after, "Took it out of the group. It counts by itself again.", ".index")
