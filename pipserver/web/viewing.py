"""What the pages of one scenario share: the point in its trail that is being viewed, its tabs, and its charts."""

from typing import Any

from flask import Blueprint, Response, g, request, url_for
from sqlalchemy import Connection

from pipserver.charts.drawing import NARROW, WIDE, Spec, render
from pipserver.ledger.history import as_of
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation import display
from pipserver.results.result import Odds, leading
from pipserver.web import actor, whole_number

blueprint = Blueprint("viewing", __name__)

for _name in ("odds", "percent", "times", "likelier", "figure", "count"):
    blueprint.add_app_template_filter(getattr(display, _name), _name)

# The endpoint of each tab, its label, whether it can show the past, and the other blueprints that belong under it.
_TABS = [
    ("scenario.overview", "Overview", True, ("datum", "suspects")),
    ("decisions.index", "Decisions", True, ()),
    ("challenge.index", "Challenge", True, ()),
    ("briefing.index", "Briefing", True, ()),
    ("trail.index", "Trail", False, ("comparison", "verify")),
    ("assignments.index", "Work", False, ()),
    ("setup.index", "Set-up", False, ("data", "exclusions", "groups", "parameters", "members", "hypotheses")),
    ("exports.index", "Export", False, ()),
    ("signoff.index", "Sign-off", False, ()),
]


def viewed(conn: Connection, scenario_id: int) -> Scenario:
    """The supervised scenario, as it stood at entry `?at=` if that is given."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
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


def svg_response(spec: Spec) -> Response:
    return Response(render(spec, NARROW if "narrow" in request.args else WIDE), mimetype="image/svg+xml")


@blueprint.app_template_global()
def link(endpoint: str, **values: Any) -> str:
    """Another page of this scenario at the same point in its trail. `at=None` leads to the present."""
    assert request.view_args
    return url_for(endpoint, **{"scenario_id": request.view_args["scenario_id"], "at": request.args.get("at")} | values)


@blueprint.app_template_global()
def scenario_tabs() -> list[tuple[str, str, bool]]:
    return [
        (
            link(endpoint) if past else link(endpoint, at=None),
            label,
            request.blueprint in (endpoint.partition(".")[0], *others),
        )
        for endpoint, label, past, others in _TABS
    ]
