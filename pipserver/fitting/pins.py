"""Parameters that a supervisor fixes in the place of fitted ones."""

from collections.abc import Mapping
from dataclasses import fields

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid
from pipserver.fitting.adopting import under
from pipserver.fitting.proposals import read_relatives
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Prepared, prepare
from pipserver.ledger.scenario import load_as_supervisor
from pipserver.notation.names import clean_reason
from pipserver.notation.ratios import parse_number
from pipserver.scenarios.changing import at_once
from pipserver.scenarios.faults import Faults


def parse_pins(typed: Mapping[str, str | None]) -> Pins:
    """A blank one is left to the fit."""
    faults, values = Faults(), {}
    for field in fields(Pins):
        if text := (typed.get(field.name) or "").strip():
            with faults.of(field.name):
                values[field.name] = parse_number(text)
    faults.refuse()
    return Pins(**values)


def check_pins(pins: Pins, hypotheses: int) -> None:
    faults = {}
    if pins.sigma_h2 is not None and not 1e-12 <= pins.sigma_h2 <= 1e4:
        faults["sigma_h2"] = "Give a variance above 0: from 1e-12 to 10,000."
    if pins.sigma_l2 is not None and not 0 <= pins.sigma_l2 <= 1e4:
        faults["sigma_l2"] = "Give a variance from 0 to 10,000."
    if pins.mu is not None and not -69 <= pins.mu <= 69:
        faults["mu"] = "Give a log ratio from −69 to 69."
    if pins.mu is not None and hypotheses != 2:
        faults["mu"] = "μ can be pinned only when there are two hypotheses."
    if pins.overlap is not None and not 0 < pins.overlap <= 1:
        faults["overlap"] = "Give the share of the evidence that counts: above 0 and up to 1, or such as 60%."
    if faults:
        raise Invalid(faults)


def describe_pins(pins: Pins) -> str:
    values = {"σ_L²": pins.sigma_l2, "σ_h²": pins.sigma_h2, "μ": pins.mu, "τ": pins.overlap}
    return ", ".join(f"{symbol} = {value:g}" for symbol, value in values.items() if value is not None)


def prepare_pins(conn: Connection, actor: Actor, scenario_id: int, pins: Pins, reason: str) -> Prepared:
    """The scenario's free parameters depend on the pinned ones, so they are fitted again in the same entry."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    check_pins(pins, len(scenario.setup.active))
    if pins == scenario.setup.pins:
        return Prepared.nothing(scenario)
    summary = f"Pinned {describe_pins(pins)}." if pins != Pins() else "Unpinned every parameter."
    act = Act(actor, Event.PINNED, summary, clean_reason(reason))
    return prepare(conn, scenario, under(read_relatives(conn, scenario).refit(scenario.setup.but(pins=pins)), act))


pin = at_once(prepare_pins)
