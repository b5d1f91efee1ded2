"""Challenging a result: what it hangs on, what it would be under other assumptions, and the grid of all the data."""

import math
from bisect import bisect
from typing import Any, get_args

from flask import Blueprint, Response, render_template, request

from pipserver.challenge.influence_chart import MOST_BARS, influence_chart
from pipserver.challenge.key_analysts import without_each_analyst
from pipserver.challenge.key_data import hinges, in_question, without_each_datum
from pipserver.challenge.what_if import MOST_LEFT_OUT, Supposition, suppose
from pipserver.ledger.rows import datum_named, read_data
from pipserver.ledger.scenario import Scenario
from pipserver.notation.names import clean_text
from pipserver.notation.ratios import parse_number
from pipserver.results.matrix import Order, grid
from pipserver.results.result import Odds, calls, sigma_h2, standing
from pipserver.scenarios.exclusions import analysts_of
from pipserver.scenarios.priors import parse_some_priors
from pipserver.web import allow, attempt, db
from pipserver.web.numbers import parsed
from pipserver.web.paging import CARDS, Page
from pipserver.web.viewing import svg_response, viewed

blueprint = Blueprint("challenge", __name__, url_prefix="/scenarios/<int:scenario_id>/challenge")

_SHADES = [math.log(ratio) for ratio in (1.1, 1.5, 3, 10)]


def _on(scenario: Scenario) -> Odds:
    """The hypothesis that `?on=` names, or else the one in question."""
    every = standing(scenario)
    return {str(one.number): one for one in every}.get(request.args.get("on", "")) or in_question(scenario, every)


def _page(name: str, scenario: Scenario, **shown: Any) -> str:
    return render_template(
        f"challenge/{name}.html", scenario=scenario, odds=standing(scenario), on=_on(scenario), **shown
    )


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        rows, total = without_each_datum(conn, scenario, _on(scenario), page.start, page.stop)
        found = hinges(conn, scenario) if page.number == 1 else []
    return _page("index", scenario, hinges=found, rows=rows, total=total, page=page)


@blueprint.get("/data.svg")
@allow.scenario_supervisor
def chart(scenario_id: int) -> Response:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        rows, _ = without_each_datum(conn, scenario, on := _on(scenario), 0, MOST_BARS)
    return svg_response(influence_chart(on, rows))


@blueprint.get("/analysts")
@allow.scenario_supervisor
def analysts(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        rows = without_each_analyst(conn, scenario, _on(scenario))
    return _page("analysts", scenario, rows=rows)


@blueprint.get("/grid")
@allow.scenario_supervisor
def data_grid(scenario_id: int) -> str:
    page, asked = Page.requested(), request.args.get("order")
    order = next((order for order in get_args(Order) if order == asked), "strength")
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        found = grid(
            conn,
            scenario,
            page.start,
            page.stop,
            order=order,  # type: ignore[arg-type]
            place=scenario.setup.active.index(_on(scenario).number),
            search=clean_text(request.args.get("search", ""), "search"),
            only_disagreeing="disagreeing" in request.args,
        )
    return _page("grid", scenario, grid=found, order=order, page=page, shade=_shade)


def _shade(ln: float) -> str:
    return f"{'for' if ln > 0 else 'against'}-{bisect(_SHADES, abs(ln))}"


@blueprint.get("/what-if")
@allow.scenario_supervisor
def what_if(scenario_id: int) -> str:
    with db.read() as conn:
        scenario, supposed = viewed(conn, scenario_id), None
        left_out = _numbers_left_out(scenario)
        with attempt():
            if sought := request.args.get("datum", "").strip():
                left_out.add(datum_named(conn, scenario, sought, "datum").datum)
            supposed = suppose(conn, scenario, _supposition(scenario, left_out))
        strongest, _ = without_each_datum(conn, scenario, _on(scenario), 0, 5)
        offered = [*sorted(left_out), *(number for one in strongest for number in one.numbers[:5])]
        data = read_data(conn, scenario, offered)
        names = [name for name in analysts_of(conn, scenario) if name not in scenario.setup.excluded_analysts]
    after = standing(supposed) if supposed else []
    return _page(
        "what_if",
        scenario,
        after=after,
        unchanged=supposed and supposed.setup == scenario.setup,
        calls=list(zip(calls(scenario, standing(scenario)), calls(supposed, after), strict=True)) if supposed else [],
        data=[(number, data[number].name) for number in dict.fromkeys(offered)],
        left_out=left_out,
        analysts=[(name, name) for name in names],
        sigma_h2=sigma_h2(scenario.setup),
    )


def _numbers_left_out(scenario: Scenario) -> set[int]:
    asked = request.args.getlist("without_data")[:MOST_LEFT_OUT]
    numbers = (int(text) for text in asked if text.isdecimal() and len(text) < 10)
    return {number for number in numbers if number < scenario.setup.size}


def _supposition(scenario: Scenario, left_out: set[int]) -> Supposition:
    def given(name: str) -> float | None:
        return parsed(name, parse_number) if request.args.get(name, "").strip() else None

    active = scenario.setup.active
    typed = {field: text for number in active if (text := request.args.get(field := f"priors.{number}", "").strip())}
    weights = parse_some_priors(typed, len(active))
    return Supposition(
        {number: weights[field] for number in active if (field := f"priors.{number}") in weights},
        given("sigma_l2"),
        given("sigma_h2"),
        left_out,
        request.args.getlist("without_analysts"),
    )
