"""One datum, explained."""

from flask import Blueprint, render_template

from pipserver.results.explaining import account_for
from pipserver.results.result import standing
from pipserver.web import allow, db
from pipserver.web.viewing import chosen_pair, viewed

blueprint = Blueprint("datum", __name__)


@blueprint.get("/scenarios/<int:scenario_id>/data/<int:datum>")
@allow.scenario_supervisor
def show(scenario_id: int, datum: int) -> str:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        odds = standing(scenario)
        first, second = chosen_pair(odds)
        account = account_for(conn, scenario, datum, (first, second))
    return render_template(
        "scenario/datum.html",
        scenario=scenario,
        odds=odds,
        first=odds[first],
        second=odds[second],
        ratio=lambda vector: float(vector[first] - vector[second]),
        **account._asdict(),
    )
