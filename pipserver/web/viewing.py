"""What the pages of one scenario share: the point in its trail that is being viewed, its links, and its charts."""

from typing import Any

from flask import Blueprint, Response, g, request, url_for
from sqlalchemy import Connection

from pipserver.charts.drawing import Chart, policy, render
from pipserver.ledger.history import as_of
from pipserver.ledger.scenario import Scenario
from pipserver.notation import display
from pipserver.results.result import Odds, leading
from pipserver.web import actor, whole_number

blueprint = Blueprint("viewing", __name__)

for _name in ("odds", "percent", "percent_and_odds", "times", "likelier", "figure", "count"):
    blueprint.add_app_template_filter(getattr(display, _name), _name)


def viewed(conn: Connection, scenario_id: int) -> Scenario:
    """The scenario, if the view's rule admits this person, as it stood at entry `?at=` if that is given."""
    scenario = g.rule.load(conn, actor, scenario_id)
    seq = whole_number("at", scenario.head)
    g.past = seq != scenario.head
    return as_of(conn, scenario, seq)


def chosen_pair(odds: list[Odds]) -> tuple[int, int]:
    """The places of the two hypotheses to compare: `?for=` and `?against=`, or else the leader and its rival."""
    places = {str(one.number): place for place, one in enumerate(odds)}
    order = leading(odds)
    first = places.get(request.args.get("for", ""), order[0])
    second = places.get(request.args.get("against", ""), first)
    return first, second if second != first else next(place for place in order if place != first)


def svg_response(chart: Chart) -> Response:
    return Response(render(chart), mimetype="image/svg+xml", headers={"Content-Security-Policy": policy()})


@blueprint.app_template_global()
def link(endpoint: str, **values: Any) -> str:
    """Another page of this scenario, at the same point in its trail and on the same pair of hypotheses.

    `at=None` leads to the present.
    """
    assert request.view_args
    kept: dict[str, Any] = {name: request.args.get(name) for name in ("at", "for", "against")}
    return url_for(endpoint, **{"scenario_id": request.view_args["scenario_id"]} | kept | values)
