"""A scenario's trail, each entry in it, and the way to its past."""

from functools import partial

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Invalid, NotFound
from pipserver.estimates.ratios import in_words, intervals_of
from pipserver.ledger.events import Event
from pipserver.ledger.history import outline_at
from pipserver.ledger.rows import DatumRow, datum_named, read_datum
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.results.result import standing
from pipserver.trail.arrivals import arrivals, data_of, replaced_in
from pipserver.trail.differences import differences
from pipserver.trail.finding import Filter, find_point, people_in, read_trail
from pipserver.trail.steps import CAUSES, read_step, shifts, shifts_of
from pipserver.web import actor, allow, db
from pipserver.web.forms import Form, Parsed, show_again, whole_number
from pipserver.web.paging import CARDS, Page
from pipserver.web.viewing import chosen_pair, viewed
from pipserver.web.zones import reader_zone

blueprint = Blueprint("trail", __name__)
blueprint.add_app_template_global(in_words)
blueprint.add_app_template_global(intervals_of)


class FilterForm(Form):
    analyst = Parsed(str.strip)
    actor = Parsed(str.strip)
    kind = Parsed(str.strip)
    since = Parsed(str.strip)
    until = Parsed(str.strip)


@blueprint.get("/scenarios/<int:scenario_id>/trail")
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    typed = vars(FilterForm.read())
    before, after = whole_number("before", 0) or None, whole_number("after", 0) or None
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        odds = standing(scenario)
        focus = odds[chosen_pair(odds)[0]]
        analysts, actors = people_in(conn, scenario)
        draw = partial(
            render_template,
            "trail/index.html",
            scenario=scenario,
            odds=odds,
            focus=focus,
            analysts=analysts,
            actors=actors,
            causes=CAUSES,
            events=Event,
            zone=reader_zone(),
        )
        try:
            datum = _chosen_datum(conn, scenario)
            wanted = Filter(datum.datum if datum else None, **typed, zone=reader_zone())
            page = read_trail(conn, scenario, wanted, CARDS, before, after)
        except (Invalid, NotFound) as refusal:
            return show_again(refusal, draw)
        replaced = replaced_in(conn, scenario, page.steps)
    rows = shifts_of(scenario, page.steps, focus.number)
    return draw(page=page, rows=rows, replaced=replaced, datum=datum, filtered=datum or any(typed.values()))


def _chosen_datum(conn: Connection, scenario: Scenario) -> DatumRow | None:
    """Links give its number, and people type its name."""
    if name := request.args.get("name", "").strip():
        return datum_named(conn, scenario, name, "name")
    number = whole_number("datum", -1, least=0)
    return None if number < 0 else read_datum(conn, scenario, number)


@blueprint.get("/scenarios/<int:scenario_id>/trail/<int:seq>")
@allow.scenario_supervisor
def entry(scenario_id: int, seq: int) -> ResponseReturnValue:
    page = Page.requested(CARDS)
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        step = read_step(conn, scenario, seq)
        old, new = outline_at(conn, scenario, seq - 1), outline_at(conn, scenario, seq)
        numbers = data_of(conn, scenario, seq)
        arrived = arrivals(conn, old, new, step, page.of(numbers).tolist())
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
        causes=CAUSES,
        page=page,
        total=len(numbers),
    )


@blueprint.get("/scenarios/<int:scenario_id>/trail/past")
@allow.scenario_supervisor
def past(scenario_id: int) -> ResponseReturnValue:
    """Opens the scenario as it stood at an entry or a time."""
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        draw = partial(render_template, "trail/past.html", scenario=scenario, zone=reader_zone())
        if "when" not in request.args:
            return draw()
        try:
            seq = find_point(conn, scenario, request.args["when"], "when", reader_zone())
        except Invalid as refusal:
            return show_again(refusal, draw)
    return redirect(url_for("scenario.overview", scenario_id=scenario_id, at=seq))
