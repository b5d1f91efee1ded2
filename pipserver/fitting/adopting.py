"""When a scenario takes up a fit. Adoption is an entry of its own, apart from movement by evidence.

An adoption stores the terms of every rated datum again, so in a large scenario it has to be worth its room.
"""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import entries
from pipserver.fitting.proposals import Proposal, read_relatives
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.model.parameters import Team
from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
from pipserver.ledger.events import Cause, Event
from pipserver.ledger.fits import team_of
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.totals import Totals

EARNED = 3_000  # bytes of terms that each entry since the last fit pays for
SMALL = 32_000  # bytes of terms that a scenario may store whenever nobody is typing
TYPING = 10  # seconds after an entry

_FITTED = (Event.ADOPTED, Event.PINNED)
_JUDGMENTS = (*(event for event in Event if event.cause is Cause.REVIEW), Event.STANDS_ALONE, Event.REOPENED)
_MOVES = "It moves the odds noticeably."


class Decided(NamedTuple):
    """Whether to adopt a fit."""

    reason: str | None = None  # why it is adopted now
    soon: bool = False  # it will be, once people stop typing


def why_adopt(
    conn: Connection, scenario: Scenario, proposal: Proposal, *, freely: bool = False, in_force: Team | None = None
) -> Decided:
    """Decides whether a scenario takes up a fit. `freely` adopts whatever is noticeable, whatever room it takes.

    `in_force` is the team of its present fit, if that is not stored here yet.
    """
    setup = scenario.setup
    if setup.status != "open":
        return Decided()
    if not setup.follows(METHOD):
        return Decided("The method of fitting has changed.")
    if not scenario.totals.counted:
        return Decided()
    if setup.fit is None:
        return Decided("It is this scenario's first fit.")
    if proposal.setup.fit == setup.fit:
        return Decided()
    refitted = scenario._replace(setup=proposal.setup, totals=Totals.of(proposal.terms, setup))
    odds, new_odds = log_odds(np.array([scenario.posterior().adjusted, refitted.posterior().adjusted]))
    for decision in setup.live_decisions:
        place = setup.active.index(decision.hypothesis)
        if meets(odds[place], decision.odds) != meets(new_odds[place], decision.odds):
            return Decided(f"It changes the decision “{decision.action}”.")
    if _moves(odds, new_odds, 0.25, 0.1):
        return Decided(_MOVES)
    if proposal.setup.overlap.cases < setup.overlap.cases:
        return Decided("A resolved case that it had learned from no longer counts.")
    if abs(proposal.setup.overlap.tau - setup.overlap.tau) > 0.01:
        return Decided("It changes the overlap noticeably.")
    # Pages say whether any error has been measured.
    if proposal.fit.team.measured != (in_force or team_of(conn, setup)).measured:
        return Decided("It changes what the error rests on.")

    ends, new_ends = np.array(scenario.interval()), np.array(refitted.interval())
    moves, foreseen = _moves(odds, new_odds, 0.01, 0.01), _moves(odds, new_odds, 0.03, 0)
    noticeable = moves or _moves(ends, new_ends, 0.1, 0.05)
    reason = _MOVES if moves or foreseen else "It moves the range noticeably."
    if noticeable and freely:
        return Decided(reason)
    if freely or not (noticeable or foreseen):
        return Decided()
    fitted = max(1, _last(conn, scenario, _FITTED))  # an import that creates a scenario fits it in its first entry
    # A supervisor was shown what their change would give after its refit, and that must come true.
    if foreseen and _last(conn, scenario, _JUDGMENTS) >= fitted:
        return Decided("It follows a supervisor's change.")
    cost = scenario.totals.counted * proposal.terms.itemsize
    # What-if foretells the effect of another ratio too, so where it is cheap, the fit follows new ratios as closely.
    if not (noticeable or (scenario.head > fitted and cost <= SMALL)):
        return Decided()
    if cost <= EARNED * max(1, scenario.head - fitted):
        return Decided(reason)
    if cost <= SMALL:
        return Decided(soon=True) if scenario.changed > now(seconds=-TYPING) else Decided(reason)
    return Decided()


def _moves(old: Floats, new: Floats, at_least: float, share: float) -> bool:
    """Whether any of these log odds changes by more than both that amount and that share of itself."""
    return bool((abs(new - old) > np.maximum(at_least, share * abs(old))).any())


def _last(conn: Connection, scenario: Scenario, events: tuple[Event, ...]) -> int:
    """The number of the latest entry of any of these kinds, or 0. Each kind is one step into an index."""
    own = select(func.max(entries.c.seq)).where(entries.c.scenario_id == scenario.id, entries.c.seq <= scenario.head)
    latest = select(*(own.where(entries.c.event == event.value).scalar_subquery() for event in events))
    return max(seq or 0 for seq in conn.execute(latest).one())


def under(proposal: Proposal, act: Act) -> Change:
    """The change that puts a proposal in force."""
    return Change(act, proposal.setup, touches="all", terms=proposal.terms, fit=proposal.fit)


def adoption(actor: Actor, proposal: Proposal, reason: str) -> Change:
    summary = "Adopted a new fit of the analysts' error and the strength of the evidence."
    return under(proposal, Act(actor, Event.ADOPTED, summary, reason))


def prepare_refit(conn: Connection, actor: Actor, scenario_id: int) -> Prepared:
    """A fit of everything as it stands, adopted on request however little it moves."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    scenario.must_be_open()
    proposal = read_relatives(conn, scenario).refit()
    if proposal.setup == scenario.setup:
        return Prepared.nothing(scenario)
    return prepare(conn, scenario, adoption(actor, proposal, "On request."))
