"""Ticking findings on one page. Those who may see the posterior see it move, and what is best to observe next."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Conflict, Refusal
from pipserver.indicators.findings import prepare_findings
from pipserver.indicators.next_steps import next_steps
from pipserver.ledger.history import outline_at
from pipserver.ledger.indicators import catalogue_of
from pipserver.ledger.recording import commit
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.ledger.terms import read_terms
from pipserver.results.result import calls, leading, standing
from pipserver.web import actor, allow, db, whole_number
from pipserver.web.forms import Form, Text, show_again

blueprint = Blueprint("findings", __name__, url_prefix="/scenarios/<int:scenario_id>/findings")


class FindingForm(Form):
    indicator = Text()
    result = Text()
    was = Text()  # the result that the page showed


@blueprint.get("")
@allow.member
def index(scenario_id: int) -> str:
    """An analyst sees neither the posterior, nor the ratios, nor the ranking, which would give the posterior away."""
    with db.read() as conn:
        scenario = load_as_member(conn, actor, scenario_id)
        catalogue, figures = catalogue_of(conn, scenario.setup), {}
        if catalogue.indicators and scenario.is_supervised_by(actor):
            odds = standing(scenario)
            figures = {
                "odds": [odds[place] for place in leading(odds)],
                "calls": calls(scenario, odds),
                "terms": read_terms(conn, scenario),
                "ahead": next_steps(conn, scenario),
            }
    return render_template("indicators/findings.html", scenario=scenario, catalogue=catalogue, **figures)


@blueprint.post("")
@allow.member
def record(scenario_id: int) -> ResponseReturnValue:
    try:
        with db.write() as tx:
            scenario, form = load_as_member(tx, actor, scenario_id, lock=True), FindingForm.read()
            _must_mean_what_was_shown(tx, scenario, form.indicator)
            results, seen = {form.indicator: form.result}, {form.indicator: form.was}
            commit(tx, prepare_findings(tx, actor, scenario_id, results, seen=seen))
            number = catalogue_of(tx, scenario.setup).find(form.indicator)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    return redirect(url_for(".index", scenario_id=scenario_id, _anchor=f"indicator-{number}"), 303)


def _must_mean_what_was_shown(conn: Connection, scenario: Scenario, name: str) -> None:
    """“Over 38 °C” may have become “over 39 °C” while the page was open."""
    if (seen := whole_number("_seen", scenario.head)) >= scenario.head:
        return
    catalogues = (catalogue_of(conn, one.setup) for one in (outline_at(conn, scenario, seen), scenario))
    meanings = {one.indicators[number].description for one in catalogues if (number := one.find(name)) is not None}
    if len(meanings) > 1:
        raise Conflict(
            f"“{name}” was reworded while the page was open. Read it again, and choose if your finding holds."
        )
