"""The team's matrix of data by hypotheses."""

import math
from bisect import bisect
from typing import get_args

from flask import Blueprint, render_template, request

from pipserver.charts.waterfall import factor
from pipserver.notation.names import clean_text
from pipserver.results.matrix import Order, grid
from pipserver.results.result import leading, standing
from pipserver.scenarios.sources import describe_reliability, source_named
from pipserver.web import allow, db
from pipserver.web.paging import Page
from pipserver.web.viewing import viewed

blueprint = Blueprint("matrix", __name__, url_prefix="/scenarios/<int:scenario_id>")

_SHADES = [math.log(ratio) for ratio in (1.1, 1.5, 3, 10)]
_ORDERS: dict[str, Order] = {order: order for order in get_args(Order)}


@blueprint.get("/challenge/grid", endpoint="under_challenge")
@blueprint.get("/matrix")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    """The orders "for" and "against" are about the hypothesis that `?on=` names, or else the leader."""
    page, order = Page.requested(), _ORDERS.get(request.args.get("order", ""), "strength")
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        odds = standing(scenario)
        places = leading(odds)
        sorted_on = next((place for place in places if str(odds[place].number) == request.args.get("on")), places[0])
        found = grid(
            conn,
            scenario,
            page.start,
            page.stop,
            order=order,
            place=sorted_on,
            search=clean_text(request.args.get("search", ""), "search"),
            group=request.args.get("group", ""),
            only_disagreeing="disagreeing" in request.args,
        )
    sources = {row.source: source_named(scenario.setup, row.source) for row in found.rows}
    return render_template(
        "scenario/matrix.html",
        scenario=scenario,
        odds=odds,
        places=places,
        on=odds[sorted_on],
        grid=found,
        doubts={name: describe_reliability(source) for name, source in sources.items() if source.reliability < 1},
        order=order,
        page=page,
        shade=_shade,
        factor=factor,
    )


def _shade(ln: float) -> str:
    return f"{'for' if ln > 0 else 'against'}-{bisect(_SHADES, abs(ln))}"
