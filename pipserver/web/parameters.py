"""The parameters behind the adjustment: pinning them, and adopting the latest fit."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from pipserver.challenge.previews import with_latest_fit, with_pins
from pipserver.db.tables.ledger import entries
from pipserver.fitting.adopting import adopt_latest
from pipserver.fitting.latest import is_in_force
from pipserver.fitting.pins import pin
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_entries
from pipserver.results.result import basis, sigma_h2
from pipserver.scenarios.pins import parse_pins
from pipserver.web import actor, allow, attempt, db
from pipserver.web.setup import done, opened

blueprint = Blueprint("parameters", __name__)

_FITTING = [Event.ADOPTED.value, Event.PINNED.value, Event.IMPORTED.value]


@blueprint.route("/scenarios/<int:scenario_id>/parameters", methods=["GET", "POST"])
@allow.scenario_supervisor
def index(scenario_id: int) -> ResponseReturnValue:
    scenario, form, preview = opened(scenario_id), request.form, None
    setup, adopting = scenario.setup, form.get("_form") == "adopt"
    if request.method == "POST":
        with attempt():
            pins = setup.pins if adopting else parse_pins(form)
            if "preview" in form:
                with db.read() as conn:
                    preview = with_latest_fit(conn, scenario) if adopting else with_pins(conn, scenario, pins)
            elif adopting:
                return done(scenario, adopt_latest(db, actor, scenario_id), "Adopted the latest fit.", ".index")
            else:
                with db.write() as tx:
                    after = pin(tx, actor, scenario_id, pins, form.get("reason", ""))
                return done(scenario, after, "Saved the pins.", ".index")
    with db.read() as conn:
        fitted = read_entries(conn, scenario, entries.c.event.in_(_FITTING), newest=1) if setup.fit else []
        error, is_latest = basis(conn, scenario), is_in_force(conn, setup)
    return render_template(
        "setup/parameters.html",
        scenario=scenario,
        preview=preview,
        adopting=adopting,
        error=error,
        sigma_h2=sigma_h2(setup),
        fitted=next(iter(fitted), None),
        is_latest=is_latest,
    )
