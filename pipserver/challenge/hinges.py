"""What it would take to change a decision: the fewest data left out, or another prior."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pipserver.challenge.foresight import Foresight
from pipserver.inference.decisions.sensitivity import Fewest, fewest_to_change
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.panel import Floats
from pipserver.inference.searching import root
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision
from pipserver.notation.display import count, percent_and_odds
from pipserver.results.facts import Fact, Facts, name_facts, read_facts
from pipserver.results.result import Call, Odds, call_on, calls, leading, standing
from pipserver.results.turning import adjusted_log_odds

MOST_NAMED = 100
_HELD_TRIALS = 300  # these are only arithmetic
_FARTHEST_PRIOR = 300.0  # log odds


class Hinge(NamedTuple):
    decision: Decision
    on: Odds
    met: bool
    fewest: int | None  # the size of the smallest set of data found whose removal changes it
    at_least: int | None  # no smaller set does; None if no set does at all
    exact: bool  # both hold after the refit, and not only under the fit in force
    data: list[Fact]  # the first few of that set
    tipping_prior: float  # log odds
    by_data: str  # in a sentence
    by_prior: str


def hinges(foresight: Foresight) -> list[Hinge]:
    """One for each live decision. Where there is none, the question is whether the leader is likelier than not."""
    scenario = foresight.scenario
    facts, every = read_facts(foresight.conn, scenario), standing(scenario)
    leader = every[leading(every)[0]]
    decided = calls(scenario, every) or [call_on(leader, Decision(leader.number, 1.0, ""))]
    return [_hinge(foresight, facts, call, foresight.trials // len(decided)) for call in decided]


def _hinge(foresight: Foresight, facts: Facts, call: Call, trials: int) -> Hinge:
    scenario, on = foresight.scenario, call.on
    found, exact = _fewest(foresight, facts, call, trials)
    crossing = f"take “{on.name}” {'below' if call.adjusted_met else 'up to'} {percent_and_odds(call.threshold)}"
    # Priors bear on no fit, but changing them makes an open scenario catch up with the latest one.
    tipping = _tipping_prior(foresight.without_data(()) if foresight.refits else scenario, call)
    about = "" if foresight.frozen or foresight.exact else "about "
    return Hinge(
        decision=call.decision,
        on=on,
        met=call.adjusted_met,
        fewest=None if found.data is None else len(found.data),
        at_least=found.at_least,
        exact=exact,
        data=[] if found.data is None else name_facts(foresight.conn, scenario, facts, found.data[:MOST_NAMED]),
        tipping_prior=tipping,
        by_data=_in_words(found, len(facts.adjusted), crossing)
        + (" A group or a doubted source counts as one datum here." if len(facts.data) > len(facts.adjusted) else "")
        + ("" if exact else " That holds the fit as it is: a refit could change it."),
        by_prior=(
            f"A prior {'below' if call.adjusted_met else 'of at least'} {about}{percent_and_odds(tipping)} "
            f"would {crossing}. The prior is now {percent_and_odds(on.prior)}."
        ),
    )


def _fewest(foresight: Foresight, facts: Facts, call: Call, trials: int) -> tuple[Fewest, bool]:
    """By the best means that can be afforded, and whether that holds after the refit."""
    setup = foresight.scenario.setup
    place, whole = setup.active.index(call.on.number), facts.adjusted.sum(axis=0)

    def really_without(chosen: Sequence[int]) -> float:
        after = foresight.without_data([number for fact in chosen for number in facts.members(fact)])
        return standing(after)[place].adjusted

    def by_subtraction(chosen: Sequence[int]) -> float:
        return float(adjusted_log_odds(setup, whole - facts.adjusted[list(chosen)].sum(axis=0))[place])

    guess = fewest_to_change(setup.log_prior, facts.effective, place, call.decision.odds)
    alone = facts.log_odds_without_each(setup)[:, place]
    subtraction_is_exact = facts.separate and foresight.leaving_out_changes_no_fit
    if trials and not subtraction_is_exact and (foresight.refits or not facts.separate):
        return _Search(call, really_without, trials).from_guess(guess, alone), foresight.exact
    if facts.additive:
        return guess, subtraction_is_exact
    if facts.separate:
        return _Search(call, by_subtraction, _HELD_TRIALS).from_guess(guess, alone), subtraction_is_exact
    return Fewest(guess.data, 1), False


def _in_words(found: Fewest, total: int, crossing: str) -> str:
    if found.at_least is None:
        return f"No choice of data to leave out would {crossing}."
    bound = f"It takes at least {found.at_least:,}." if found.at_least > 1 else ""
    if found.data is None:
        return f"No set of data was found whose removal would {crossing}, but not every set was tried. {bound}".strip()
    said = f"Leaving out {len(found.data):,} of {count(total, 'datum', 'data')} would {crossing}."
    if len(found.data) == 1:
        return said
    smaller = "No fewer would do." if found.exact else f"Fewer might do, since not every set was tried. {bound}"
    return f"{said} {smaller}".strip()


class _Search:
    """Finds the fewest data by trying sets of them, and claims only what those trials show."""

    def __init__(self, call: Call, log_odds_without: Callable[[Sequence[int]], float], trials: int) -> None:
        self.call, self.log_odds_without, self.trials_left = call, log_odds_without, trials

    def from_guess(self, guess: Fewest, alone: Floats) -> Fewest:
        """`guess` is the answer if each datum just took its own part away. `alone` has the log odds without each."""
        moves = alone - self.call.on.adjusted
        towards = -moves if self.call.adjusted_met else moves
        first = [] if guess.data is None else guess.data.tolist()
        order = list(dict.fromkeys([*first, *np.argsort(-towards, kind="stable").tolist()]))
        helpful = max(len(first), int((towards > 0).sum()))
        best = self._shortest_start(order[:helpful], len(first) or helpful)
        return self._every_smaller_set(order, best)

    def _shortest_start(self, order: list[int], guess: int) -> list[int] | None:
        """The fewest from the start of `order` that were seen to do it. It looks near the guess first."""
        too_few, enough, size, step = 0, len(order) + 1, guess, 1
        while enough - too_few > 1 and self.trials_left > 0:
            if self._changes_it(order[:size]):
                enough, size = size, size - step
            else:
                too_few, size = size, size + step
            if not too_few < size < enough:
                size = (too_few + enough) // 2
            step *= 2
        return order[:enough] if enough <= len(order) else None

    def _every_smaller_set(self, order: list[int], best: list[int] | None) -> Fewest:
        """Raises the lower bound one size at a time, for as long as all the sets of that size can be tried."""
        found = None if best is None else np.array(best)
        for size in range(1, len(order) + 1 if best is None else len(best)):
            if math.comb(len(order), size) > self.trials_left:
                return Fewest(found, size)
            if smaller := next(filter(self._changes_it, combinations(order, size)), None):
                return Fewest(np.array(smaller), size)
        return Fewest(found, None if best is None else len(best))

    def _changes_it(self, chosen: Sequence[int]) -> bool:
        self.trials_left -= 1
        return bool(meets(self.log_odds_without(chosen), self.call.decision.odds)) != self.call.adjusted_met


def _tipping_prior(scenario: Scenario, call: Call) -> float:
    """The hypothesis's prior log odds at which it just meets the threshold, its rivals keeping their proportions."""
    setup = scenario.setup
    place = setup.active.index(call.on.number)
    on = standing(scenario)[place]

    def excess(prior: float) -> float:
        hypotheses, own = list(setup.hypotheses), setup.hypotheses[on.number]
        hypotheses[on.number] = replace(own, prior=own.prior * math.exp(prior - on.prior))
        supposed = scenario._replace(setup=setup.but(hypotheses=hypotheses))
        return standing(supposed)[place].adjusted - call.threshold

    # As a rule the posterior's log odds move one for one with the prior's. Doubt about overlap bends that.
    straight = on.prior + call.threshold - on.adjusted
    if abs(straight) > _FARTHEST_PRIOR / 2 or abs(excess(straight)) < 1e-6:
        return straight
    ends = -_FARTHEST_PRIOR, _FARTHEST_PRIOR
    return root(excess, *ends) if excess(ends[0]) < 0 < excess(ends[1]) else straight
