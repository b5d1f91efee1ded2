"""When a scenario takes up a fit. Adoption is an entry of its own, apart from movement by evidence."""

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.db.database import Database
from pipserver.errors import Conflict
from pipserver.fitting.latest import latest
from pipserver.fitting.proposals import Proposal, propose
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.posterior import log_odds
from pipserver.ledger.events import Event
from pipserver.ledger.fits import keep
from pipserver.ledger.posting import Act, NewTerms, Posting, post, store
from pipserver.ledger.scenario import Scenario, load, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_evidence, recompute, touched_since, with_their_groups
from pipserver.ledger.totals import TermArray, Totals


def why_adopt(scenario: Scenario, proposal: Proposal) -> str | None:
    """Small movements are not worth an entry; None leaves the scenario as it is."""
    setup = scenario.setup
    if setup.status != "open" or not scenario.totals.counted:
        return None
    if setup.fit is None:
        return "It is this scenario's first fit."
    if setup.fit.method != METHOD:
        return "The method of fitting has changed."
    now, then = log_odds(setup.log_prior + np.array([scenario.totals.adjusted, Totals.of(proposal.terms).adjusted]))
    for decision in setup.live_decisions:
        place = setup.active.index(decision.hypothesis)
        if meets(now[place], decision.odds) != meets(then[place], decision.odds):
            return f"It changes the decision “{decision.action}”."
    if (abs(then - now) > np.maximum(0.01, abs(now) / 100)).any():
        return "It moves the odds noticeably."
    return None


def adoption(scenario: Scenario, actor: Actor, proposal: Proposal, reason: str) -> Posting:
    act = Act(
        actor, Event.ADOPTED, "Adopted a new fit of the analysts' error and the strength of the evidence.", reason
    )
    return post(scenario, act, proposal.setup, NewTerms(proposal.terms))


def caught_up(tx: Connection, terms: TermArray, setup: Setup, since: int, present: Scenario) -> TermArray:
    """Terms worked out under `setup` at entry `since`, with the estimates saved meanwhile taken in."""
    if numbers := with_their_groups(setup, touched_since(tx, present, since)):
        terms = terms.copy()
        terms[numbers] = recompute(tx, present._replace(setup=setup), numbers)
    return terms


def adopt(db: Database, seen: Scenario, actor: Actor, proposal: Proposal, reason: str) -> Scenario | None:
    """`proposal` was worked out from `seen`, outside the write lock. None if more than estimates have changed since."""
    posting = adoption(seen, actor, proposal, reason)
    with db.write() as tx:
        present = load(tx, seen.id, lock=True)
        if (present.setup, present.base) != (seen.setup, seen.base):
            return None
        keep(tx, proposal.fit)
        if present.head != seen.head:
            terms = caught_up(tx, proposal.terms, proposal.setup, seen.head, present)
            posting = adoption(present, actor, proposal._replace(terms=terms), reason)
        return store(tx, posting)


def under_latest(conn: Connection, scenario: Scenario) -> Proposal:
    return propose(read_evidence(conn, scenario), latest(conn))[0]


def adopt_latest(db: Database, actor: Actor, scenario_id: int) -> Scenario:
    for _ in range(3):  # the server's own refit may get in first
        with db.read() as conn:
            seen = load_as_supervisor(conn, actor, scenario_id)
            seen.must_be_open()
            proposal = under_latest(conn, seen)
        if after := seen if proposal.setup == seen.setup else adopt(db, seen, actor, proposal, "On request."):
            return after
    raise Conflict("The scenario keeps changing. Try again in a moment.")
