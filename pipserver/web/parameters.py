"""The parameters behind the adjustment: pinning them, and adopting the latest fit."""

from dataclasses import asdict

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.challenge.previews import with_latest_fit, with_pins
from pipserver.db.tables.ledger import entries
from pipserver.errors import Refusal
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.pins import pin
from pipserver.http import heavy
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_entries
from pipserver.ledger.recording import record_aside
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.results.result import basis, sigma_h2
from pipserver.scenarios.defining import set_stands_alone
from pipserver.scenarios.pins import parse_pins
from pipserver.web import actor, allow, db
from pipserver.web.editing import catch_up, done, supervised
from pipserver.web.forms import ReasonForm, Ticked, previewing, show_again

blueprint = Blueprint("parameters", __name__, url_prefix="/scenarios/<int:scenario_id>/parameters")

_FITTING = [Event.ADOPTED.value, Event.PINNED.value, Event.IMPORTED.value]


class StandingAloneForm(ReasonForm):
    stands_alone = Ticked()  # the form says which way it goes, so that a stale one cannot turn it back


@blueprint.get("")
@allow.scenario_supervisor
def index(scenario_id: int, preview: Scenario | None = None) -> str:
    with db.read() as conn:
        scenario = load_as_supervisor(conn, actor, scenario_id)
        setup = scenario.setup
        fitted = read_entries(conn, scenario, entries.c.event.in_(_FITTING), newest=1) if setup.fit else []
        error = basis(conn, scenario)
    return render_template(
        "setup/parameters.html",
        scenario=scenario,
        pins=_pins_as_typed(scenario),
        preview=preview,
        error=error,
        sigma_h2=sigma_h2(setup),
        fitted=next(iter(fitted), None),
    )


@blueprint.post("")
@allow.scenario_supervisor
@heavy("Working out the figures again")
def save(scenario_id: int) -> ResponseReturnValue:
    save_form = {"adopt": _adopt, "alone": _stand_alone}.get(request.form.get("_form", ""), _pin)
    try:
        return save_form(scenario_id)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)


def _adopt(scenario_id: int) -> ResponseReturnValue:
    before = supervised(scenario_id)
    if previewing():
        with db.read() as conn:
            preview = with_latest_fit(conn, before)
        return index(scenario_id, preview)
    adopted = record_aside(db, lambda conn: prepare_refit(conn, actor, scenario_id))
    return done(before, adopted.after, "Fitted the scenario again.", ".index")


def _stand_alone(scenario_id: int) -> ResponseReturnValue:
    before, form = supervised(scenario_id), StandingAloneForm.read()
    with db.write() as tx:
        after = set_stands_alone(tx, actor, scenario_id, form.stands_alone, form.reason)
    message = "It stands alone." if form.stands_alone else "It learns from related scenarios again."
    return done(before, after, f"{message} The adjusted figures follow with the next refit, in a moment.", ".index")


def _pin(scenario_id: int) -> ResponseReturnValue:
    if previewing():
        with db.read() as conn:
            scenario = catch_up(conn, scenario_id, _pins_as_typed)
            preview = with_pins(conn, scenario, parse_pins(request.form))
        return index(scenario_id, preview)
    with db.write() as tx:
        before = catch_up(tx, scenario_id, _pins_as_typed)
        after = pin(tx, actor, scenario_id, parse_pins(request.form), ReasonForm.read().reason)
    return done(before, after, "Saved the pins.", ".index")


def _pins_as_typed(scenario: Scenario) -> dict[str, str]:
    return {name: "" if value is None else str(value) for name, value in asdict(scenario.setup.pins).items()}
