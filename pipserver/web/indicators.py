"""Setting up a scenario's indicators: one by a form, or many from a table."""

import numpy as np
from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.errors import Invalid, Refusal
from pipserver.imports.indicator_files import read_indicator_file
from pipserver.imports.submission import Upload
from pipserver.indicators import changing
from pipserver.indicators.stating import as_stated, lacking
from pipserver.inference.panel import Floats
from pipserver.ledger.indicators import Indicator, Result, catalogue_of
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.notation.display import times
from pipserver.web import actor, allow, db
from pipserver.web.editing import Plan, catch_up, effect_of, may_refit, store, supervised
from pipserver.web.forms import previewing, show_again
from pipserver.web.indicator_form import read_form, rows_to_draw, typed_form, wants_more_rows
from pipserver.web.paging import Page

blueprint = Blueprint("indicators", __name__, url_prefix="/scenarios/<int:scenario_id>/indicators")
for _function in (as_stated, lacking, rows_to_draw):
    blueprint.add_app_template_global(_function)


@blueprint.app_template_filter("chance")
def _chance(chance: float) -> str:
    """Only certainty reads as 0% or 100%."""
    if 0 < chance < 0.0001 or 0.9999 < chance < 1:
        return "under 0.01%" if chance < 0.5 else "over 99.99%"
    return f"{100 * chance:.{2 if chance < 0.01 or chance > 0.99 else 1}f}".rstrip("0").removesuffix(".") + "%"


@blueprint.app_template_global()
def what_it_tells(setup: Setup, result: Result) -> str:
    return greatest_ratio(setup, np.log([result.chances[number] for number in setup.active]))


@blueprint.app_template_global()
def greatest_ratio(setup: Setup, log_likelihoods: Floats) -> str:
    """Among the hypotheses that count, read back in words."""
    least, most, size = log_likelihoods.argmin(), log_likelihoods.argmax(), times(float(np.ptp(log_likelihoods)))
    if size == "1":
        return "tells nothing"
    against = f" over “{setup.names[least]}”" if len(setup.active) > 2 else ""
    return f"favours “{setup.names[most]}”{against} by {size} to 1"


@blueprint.app_template_filter("bits")
def _bits(bits: float) -> str:
    return f"{bits:.3f}" if bits >= 0.0005 else "under 0.001" if bits > 1e-9 else "0"


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        indicators = catalogue_of(conn, scenario.setup).indicators
    return render_template("indicators/index.html", scenario=scenario, indicators=indicators, page=Page.requested())


@blueprint.get("/edit")
@allow.scenario_supervisor
def edit(scenario_id: int, preview: Scenario | None = None) -> str:
    """`?indicator=` names the one to change. Without it the form adds one."""
    with db.read() as conn:
        scenario, name = load_as_supervisor(conn, actor, scenario_id), request.args.get("indicator", "")
        catalogue = catalogue_of(conn, scenario.setup)
    indicator = changing.existing(catalogue, name) if name else None
    return render_template(
        "indicators/edit.html",
        scenario=scenario,
        indicator=indicator,
        filled=typed_form(scenario.setup, indicator),
        has_finding=catalogue.find(name) in scenario.setup.findings,
        preview=preview,
    )


@blueprint.post("/edit")
@allow.scenario_supervisor
@may_refit
def save(scenario_id: int) -> ResponseReturnValue:
    name = request.args.get("indicator", "")

    def plan(conn: Connection, reason: str) -> Prepared:
        def filled_in(scenario: Scenario) -> dict[str, str]:
            catalogue = catalogue_of(conn, scenario.setup)
            number = catalogue.find(name)
            return {} if number is None else typed_form(scenario.setup, catalogue.indicators[number])

        with read_form(catch_up(conn, scenario_id, filled_in).setup) as stated:
            return changing.prepare_indicator(conn, actor, scenario_id, stated, reason, replacing=name)

    try:
        if previewing():
            return edit(scenario_id, None if wants_more_rows() else effect_of(plan))
        return store(plan, ".index")
    except Refusal as refusal:
        return show_again(refusal, edit, scenario_id)


@blueprint.get("/remove")
@allow.scenario_supervisor
@may_refit
def remove(scenario_id: int) -> str:
    scenario, preview = supervised(scenario_id), effect_of(_removal(scenario_id))
    has_finding = len(preview.setup.findings) < len(scenario.setup.findings)
    return render_template("indicators/remove.html", scenario=scenario, preview=preview, has_finding=has_finding)


@blueprint.post("/remove")
@allow.scenario_supervisor
def save_removal(scenario_id: int) -> ResponseReturnValue:
    try:
        return store(_removal(scenario_id), ".index")
    except Refusal as refusal:
        return show_again(refusal, remove, scenario_id)


def _removal(scenario_id: int) -> Plan:
    name = request.args.get("indicator", "")
    return lambda conn, reason: changing.prepare_removal(conn, actor, scenario_id, name, reason)


@blueprint.get("/table")
@allow.scenario_supervisor
def table(scenario_id: int, **read: object) -> str:
    return render_template("indicators/table.html", scenario=supervised(scenario_id), **read)


@blueprint.post("/table")
@allow.scenario_supervisor
@may_refit
def save_table(scenario_id: int) -> ResponseReturnValue:
    """A table that was pasted. It is read back before it is stored."""
    try:
        pasted = Upload("table.csv", request.form.get("table", "").encode())
        indicators, notices = read_indicator_file(pasted, supervised(scenario_id).setup)

        def plan(conn: Connection, reason: str) -> Prepared:
            return changing.prepare_catalogue(conn, actor, scenario_id, indicators, reason)

        if previewing():
            replaced = _replaced(scenario_id, indicators)
            return table(
                scenario_id, indicators=indicators, notices=notices, replaced=replaced, preview=effect_of(plan)
            )
        for notice in notices:
            flash(notice, "info")
        return store(plan, ".index")
    except Refusal as refusal:
        return show_again(_at_the_box(refusal), table, scenario_id)


def _replaced(scenario_id: int, indicators: list[Indicator]) -> list[str]:
    with db.read() as conn:
        catalogue = catalogue_of(conn, load_as_supervisor(conn, actor, scenario_id).setup)
    return [one.name for one in indicators if catalogue.find(one.name) is not None]


def _at_the_box(refusal: Refusal) -> Refusal:
    """Faults in cells have no fields of their own, so each says where it is."""
    if not isinstance(refusal, Invalid) or refusal.fields.keys() & {"reason", "table"}:
        return refusal
    faults = (f"{where[:1].upper()}{where[1:]}: {fault}" for where, fault in refusal.fields.items())
    return Invalid({"table": "\n".join(faults)})
