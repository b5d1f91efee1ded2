"""A scenario's result: the overview that answers in a minute, and the same figures datum by datum."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from flask import Blueprint, Response, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.briefings.enough import enough_evidence
from pipserver.charts.drawing import HALF, Chart
from pipserver.charts.over_time import Threshold, over_time_chart
from pipserver.charts.standing import standing_chart
from pipserver.charts.waterfall import Step, waterfall_chart
from pipserver.ledger.rows import find_datum, read_datum
from pipserver.ledger.scenario import Scenario
from pipserver.notation.display import times
from pipserver.notation.names import clean_name
from pipserver.results.breakdown import Breakdown, Line, break_down, overlap_rests_on
from pipserver.results.grounds import grounds
from pipserver.results.posterior_chart import posterior_chart
from pipserver.results.result import Odds, calls, leading, odds_from_mu, standing
from pipserver.results.running import course, stretch
from pipserver.results.suspects import suspect_data
from pipserver.results.turning import has_overlap
from pipserver.scenarios.closing import describe_outcome
from pipserver.web import actor, allow, db
from pipserver.web.paging import Page
from pipserver.web.viewing import chosen_pair, link, svg_response, viewed

blueprint = Blueprint("scenario", __name__, url_prefix="/scenarios/<int:scenario_id>")


@blueprint.get("")
@allow.reader
def overview(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        odds, suspects = standing(scenario), suspect_data(conn, scenario)
        return render_template(
            "scenario/overview.html",
            scenario=scenario,
            odds=odds,
            ranked=_ranked(odds),
            standing_chart=replace(standing_chart(_ranked(odds)), widest=HALF),
            calls=calls(scenario, odds),
            enough=enough_evidence(conn, scenario, odds),
            suspect=read_datum(conn, scenario, suspects[0]) if suspects else None,
            also_suspect=len(suspects[1:]),
            outcome=describe_outcome(scenario.setup),
            **(_reasons(conn, scenario, odds) if scenario.totals.counted else {}),
        )


def _reasons(conn: Connection, scenario: Scenario, odds: list[Odds]) -> dict[str, Any]:
    """What the overview shows once some data count. The waterfall is of the leader, unless `?for=` names another."""
    leader, explained = leading(odds)[0], chosen_pair(odds)[0]
    breakdowns = {place: break_down(conn, scenario, place) for place in {leader, explained}}
    telling = [line for line in breakdowns[leader].lines if line.numbers and times(line.change) != "1"]
    return {
        "speaking_for": [line for line in telling if line.change > 0],
        "speaking_against": [line for line in telling if line.change < 0],
        "address_of": partial(_address_of, scenario),
        "explained": odds[explained],
        "breakdown": breakdowns[explained],
        "waterfall": replace(_waterfall(scenario, odds[explained], breakdowns[explained]), widest=HALF),
        "over_time": replace(_over_time(conn, scenario), widest=HALF),
        "grounds": grounds(conn, scenario),
        "overlap": _overlap(scenario),
        "from_mu": odds_from_mu(conn, scenario),
    }


@blueprint.get("/by-datum")
@allow.reader
def by_datum(scenario_id: int) -> ResponseReturnValue:
    page, sought = Page.requested(), request.args.get("find", "").strip()
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        if sought and scenario.is_supervised_by(actor):
            if datum := find_datum(conn, scenario, clean_name(sought)):
                return redirect(link("datum.show", datum=datum.datum))
            flash(f"No datum is called “{sought}”.", "warning")
        shown = stretch(conn, scenario, page.start, page.stop)
        odds = standing(scenario)
        first, second = chosen_pair(odds)
        drawn = posterior_chart(scenario.setup, first, course(conn, scenario)) if scenario.totals.counted else None
    return render_template(
        "scenario/by_datum.html",
        scenario=scenario,
        odds=odds,
        first=odds[first],
        second=odds[second],
        lines=shown.lines(first, second),
        chart=drawn,
        overlap=_overlap(scenario),
        page=page,
        sought=sought,
    )


@blueprint.get("/<any(standing, waterfall, hypotheses, posterior):which>.svg")
@allow.reader
def chart(scenario_id: int, which: str) -> Response:
    """One of those pages' charts, as a file."""
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        odds = standing(scenario)
        place = chosen_pair(odds)[0]
        match which:
            case "standing":
                drawn = standing_chart(_ranked(odds))
            case "waterfall":
                drawn = _waterfall(scenario, odds[place], break_down(conn, scenario, place))
            case "hypotheses":
                drawn = _over_time(conn, scenario)
            case _:
                drawn = posterior_chart(scenario.setup, place, course(conn, scenario))
    return svg_response(drawn)


def _ranked(odds: list[Odds]) -> list[Odds]:
    return [odds[place] for place in leading(odds)]


def _waterfall(scenario: Scenario, on: Odds, breakdown: Breakdown) -> Chart:
    steps = [Step(_labelled(line), line.change, _address_of(scenario, line)) for line in breakdown.lines]
    return waterfall_chart(on.name, breakdown.prior, steps, breakdown.posterior)


def _labelled(line: Line) -> str:
    return f"{line.kind.capitalize()}: {line.name}" if line.kind in ("group", "source") else line.name


def _address_of(scenario: Scenario, line: Line) -> str | None:
    """A group or a source leads to its first datum, whose page names the rest. A reader may open neither."""
    if not scenario.is_supervised_by(actor):
        return None
    if line.kind == "rest":
        return link("matrix.index")
    return link("datum.show", datum=line.numbers[0]) if line.numbers else None


def _over_time(conn: Connection, scenario: Scenario) -> Chart:
    setup, points = scenario.setup, course(conn, scenario)
    thresholds = [
        Threshold(setup.active.index(decision.hypothesis), math.log(decision.odds), decision.action)
        for decision in setup.live_decisions
    ]
    return over_time_chart(setup.names, points.data, points.adjusted, thresholds)


def _overlap(scenario: Scenario) -> str:
    """In a sentence, or nothing if none is allowed for."""
    setup = scenario.setup
    if not has_overlap(setup):
        return ""
    return (
        f"Data partly repeat each other, so the adjusted posterior counts about {100 * setup.overlap.tau:.3g}% "
        f"of their summed weight. That share was {overlap_rests_on(setup)}."
    )
