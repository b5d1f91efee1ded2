"""Each analyst's error, for supervisors."""

from flask import Blueprint, Response, render_template, request
from sqlalchemy import Connection

from pipserver.accounts.people import find_person
from pipserver.errors import NotFound
from pipserver.fitting.latest import is_stale, latest
from pipserver.inference.model.repeats import analyst_error, team_repeat_variance
from pipserver.ledger.scenario import supervised_by
from pipserver.notation.names import clean_name
from pipserver.results.analyst_charts import repeats_chart
from pipserver.results.analysts import errors_in_use, measured, repeat_pairs, temperament, typical_miss
from pipserver.results.grounds import grounds, rests_on
from pipserver.scenarios.exclusions import analysts_of
from pipserver.web import actor, allow, db, settings
from pipserver.web.paging import Page
from pipserver.web.viewing import svg_response, viewed

blueprint = Blueprint("analysts", __name__)
blueprint.add_app_template_filter(temperament)
blueprint.add_app_template_filter(typical_miss)
blueprint.add_app_template_filter(rests_on)


@blueprint.get("/analysts")
@allow.supervisor
def index() -> str:
    page = Page.requested()
    with db.read() as conn:
        team, stale = latest(conn).team, is_stale(conn, settings.assumed_sigma_l2)
    names = measured(team)
    return render_template(
        "analysts/index.html",
        analysts=[(name, analyst_error(team, name)) for name in page.of(names)],
        pooled=team_repeat_variance(team),
        team=team,
        stale=stale,
        total=len(names),
        page=page,
    )


@blueprint.get("/scenarios/<int:scenario_id>/error")
@allow.scenario_supervisor
def in_scenario(scenario_id: int) -> str:
    page = Page.requested()
    with db.read() as conn:
        scenario = viewed(conn, scenario_id)
        rests = grounds(conn, scenario)
        names = [] if rests.basis == "pinned" else analysts_of(conn, scenario)
        analysts = errors_in_use(conn, scenario, page.of(names))
    return render_template(
        "analysts/in_scenario.html", scenario=scenario, grounds=rests, analysts=analysts, total=len(names), page=page
    )


@blueprint.get("/analyst")
@allow.supervisor
def show() -> str:
    with db.read() as conn:
        name, team = _asked_for(conn), latest(conn).team
        pairs = repeat_pairs(conn, name, supervised_by(actor))
    error, pooled = analyst_error(team, name), team_repeat_variance(team)
    return render_template(
        "analysts/show.html", name=name, error=error, pooled=pooled, pairs=pairs, chart=pairs and repeats_chart(pairs)
    )


@blueprint.get("/analyst/repeats.svg")
@allow.supervisor
def chart() -> Response:
    with db.read() as conn:
        pairs = repeat_pairs(conn, _asked_for(conn), supervised_by(actor))
    return svg_response(repeats_chart(pairs))


def _asked_for(conn: Connection) -> str:
    """The name is in the query, because a path cannot hold every name."""
    if person := find_person(conn, clean_name(request.args.get("name") or actor.name)):
        return person.name
    raise NotFound("There is no such analyst.")
