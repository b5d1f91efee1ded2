"""A scenario's trail, each entry in it, and the way to its past."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.estimates.ratios import in_words
from pipserver.ledger.events import Event
from pipserver.ledger.history import outline_at
from pipserver.ledger.rows import DatumRow, datum_named, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.results.result import standing
from pipserver.trail.arrivals import arrivals, data_of
from pipserver.trail.differences import differences
from pipserver.trail.finding import Filter, TrailPage, find_point, read_trail
from pipserver.trail.steps import CAUSES, read_step, shifts
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.viewing import chosen_pair

blueprint = Blueprint("trail", __name__)

PER_PAGE = 25


@blueprint.get("/scenarios/<int:scenario_id>/trail")
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    page, datum = TrailPage([], False, False), None
    typed = [request.args.get(name, "").strip() for name in Filter._fields[1:]]
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        with attempt():
            datum = _chosen_datum(conn, scenario)
            cursor = {name: whole_number(name, 0) or None for name in ("before", "after")}
            page = read_trail(conn, scenario, Filter(datum and datum.datum, *typed), PER_PAGE, **cursor)
    odds = standing(scenario)
    focus = odds[chosen_pair(odds)[0]]
    moved = shifts(scenario, [(step.before, step.after) for step in page.steps])
    return render_template(
        "trail/index.html",
        scenario=scenario,
        page=page,
        rows=[(step, each[focus.number]) for step, each in zip(page.steps, moved, strict=True)],
        datum=datum,
        filtered=datum or any(typed),
        odds=odds,
        focus=focus,
        causes=CAUSES,
        events=Event,
    )


def _chosen_datum(conn: Connection, scenario: Scenario) -> DatumRow | None:
    """Links give its number, and people type its name."""
    if name := request.args.get("name", "").strip():
        return datum_named(conn, scenario, name, "name")
    number = whole_number("datum", -1, least=0)
    return None if number < 0 else read_datum(conn, scenario, number)


@blueprint.get("/scenarios/<int:scenario_id>/trail/<int:seq>")
@allow.scenario_supervisor
def entry(scenario_id: int, seq: int) -> ResponseReturnValue:
    page = whole_number("page")
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        step = read_step(conn, scenario, seq)
        old, new = outline_at(conn, scenario, seq - 1), outline_at(conn, scenario, seq)
        numbers = data_of(conn, scenario, seq)
        arrived = arrivals(conn, old, new, step, numbers[(page - 1) * PER_PAGE : page * PER_PAGE].tolist())
        changed = differences(conn, old, new)
    whole, *each = shifts(new, [(step.before, step.after), *((one.before, one.after) for one in arrived)])
    focus = max(zip(step.after.adjusted, step.after.hypotheses, strict=True), key=lambda pair: pair[0])[1]
    return render_template(
        "trail/entry.html",
        scenario=scenario,
        setup=new.setup,
        step=step,
        hypotheses=list(zip(new.setup.hypotheses, whole, strict=True)),
        differences=changed,
        arrivals=[(one, moved[focus]) for one, moved in zip(arrived, each, strict=True)],
        focus=new.setup.hypotheses[focus],
        in_words=in_words,
        causes=CAUSES,
        page=page,
        total=len(numbers),
        per_page=PER_PAGE,
    )


@blueprint.get("/scenarios/<int:scenario_id>/trail/past")
@allow.scenario_supervisor
def past(scenario_id: int) -> ResponseReturnValue:
    """Opens the scenario as it stood at an entry or a time."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        if "when" in request.args:
            with attempt():
                seq = find_point(conn, scenario, request.args["when"], "when")
                return redirect(url_for("scenario.overview", scenario_id=scenario_id, at=seq))
    return render_template("trail/past.html", scenario=scenario)
