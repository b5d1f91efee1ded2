"""What the adjusted posterior hangs on: single data, the fewest data together, and the prior.

The fitted parameters are held throughout, and a group of data is taken out as one.
"""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.decisions.sensitivity import fewest_to_change, log_odds_without_each, tipping_prior_log_odds
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.posterior import log_odds
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision
from pipserver.notation.display import count, odds, percent
from pipserver.results.facts import Fact, Facts, name_facts, read_facts
from pipserver.results.result import Odds, leading, standing

MOST_NAMED = 100


class Without(NamedTuple):
    """The adjusted posterior, were one datum, group or analyst left out."""

    name: str
    numbers: list[int]  # the data concerned
    log_odds: list[float]  # of each active hypothesis
    effect: float  # what it adds to the log odds of the hypothesis in question
    changes: list[Decision]  # those that would come out the other way


class Hinge(NamedTuple):
    """What it would take to change one decision."""

    decision: Decision
    on: Odds
    met: bool
    fewest: int | None  # the size of the smallest set of data found whose removal changes it
    at_least: int | None  # no smaller set does; None if no set does at all
    data: list[Fact]  # the first few of that set
    tipping_prior: float  # log odds
    by_data: str  # in a sentence
    by_prior: str


def in_question(scenario: Scenario, every: list[Odds]) -> Odds:
    """The hypothesis of the first decision, or else the leader."""
    decisions = scenario.setup.live_decisions
    return every[scenario.setup.active.index(decisions[0].hypothesis) if decisions else leading(every)[0]]


def without(scenario: Scenario, on: Odds, name: str, numbers: list[int], after: list[float]) -> Without:
    return Without(
        name, numbers, after, on.adjusted - after[scenario.setup.active.index(on.number)], changed(scenario, after)
    )


def changed(scenario: Scenario, after: list[float]) -> list[Decision]:
    """The decisions that would come out the other way at these log odds."""
    setup = scenario.setup
    both = dict(
        zip(setup.active, zip(log_odds(setup.log_prior + scenario.totals.adjusted), after, strict=True), strict=True)
    )
    return [decision for decision in setup.live_decisions if meets(both[decision.hypothesis], decision.odds).sum() == 1]


def without_each_datum(
    conn: Connection, scenario: Scenario, on: Odds, start: int = 0, stop: int = 10
) -> tuple[list[Without], int]:
    """A stretch of the data that count, those that move `on` most coming first, and how many there are in all."""
    facts = read_facts(conn, scenario)
    after = log_odds_without_each(scenario.setup.log_prior, facts.adjusted)
    effect = on.adjusted - after[:, scenario.setup.active.index(on.number)]
    chosen = np.argsort(-np.abs(effect).round(9), kind="stable")[start:stop]
    named = zip(name_facts(conn, scenario, facts, chosen), after[chosen].tolist(), strict=True)
    return [without(scenario, on, *fact, row) for fact, row in named], len(effect)


def hinges(conn: Connection, scenario: Scenario) -> list[Hinge]:
    """One for each live decision. Where there is none, the question is whether the leader is likelier than not."""
    facts, every = read_facts(conn, scenario), standing(scenario)
    decisions = scenario.setup.live_decisions or [Decision(every[leading(every)[0]].number, 1.0, "")]
    return [_hinge(conn, scenario, facts, every, decision) for decision in decisions]


def _hinge(conn: Connection, scenario: Scenario, facts: Facts, every: list[Odds], decision: Decision) -> Hinge:
    place = scenario.setup.active.index(decision.hypothesis)
    on, question = every[place], (scenario.setup.log_prior, facts.adjusted, place, decision.odds)
    met = bool(meets(on.adjusted, decision.odds))
    found, tipping = fewest_to_change(*question), tipping_prior_log_odds(*question)
    fewest = None if found.data is None else len(found.data)
    crossing = f"take “{on.name}” {'below' if met else 'up to'} {odds(np.log(decision.odds))}"
    if found.at_least is None:
        by_data = f"No choice of data to leave out would {crossing}."
    elif fewest is None:
        by_data = f"No set of data was found whose removal would {crossing}. None smaller than {found.at_least:,} does."
    else:
        by_data = f"Leaving out {fewest:,} of {count(len(facts.adjusted), 'datum', 'data')} would {crossing}."
        if fewest > 1:
            by_data += " No fewer would do." if found.exact else f" Fewer might do, but not under {found.at_least:,}."
    by_prior = (
        f"A prior {'below' if met else 'of at least'} {percent(tipping)} ({odds(tipping)}) would {crossing}. "
        f"The prior is now {percent(on.prior)} ({odds(on.prior)})."
    )
    data = [] if found.data is None else name_facts(conn, scenario, facts, found.data[:MOST_NAMED])
    return Hinge(decision, on, met, fewest, found.at_least, data, tipping, by_data, by_prior)
