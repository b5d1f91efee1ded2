"""Grouping reports of one fact so that they count once, from suggestions or by hand."""

from itertools import chain

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.challenge.previews import with_group, without_group
from pipserver.ledger.rows import datum_named, read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.scenarios.duplicates import suggest
from pipserver.scenarios.groups import LARGEST_GROUP, dissolve_group, group_data, groups_of
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.setup import done, opened

blueprint = Blueprint("groups", __name__, url_prefix="/scenarios/<int:scenario_id>/groups")

PER_PAGE = 20


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    page, alike_page = whole_number("page"), whole_number("alike")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        groups, suggestions = list(groups_of(scenario.setup).items()), suggest(conn, scenario)
        shown = groups[(page - 1) * PER_PAGE : page * PER_PAGE]
        alike = suggestions[(alike_page - 1) * PER_PAGE : alike_page * PER_PAGE]
        data = read_data(conn, scenario, chain(*(numbers for _, numbers in shown), *(one.data for one in alike)))
    return render_template(
        "setup/groups.html",
        scenario=scenario,
        data=data,
        groups=shown,
        groups_pages=(page, len(groups), PER_PAGE),
        suggestions=alike,
        suggestions_pages=(alike_page, len(suggestions), PER_PAGE),
    )


@blueprint.route("/new", methods=["GET", "POST"])
@allow.scenario_supervisor
def group(scenario_id: int) -> ResponseReturnValue:
    """`?datum=` may be given several times, to start from those data."""
    scenario, form, preview = opened(scenario_id), request.form, None
    numbers = [n for n in request.args.getlist("datum", int)[:LARGEST_GROUP] if 0 <= n < scenario.setup.size]
    with db.read() as conn:
        names = [row.name for row in read_data(conn, scenario, numbers).values()]
        labels = [scenario.setup.groups[number] for number in numbers if number in scenario.setup.groups]
        label = request.args.get("label") or next(iter(labels + names), "")
        if request.method == "POST" or len(numbers) > 1:
            with attempt():
                numbers = _named(conn, scenario) if request.method == "POST" else numbers
                preview = with_group(conn, scenario, form.get("label", label), numbers)
    if preview and request.method == "POST" and "preview" not in form:
        with attempt():
            with db.write() as tx:
                after = group_data(tx, actor, scenario_id, form.get("label", label), numbers, form.get("reason", ""))
            return done(scenario, after, "Grouped them. They now count once.", ".index")
    return render_template("setup/group.html", scenario=scenario, label=label, names=names, preview=preview)


def _named(conn: Connection, scenario: Scenario) -> list[int]:
    names = list(filter(str.strip, request.form.get("data", "").splitlines()))[: LARGEST_GROUP + 1]
    return [datum_named(conn, scenario, name, "data").datum for name in names]


@blueprint.route("/dissolve", methods=["GET", "POST"])
@allow.scenario_supervisor
def dissolve(scenario_id: int) -> ResponseReturnValue:
    scenario, label = opened(scenario_id), request.args.get("label", "")
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                after = dissolve_group(tx, actor, scenario_id, label, request.form.get("reason", ""))
            return done(scenario, after, "Dissolved the group. Its data count separately again.", ".index")
    with db.read() as conn:
        preview = without_group(conn, scenario, label)
    return render_template("setup/dissolve.html", scenario=scenario, label=label, preview=preview)
