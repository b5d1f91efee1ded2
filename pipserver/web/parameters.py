"""The parameters behind the adjustment: pinning them, and adopting the latest fit."""

from dataclasses import asdict

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from pipserver.db.tables.ledger import entries
from pipserver.errors import Refusal
from pipserver.fitting.adopting import prepare_refit
from pipserver.fitting.pins import parse_pins, prepare_pins
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_entries
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.results.result import sigma_h2
from pipserver.scenarios.defining import set_stands_alone
from pipserver.web import actor, allow, db
from pipserver.web.editing import catch_up, done, effect_of, may_refit, store, supervised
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
    return render_template(
        "setup/parameters.html",
        scenario=scenario,
        pins=_pins_as_typed(scenario),
        preview=preview,
        sigma_h2=sigma_h2(setup),
        fitted=next(iter(fitted), None),
    )


@blueprint.post("")
@allow.scenario_supervisor
@may_refit
def save(scenario_id: int) -> ResponseReturnValue:
    save_form = {"adopt": _adopt, "alone": _stand_alone}.get(request.form.get("_form", ""), _pin)
    try:
        return save_form(scenario_id)
    except Refusal as refusal:
        return show_again(refusal, index, scenario_id)


def _adopt(scenario_id: int) -> ResponseReturnValue:
    def plan(conn: Connection, _: str) -> Prepared:
        return prepare_refit(conn, actor, scenario_id)

    return index(scenario_id, effect_of(plan)) if previewing() else store(plan, ".index")


def _stand_alone(scenario_id: int) -> ResponseReturnValue:
    before, form = supervised(scenario_id), StandingAloneForm.read()
    with db.write() as tx:
        after = set_stands_alone(tx, actor, scenario_id, form.stands_alone, form.reason)
    message = "It stands alone." if form.stands_alone else "It learns from related scenarios again."
    return done(before, after, f"{message} The adjusted figures follow with the next refit, in a moment.", ".index")


def _pin(scenario_id: int) -> ResponseReturnValue:
    def plan(conn: Connection, reason: str) -> Prepared:
        catch_up(conn, scenario_id, _pins_as_typed)
        return prepare_pins(conn, actor, scenario_id, parse_pins(request.form), reason)

    return index(scenario_id, effect_of(plan)) if previewing() else store(plan, ".index")


def _pins_as_typed(scenario: Scenario) -> dict[str, str]:
    return {name: "" if value is None else str(value) for name, value in asdict(scenario.setup.pins).items()}
