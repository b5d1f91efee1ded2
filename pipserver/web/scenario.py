"""A scenario's overview: both posteriors, their chart, and the table of data."""

from flask import Blueprint, Response, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.briefings.enough import enough_evidence
from pipserver.ledger.rows import find_datum
from pipserver.notation.names import clean_name
from pipserver.results.grounds import grounds
from pipserver.results.posterior_chart import posterior_chart
from pipserver.results.result import calls, leading, odds_from_mu, standing
from pipserver.results.running import course, stretch
from pipserver.results.suspects import count_suspect
from pipserver.scenarios.closing import describe_outcome
from pipserver.web import allow, db
from pipserver.web.paging import Page
from pipserver.web.viewing import chosen_pair, link, svg_response, viewed

blueprint = Blueprint("scenario", __name__)


@blueprint.get("/scenarios/<int:scenario_id>")
@allow.scenario_supervisor
def overview(scenario_id: int) -> ResponseReturnValue:
    page, sought = Page.requested(), request.args.get("find", "").strip()
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        if sought:
            if datum := find_datum(conn, scenario, clean_name(sought)):
                return redirect(link("datum.show", datum=datum.datum))
            flash(f"No datum is called “{sought}”.", "warning")
        shown = stretch(conn, scenario, page.start, page.stop)
        points = course(conn, scenario) if scenario.totals.counted else None
        rests_on, from_mu = grounds(conn, scenario), odds_from_mu(conn, scenario)
        enough, suspect = enough_evidence(conn, scenario), count_suspect(conn, scenario)
    odds = standing(scenario)
    first, second = chosen_pair(odds)
    return render_template(
        "scenario/overview.html",
        scenario=scenario,
        odds=odds,
        ranked=[odds[place] for place in leading(odds)],
        calls=calls(scenario, odds),
        grounds=rests_on,
        from_mu=from_mu,
        enough=enough,
        suspect=suspect,
        first=odds[first],
        second=odds[second],
        lines=shown.lines(first, second),
        chart=posterior_chart(scenario.setup, first, points) if points else None,
        outcome=describe_outcome(scenario.setup),
        page=page,
        sought=sought,
    )


@blueprint.get("/scenarios/<int:scenario_id>/posterior.svg")
@allow.scenario_supervisor
def chart(scenario_id: int) -> Response:
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        points = course(conn, scenario)
    return svg_response(posterior_chart(scenario.setup, chosen_pair(standing(scenario))[0], points))
