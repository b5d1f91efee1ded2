"""Decisions: their thresholds, their verdicts, and how much error each would survive."""

from hashlib import sha256

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pipserver.ledger.scenario import load_as_supervisor
from pipserver.ledger.setup import Decision
from pipserver.results.result import basis, sigma_h2
from pipserver.results.tolerance import Tolerance, tolerances
from pipserver.results.tolerance_chart import tolerance_chart
from pipserver.scenarios.decisions import parse_threshold, set_decisions
from pipserver.web import actor, allow, attempt, db, whole_number
from pipserver.web.numbers import parsed
from pipserver.web.viewing import svg_response, viewed

blueprint = Blueprint("decisions", __name__)


def _chosen(found: list[Tolerance]) -> Tolerance:
    return found[min(whole_number("decision"), len(found)) - 1]


@blueprint.route("/scenarios/<int:scenario_id>/decisions", methods=["GET", "POST"])
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt():
            with db.write() as tx:
                decisions = load_as_supervisor(tx, actor, scenario_id, lock=True).setup.decisions
                if "drop" in request.form:
                    kept = [decision for decision in decisions if _key(decision) != request.form["drop"]]
                    set_decisions(tx, actor, scenario_id, kept)
                else:
                    hypothesis, action = whole_number("hypothesis", -1, least=0), request.form.get("action", "")
                    added = Decision(hypothesis, parsed("odds", parse_threshold), action)
                    set_decisions(tx, actor, scenario_id, [*decisions, added])
            flash("The decision is dropped." if "drop" in request.form else "The decision is set.")
            return redirect(url_for(".index", scenario_id=scenario_id))
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        found, error = tolerances(conn, scenario), basis(conn, scenario)
    return render_template(
        "decisions/index.html",
        scenario=scenario,
        tolerances=found,
        chosen=_chosen(found),
        error=error,
        sigma_h2=sigma_h2(scenario.setup),
        key=_key,
        hypotheses=zip(scenario.setup.active, scenario.setup.names, strict=True),
    )


def _key(decision: Decision) -> str:
    """Names a decision by what it says, so that a stale page cannot drop a different one."""
    return sha256(repr(decision).encode()).hexdigest()[:16]


@blueprint.get("/scenarios/<int:scenario_id>/decisions/tolerance.svg")
@allow.scenario_supervisor
def chart(scenario_id: int) -> Response:
    with db.read() as conn:
        found = tolerances(conn, viewed(conn, scenario_id))
    return svg_response(tolerance_chart(_chosen(found)))
