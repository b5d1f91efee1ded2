"""Signing off, resolving, reopening and archiving. A signed or resolved scenario never moves."""

from typing import Literal

import msgspec
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Conflict, Invalid
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.ledger.submissions import takes_submissions, unsettled
from pipserver.notation.display import count
from pipserver.notation.names import clean_reason, clean_text
from pipserver.notifications.notices import Notice, Topic, notify

Unscored = Literal["none of these", "never known"]
Outcome = int | Unscored  # the true hypothesis's number, or else an end that cannot be scored

UNSCORED: dict[Unscored, str] = {
    "none of these": "none of the hypotheses was true",
    "never known": "the truth will never be known",
}


class Sharing(msgspec.Struct):
    """Stored with a sign-off."""

    shared: bool = False  # the analysts may look at its statement and figures, and so know what to dissent from


def sign_off(
    tx: Connection, actor: Actor, scenario_id: int, statement: str = "", seen: int | None = None, shared: bool = False
) -> Scenario:
    """`seen` is the last entry that the signer has read, so that nobody signs figures that moved meanwhile."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if scenario.setup.signed:
        raise Conflict("This scenario is already signed off.")
    if seen is not None and seen != scenario.head:
        raise Conflict("The scenario has changed since you looked. Check the figures again, then sign.")
    act = Act(actor, Event.SIGNED, "Signed off the result.", clean_text(statement, "statement"))
    if shared:
        act = act._replace(summary="Signed off the result, and shared it with the analysts.", details=Sharing(True))
    return _close(tx, scenario, act, scenario.setup.but(signed=scenario.head + 1))


def outcome_of(setup: Setup) -> Outcome | None:
    return setup.unscored or setup.truth


def describe_outcome(setup: Setup) -> str:
    """A clause, such as: “war” turned out to be true."""
    if setup.truth is not None:
        return f"“{setup.hypotheses[setup.truth].name}” turned out to be true"
    return UNSCORED[setup.unscored] if setup.unscored else "the outcome is not yet known"


def resolve(tx: Connection, actor: Actor, scenario_id: int, outcome: Outcome, reason: str = "") -> Scenario:
    """Records the outcome, or changes it. The posterior is frozen, so that its score owes nothing to the answer."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    old = scenario.setup
    if outcome == outcome_of(old):
        return scenario
    if outcome in UNSCORED:
        new = old.but(truth=None, unscored=outcome)
    elif outcome in old.active:
        new = old.but(truth=outcome, unscored=None)
    else:
        raise Invalid({"hypothesis": "Choose one of the hypotheses that the posterior covers, or “none of these”."})
    summary = f"Recorded that {describe_outcome(new)}."
    if outcome_of(old) is not None:
        summary += f" The record had been that {describe_outcome(old)}."
    return _close(tx, scenario, Act(actor, Event.RESOLVED, summary, clean_text(reason, "reason")), new)


def retract_outcome(tx: Connection, actor: Actor, scenario_id: int, reason: str) -> Scenario:
    """Takes the outcome back. A sign-off stays in force, and without one the scenario is open again."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup = scenario.setup
    if outcome_of(setup) is None:
        return scenario
    event = Event.RESOLVED if setup.signed else Event.REOPENED
    act = Act(actor, event, f"Took back the record that {describe_outcome(setup)}.", clean_reason(reason))
    return record(tx, scenario, act, setup.but(truth=None, unscored=None))


def reopen(tx: Connection, actor: Actor, scenario_id: int, reason: str) -> Scenario:
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if scenario.setup.status == "open":
        return scenario
    act = Act(actor, Event.REOPENED, "Reopened the scenario.", clean_reason(reason))
    return record(tx, scenario, act, scenario.setup.but(signed=None, truth=None, unscored=None))


def archive(tx: Connection, actor: Actor, scenario_id: int, *, archived: bool = True) -> Scenario:
    """It leaves the home page and the analysts' queues. Its estimates still measure error."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if archived == scenario.setup.archived:
        return scenario
    summary = "Moved the scenario to the archive." if archived else "Took the scenario out of the archive."
    return _close(tx, scenario, Act(actor, Event.ARCHIVED, summary), scenario.setup.but(archived=archived))


def _close(tx: Connection, scenario: Scenario, act: Act, setup: Setup) -> Scenario:
    """Submissions that were waiting now wait for nobody, so the trail says so, and their authors are told."""
    if takes_submissions(scenario) and (left := unsettled(tx, scenario)):
        act = act._replace(summary=f"{act.summary} {count(len(left), 'submission')} had not been reviewed.")
        text = f"“{scenario.name}” was closed before all that you submitted was reviewed."
        notice = Notice(Topic.SUBMISSION, scenario.id, text, f"/scenarios/{scenario.id}/submissions")
        notify(tx, notice, {one.author for one in left}, but=act.actor.name)
    return record(tx, scenario, act, setup)
