"""Sources: how reliable each is, what its reports count for, and the scale of grades."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Refusal
from pipserver.http import heavy
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.ratios import parse_probability
from pipserver.scenarios import sources
from pipserver.web import actor, allow, db
from pipserver.web.editing import catch_up, effect_of, may_refit, store, supervised
from pipserver.web.forms import Form, Parsed, Text, previewing, show_again
from pipserver.web.paging import Page

blueprint = Blueprint("sources", __name__, url_prefix="/scenarios/<int:scenario_id>/sources")
blueprint.add_app_template_filter(sources.describe_reliability, "reliability")
blueprint.add_app_template_filter(sources.as_percentage, "percentage")


class RatingForm(Form):
    name = Text()
    reliability = Parsed(sources.parse_reliability)
    description = Text()


class ScaleForm(Form):
    A = Parsed(parse_probability)
    B = Parsed(parse_probability)
    C = Parsed(parse_probability)
    D = Parsed(parse_probability)
    E = Parsed(parse_probability)
    F = Parsed(parse_probability)


@blueprint.get("")
@allow.scenario_supervisor
@heavy("Counting each source's reports")
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        listed = sources.list_sources(conn, scenario)
    return render_template(
        "setup/sources.html", scenario=scenario, sources=listed, page=Page.requested(), meanings=sources.GRADE_MEANINGS
    )


@blueprint.get("/show")
@allow.scenario_supervisor
@heavy("Adding up the source's reports")
def show(scenario_id: int) -> str:
    """`?name=` names the source. Its figures compare the two hypotheses that its reports set furthest apart."""
    page = Page.requested()
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        worth = sources.worth_of(conn, scenario, request.args.get("name", ""))
        data = read_data(conn, scenario, page.of(worth.reports))
    least, *_, most = worth.if_true.sum(axis=0).argsort().tolist()
    return render_template(
        "setup/source.html", scenario=scenario, worth=worth, data=data, page=page, most=most, least=least
    )


@blueprint.get("/rating")
@allow.scenario_supervisor
def rate(scenario_id: int, preview: Scenario | None = None) -> str:
    """`?name=` names the source. Without it the form asks for one."""
    scenario = supervised(scenario_id)
    return render_template(
        "setup/rate_source.html",
        scenario=scenario,
        rating=_rating_as_typed(scenario, request.args.get("name", "")),
        preview=preview,
        meanings=sources.GRADE_MEANINGS,
    )


@blueprint.post("/rating")
@allow.scenario_supervisor
@may_refit
def save_rating(scenario_id: int) -> ResponseReturnValue:
    name = request.form.get("name", "")

    def plan(conn: Connection, reason: str) -> Prepared:
        catch_up(conn, scenario_id, lambda scenario: _rating_as_typed(scenario, name))
        form = RatingForm.read()
        return sources.prepare_source(conn, actor, scenario_id, form.name, form.reliability, reason, form.description)

    try:
        if previewing():
            return rate(scenario_id, effect_of(plan))
        return store(plan, ".show", name=name.strip())
    except Refusal as refusal:
        return show_again(refusal, rate, scenario_id)


def _rating_as_typed(scenario: Scenario, name: str) -> dict[str, str]:
    if scenario.setup.find_source(name) is None:
        return {"reliability": "", "description": ""}
    source = sources.source_named(scenario.setup, name)
    return {"reliability": source.grade or sources.as_percentage(source.reliability), "description": source.description}


@blueprint.get("/scale")
@allow.scenario_supervisor
def scale(scenario_id: int, preview: Scenario | None = None) -> str:
    return render_template(
        "setup/scale.html", scenario=supervised(scenario_id), preview=preview, meanings=sources.GRADE_MEANINGS
    )


@blueprint.post("/scale")
@allow.scenario_supervisor
@may_refit
def save_scale(scenario_id: int) -> ResponseReturnValue:
    def filled_in(scenario: Scenario) -> dict[str, str]:
        return {grade: sources.as_percentage(value) for grade, value in scenario.setup.grade_scale.items()}

    def plan(conn: Connection, reason: str) -> Prepared:
        shown = filled_in(catch_up(conn, scenario_id, filled_in))
        form = ScaleForm.read()
        grades = {grade: getattr(form, grade) for grade in shown if request.form[grade] != shown[grade]}
        return sources.prepare_scale(conn, actor, scenario_id, grades, reason)

    try:
        if previewing():
            return scale(scenario_id, effect_of(plan))
        return store(plan, ".index")
    except Refusal as refusal:
        return show_again(refusal, scale, scenario_id)
