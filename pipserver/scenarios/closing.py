"""Signing off, resolving, reopening and archiving. A signed or resolved scenario never moves."""

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Conflict, Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.names import clean_reason, clean_text


def sign_off(tx: Connection, actor: Actor, scenario_id: int, statement: str = "", seen: int | None = None) -> Scenario:
    """`seen` is the last entry that the signer has read, so that nobody signs figures that moved meanwhile."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if scenario.setup.signed:
        raise Conflict("This scenario is already signed off.")
    if seen is not None and seen != scenario.head:
        raise Conflict("The scenario has changed since you looked. Check the figures again, then sign.")
    act = Act(actor, Event.SIGNED, "Signed off the result.", clean_text(statement, "statement"))
    return record(tx, scenario, act, scenario.setup.but(signed=scenario.head + 1))


def resolve(tx: Connection, actor: Actor, scenario_id: int, truth: int, reason: str = "") -> Scenario:
    """The posterior is frozen as it stands, so that its score owes nothing to the answer."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup = scenario.setup
    if truth not in setup.active:
        raise Invalid({"hypothesis": "Choose one of the hypotheses that the posterior covers."})
    if truth == setup.truth:
        return scenario
    summary = f"Recorded that “{setup.hypotheses[truth].name}” turned out to be true."
    return record(
        tx, scenario, Act(actor, Event.RESOLVED, summary, clean_text(reason, "reason")), setup.but(truth=truth)
    )


def reopen(tx: Connection, actor: Actor, scenario_id: int, reason: str) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if scenario.setup.status == "open":
        return scenario
    act = Act(actor, Event.REOPENED, "Reopened the scenario.", clean_reason(reason))
    return record(tx, scenario, act, scenario.setup.but(signed=None, truth=None))


def archive(tx: Connection, actor: Actor, scenario_id: int, *, archived: bool = True) -> Scenario:
    """It leaves the home page and the analysts' queues. Its estimates still measure error."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if archived == scenario.setup.archived:
        return scenario
    summary = "Moved the scenario to the archive." if archived else "Took the scenario out of the archive."
    return record(tx, scenario, Act(actor, Event.ARCHIVED, summary), scenario.setup.but(archived=archived))
