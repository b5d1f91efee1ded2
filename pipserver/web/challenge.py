"""Challenging a result: what it hangs on, and what it would be under other assumptions."""

from typing import Any

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.challenge.foresight import Foresight
from pipserver.challenge.hinges import hinges
from pipserver.challenge.influence_chart import MOST_BARS, influence_chart
from pipserver.challenge.key_analysts import without_each_analyst
from pipserver.challenge.key_data import in_question, without_each_datum
from pipserver.challenge.key_sources import without_each_source
from pipserver.challenge.what_if import suppose
from pipserver.errors import Invalid
from pipserver.http import heavy, progress
from pipserver.http.heavy_views import large_installation
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.results.facts import strongest_data
from pipserver.results.result import Odds, calls, sigma_h2, standing
from pipserver.scenarios.exclusions import analysts_of
from pipserver.web import allow, db, what_if_form
from pipserver.web.forms import show_again
from pipserver.web.paging import CARDS, Page
from pipserver.web.viewing import svg_response, viewed

blueprint = Blueprint("challenge", __name__, url_prefix="/scenarios/<int:scenario_id>/challenge")

_trying = heavy("Trying each change, with its refit", when=lambda: "exact" in request.args or large_installation())


def _foresight(conn: Connection, scenario_id: int) -> Foresight:
    return Foresight(conn, viewed(conn, scenario_id), on_request="exact" in request.args, progress=progress)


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
@_trying
def index(scenario_id: int) -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id)
        scenario, on = foresight.scenario, _on(foresight.scenario)
        rows, total = without_each_datum(foresight, on, page.start, page.stop)
        found = hinges(foresight) if page.number == 1 else []
    drawn = influence_chart(on, rows) if rows else None
    return _page("index", scenario, foresight=foresight, hinges=found, rows=rows, chart=drawn, total=total, page=page)


@blueprint.get("/data.svg")
@allow.scenario_supervisor
@_trying
def chart(scenario_id: int) -> Response:
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id)
        on = _on(foresight.scenario)
        rows, _ = without_each_datum(foresight, on, 0, CARDS)
    return svg_response(influence_chart(on, rows[:MOST_BARS]))


@blueprint.get("/sources")
@allow.scenario_supervisor
@_trying
def sources(scenario_id: int) -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id)
        rows, total = without_each_source(foresight, _on(foresight.scenario), page.start, page.stop)
    return _page("sources", foresight.scenario, foresight=foresight, rows=rows, total=total, page=page)


@blueprint.get("/analysts")
@allow.scenario_supervisor
@_trying
def analysts(scenario_id: int) -> str:
    page = Page.requested(CARDS)
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id)
        rows, total = without_each_analyst(foresight, _on(foresight.scenario), page.start, page.stop)
    return _page("analysts", foresight.scenario, foresight=foresight, rows=rows, total=total, page=page)


@blueprint.get("/what-if")
@allow.scenario_supervisor
@_trying
def what_if(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        foresight = _foresight(conn, scenario_id)
        left_out = what_if_form.ticked_data(foresight.scenario)
        try:
            suppositions = what_if_form.read(conn, foresight.scenario)
            left_out.update(suppositions[0].without_data)
            supposed = [suppose(foresight, supposition) for supposition in suppositions]
        except Invalid as refusal:
            return show_again(refusal, _what_if_page, foresight, left_out)
        outcomes = [
            {"odds": (odds := standing(one.scenario)), "calls": calls(one.scenario, odds)} | one._asdict()
            for one in supposed
        ]
        return _what_if_page(foresight, left_out, outcomes=outcomes)


def _what_if_page(foresight: Foresight, left_out: set[int], **shown: Any) -> str:
    conn, scenario = foresight.conn, foresight.scenario
    offered = list(dict.fromkeys([*sorted(left_out), *strongest_data(conn, scenario, 5)]))
    data = read_data(conn, scenario, offered)
    return _page(
        "what_if",
        scenario,
        foresight=foresight,
        calls=calls(scenario, standing(scenario)),
        priors=what_if_form.shown_priors(scenario.setup),
        ratios=what_if_form.typed_ratios(),
        hypotheses=[(name, name) for name in scenario.setup.names],
        data=[(number, data[number].name) for number in offered],
        left_out=left_out,
        analysts=[(name, name) for name in analysts_of(conn, scenario) if name not in scenario.setup.excluded_analysts],
        sigma_h2=sigma_h2(scenario.setup),
        **shown,
    )
