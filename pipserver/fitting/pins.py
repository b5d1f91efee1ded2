"""Parameters that a supervisor fixes in the place of fitted ones."""

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Invalid
from pipserver.fitting.latest import latest
from pipserver.fitting.proposals import Proposal, propose
from pipserver.inference.panel import Pins
from pipserver.ledger.events import Event
from pipserver.ledger.fits import Fit, keep, team_of
from pipserver.ledger.posting import Act, NewTerms, post, store
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.terms import read_evidence
from pipserver.notation.names import clean_reason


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
    if faults:
        raise Invalid(faults)


def describe_pins(pins: Pins) -> str:
    values = {"σ_L²": pins.sigma_l2, "σ_h²": pins.sigma_h2, "μ": pins.mu}
    return ", ".join(f"{symbol} = {value:g}" for symbol, value in values.items() if value is not None)


def under_pins(conn: Connection, scenario: Scenario, pins: Pins) -> Proposal:
    """The scenario's free parameters depend on the pinned ones. The team's are held, to show the pins' effect alone."""
    check_pins(pins, len(scenario.setup.active))
    fit = Fit.of(team_of(conn, scenario.setup)) if scenario.setup.fit else latest(conn)
    return propose(read_evidence(conn, scenario._replace(setup=scenario.setup.but(pins=pins))), fit)[0]


def pin(tx: Connection, actor: Actor, scenario_id: int, pins: Pins, reason: str) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    check_pins(pins, len(scenario.setup.active))
    if pins == scenario.setup.pins:
        return scenario
    summary = f"Pinned {describe_pins(pins)}." if pins != Pins() else "Unpinned every parameter."
    act = Act(actor, Event.PINNED, summary, clean_reason(reason))
    proposal = under_pins(tx, scenario, pins)
    keep(tx, proposal.fit)
    return store(tx, post(scenario, act, proposal.setup, NewTerms(proposal.terms)))
