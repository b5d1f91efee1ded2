"""The adjusted posterior without each datum. A group, or a doubted source, is taken out as one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipserver.challenge.foresight import Foresight
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.panel import Floats
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision
from pipserver.results.facts import Fact, name_facts, read_facts
from pipserver.results.result import Odds, calls, leading, standing


class Without(NamedTuple):
    """The adjusted posterior, were one datum, group, source or analyst left out."""

    fact: Fact
    log_odds: list[float]  # of each active hypothesis
    effect: float  # what it adds to the log odds of the hypothesis in question
    changes: list[Decision]  # those that would come out the other way
    exact: bool = False  # it is what excluding them would give, refit included

    @property
    def name(self) -> str:
        return self.fact.name

    @property
    def numbers(self) -> list[int]:
        return self.fact.numbers


class Candidates(NamedTuple):
    """All the data, sources or analysts that could be left out."""

    guesses: Floats  # (candidates, K): the log odds without each, under the fit in force
    guesses_are_exact: bool
    trials: int  # how many are worth really leaving out
    describe: Callable[[list[int]], list[Fact]]
    leave_out: Callable[[int], Scenario]


def in_question(scenario: Scenario, every: list[Odds]) -> Odds:
    """The hypothesis of the first decision, or else the leader."""
    decisions = scenario.setup.live_decisions
    return every[scenario.setup.active.index(decisions[0].hypothesis) if decisions else leading(every)[0]]


def without_each_datum(foresight: Foresight, on: Odds, start: int = 0, stop: int = 10) -> tuple[list[Without], int]:
    """A stretch of the data that count, those that move `on` most coming first, and how many there are in all."""
    conn, scenario = foresight.conn, foresight.scenario
    facts = read_facts(conn, scenario)
    candidates = Candidates(
        guesses=facts.log_odds_without_each(scenario.setup),
        guesses_are_exact=facts.separate and foresight.leaving_out_changes_no_fit,
        trials=foresight.trials if foresight.refits or not facts.separate else 0,
        describe=lambda chosen: name_facts(conn, scenario, facts, chosen),
        leave_out=lambda fact: foresight.without_data(facts.members(fact)),
    )
    return ranked(foresight, on, candidates, start, stop), len(facts.adjusted)


def ranked(foresight: Foresight, on: Odds, candidates: Candidates, start: int, stop: int) -> list[Without]:
    """Tries leaving out every candidate if that is affordable, or else as many as it can of this stretch."""
    scenario, after = foresight.scenario, candidates.guesses.copy()
    place = scenario.setup.active.index(on.number)

    def by_effect(some: list[int]) -> list[int]:
        sizes = np.abs(on.adjusted - after[some, place]).round(9)
        return [some[rank] for rank in np.argsort(-sizes, kind="stable")]

    order = by_effect(list(range(len(after))))
    tried = order if len(order) <= candidates.trials else order[start:stop][: candidates.trials]
    if candidates.guesses_are_exact:
        tried = []
    for one in tried:
        after[one] = [odds.adjusted for odds in standing(candidates.leave_out(one))]
    chosen = by_effect(order)[start:stop] if tried is order else by_effect(order[start:stop])

    decided = calls(scenario, standing(scenario))
    return [
        Without(
            fact=fact,
            log_odds=after[one].tolist(),
            effect=on.adjusted - float(after[one, place]),
            changes=[
                call.decision
                for call in decided
                if meets(after[one, scenario.setup.active.index(call.on.number)], call.decision.odds)
                != call.adjusted_met
            ],
            exact=candidates.guesses_are_exact or (foresight.exact and one in tried),
        )
        for one, fact in zip(chosen, candidates.describe(chosen), strict=True)
    ]
