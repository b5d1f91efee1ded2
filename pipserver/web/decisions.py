"""Decisions: their thresholds, their verdicts, and how much error each would survive."""

from hashlib import sha256

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.errors import Refusal
from pipserver.http.heavy_views import heavy, many_grouped
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.setup import Decision
from pipserver.results.result import sigma_h2
from pipserver.results.tolerance import Tolerance, tolerances
from pipserver.results.tolerance_chart import tolerance_chart
from pipserver.scenarios.decisions import describe_threshold, parse_typed_threshold, set_decisions
from pipserver.web import actor, allow, db, whole_number
from pipserver.web.forms import Form, Parsed, Text, WholeNumber, show_again
from pipserver.web.viewing import svg_response, viewed

blueprint = Blueprint("decisions", __name__)


class DecisionForm(Form):
    hypothesis = WholeNumber("Choose one of this scenario's hypotheses.")
    odds = Parsed(parse_typed_threshold)
    action = Text()


def _chosen(found: list[Tolerance]) -> Tolerance:
    return found[min(whole_number("decision"), len(found)) - 1]


@blueprint.get("/scenarios/<int:scenario_id>/decisions")
@allow.reader
@heavy("Working out how much error the decisions would survive", when=many_grouped)
def index(scenario_id: int) -> ResponseReturnValue:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        found = tolerances(conn, scenario)
    return render_template(
        "decisions/index.html",
        scenario=scenario,
        tolerances=found,
        chosen=_chosen(found),
        chart=tolerance_chart(_chosen(found)),
        sigma_h2=sigma_h2(scenario.setup),
        key=_key,
        hypotheses=zip(scenario.setup.active, scenario.setup.names, strict=True),
    )


@blueprint.post("/scenarios/<int:scenario_id>/decisions")
@allow.scenario_supervisor
def save(scenario_id: int) -> ResponseReturnValue:
    """Drops one decision, or adds one."""
    try:
        with db.write() as tx:
            decisions = load_as_supervisor(tx, actor, scenario_id, lock=True).setup.decisions
            if dropped := request.form.get("drop"):
                decisions = [decision for decision in decisions if _key(decision) != dropped]
                message = "The decision is dropped."
            else:
                form = DecisionForm.read()
                decisions = [*decisions, Decision(form.hypothesis, form.odds, form.action)]
                message = f"The decision is set, at {describe_threshold(form.odds)}."
            set_decisions(tx, actor, scenario_id, decisions)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)
    flash(message)
    return redirect(url_for(".index", scenario_id=scenario_id))


def _key(decision: Decision) -> str:
    """Names a decision by what it says, so that a stale page cannot drop a different one."""
    return sha256(repr(decision).encode()).hexdigest()[:16]


@blueprint.get("/scenarios/<int:scenario_id>/decisions/tolerance.svg")
@allow.reader
@heavy("Working out how much error the decisions would survive", when=many_grouped)
def chart(scenario_id: int) -> Response:
    with db.read() as conn:
        found = tolerances(conn, viewed(conn, scenario_id))
    return svg_response(tolerance_chart(_chosen(found)))
