"""Two points in a trail, side by side."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.errors import Invalid
from pipserver.http import heavy
from pipserver.results.weights import weigh
from pipserver.trail.comparing import compare
from pipserver.trail.finding import find_period
from pipserver.trail.steps import CAUSES, shifts_of
from pipserver.web import allow, db
from pipserver.web.forms import show_again, whole_number
from pipserver.web.viewing import viewed
from pipserver.web.zones import reader_zone

blueprint = Blueprint("comparison", __name__)


@blueprint.get("/scenarios/<int:scenario_id>/trail/compare")
@allow.scenario_supervisor
@heavy("Comparing the two points")
def index(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        try:
            ends = find_period(conn, scenario, request.args.get("from", ""), request.args.get("to", ""), reader_zone())
        except Invalid as refusal:
            return show_again(refusal, render_template, "trail/comparison.html", scenario=scenario)
        comparison = compare(conn, scenario, *ends)
        focus, rival = pair = comparison.pair(whole_number("for", -1, least=0))
        weights = weigh(conn, comparison, pair)
    return render_template(
        "trail/comparison.html",
        scenario=scenario,
        causes=CAUSES,
        comparison=comparison,
        focus=focus,
        rival=rival,
        weights=weights,
        rows=shifts_of(scenario, comparison.interventions, focus.number),
    )
