"""Two points in a trail, side by side."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.ledger.scenario import load_as_supervisor
from pipserver.trail.comparing import compare_points, movers
from pipserver.trail.steps import CAUSES, shifts
from pipserver.web import actor, allow, attempt, db, whole_number

blueprint = Blueprint("comparison", __name__)


@blueprint.get("/scenarios/<int:scenario_id>/trail/compare")
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    shown = {}
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        with attempt():
            comparison = compare_points(conn, scenario, request.args.get("from", ""), request.args.get("to", ""))
            focus, rival = pair = comparison.pair(whole_number("for", -1, least=0))
            moved = shifts(scenario, [(step.before, step.after) for step in comparison.interventions])
            shown = {
                "comparison": comparison,
                "focus": focus,
                "rival": rival,
                "movers": movers(conn, comparison, pair),
                "rows": [
                    (step, each[focus.number]) for step, each in zip(comparison.interventions, moved, strict=True)
                ],
            }
    return render_template("trail/comparison.html", scenario=scenario, causes=CAUSES, **shown)
