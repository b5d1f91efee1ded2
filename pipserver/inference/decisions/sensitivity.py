"""What a posterior hangs on. `terms` (N, K) holds what each datum adds to the log posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
import scipy

from pipserver.inference.briefing.sequential import count_to_first
from pipserver.inference.decisions.tolerance import ROUNDING, meets
from pipserver.inference.panel import Bools, Floats, Ints
from pipserver.inference.posterior import log_odds

_SUBSETS_TRIED = 30_000
_GREEDY_STEPS = 48


@dataclass(frozen=True)
class Fewest:
    """The smallest set found whose removal changes a decision, and how much smaller one could be."""

    data: Ints | None  # None: no such set was found
    at_least: int | None  # None: it is proved that there is none

    @property
    def exact(self) -> bool:
        return self.at_least == (None if self.data is None else len(self.data))


def log_odds_without_each(log_prior: Floats, terms: Floats) -> Floats:
    """Row i holds each hypothesis's log odds against all the others, were datum i left out."""
    return log_odds(log_prior + terms.sum(axis=0) - terms)


def fewest_to_change(log_prior: Floats, terms: Floats, hypothesis: int, odds: float) -> Fewest:
    """The fewest data whose removal takes the hypothesis to the other side of `odds`.

    With two hypotheses the answer is exact: remove the strongest first. With more it is a covering problem, hard in
    general. A set that is returned always does change the decision. It is `exact` when its size equals a proved lower
    bound or every smaller set has been tried, as is always so up to 14 data.
    """
    removal = _Removal(log_prior, terms, hypothesis, odds)
    at_least = removal.bound_by_rival()
    if at_least is None:
        return Fewest(None, None)
    if removal.met or len(log_prior) == 2:
        best = removal.towards_one_rival()
        if best is not None and len(best) == at_least:
            return Fewest(best, at_least)
    else:
        best = None
    greedy, weights = removal.greedily(batch=-(-at_least // _GREEDY_STEPS))
    if greedy is not None and (best is None or len(greedy) < len(best)):
        best = greedy
    if not removal.met:
        blended = removal.bound_by_blend(weights)
        if blended is None:
            return Fewest(None, None)
        at_least = max(at_least, blended)
    return removal.exhaustively(at_least, best)


class _Removal:
    """Works on each rival's log odds against the hypothesis: `against` now, and `shift` from removing each datum."""

    def __init__(self, log_prior: Floats, terms: Floats, hypothesis: int, odds: float) -> None:
        rivals = np.arange(len(log_prior)) != hypothesis
        self.shift = terms[:, [hypothesis]] - terms[:, rivals]
        self.against = log_prior[rivals] - log_prior[hypothesis] - self.shift.sum(axis=0)
        self.odds = odds
        self.met = bool(meets(-np.logaddexp.reduce(self.against), odds))
        self.help = self.shift if self.met else -self.shift
        # Row m: where each rival would stand after the m + 1 removals that do most for it alone.
        gains = np.sort(self.help.clip(min=0), axis=0)[::-1].cumsum(axis=0)
        self.reach = self.against + (gains if self.met else -gains)

    def changed(self, against: Floats) -> Bools:
        return meets(-np.logaddexp.reduce(against, axis=-1), self.odds) != self.met

    def bound_by_rival(self) -> int | None:
        return _fewest(self.changed(self.reach))

    def bound_by_blend(self, weights: Floats) -> int | None:
        """For any weights w that sum to 1, log-sum-exp(x) ≥ w·x + entropy(w), and the right side is a plain sum."""
        gains = np.sort((self.help @ weights).clip(min=0))[::-1].cumsum()
        return _fewest(meets(gains - self.against @ weights - scipy.special.entr(weights).sum() + ROUNDING, self.odds))

    def towards_one_rival(self) -> Ints | None:
        """Remove data in the order that serves whichever rival can overtake soonest."""
        enough = _fewest(self.changed(self.reach.max(axis=1, keepdims=True))) or len(self.reach)
        order = np.argsort(-self.help[:, self.reach[enough - 1].argmax()], kind="stable")
        count = _fewest(self.changed(self.against + self.shift[order].cumsum(axis=0)))
        return None if count is None else order[:count]

    def greedily(self, batch: int) -> tuple[Ints | None, Floats]:
        """Remove what helps most against the rivals as they now stand. Also gives the rivals' mean weights."""
        taken, weights = [], []
        for chosen, weight, path in self._steps(batch):
            weights.append(weight)
            count = _fewest(self.changed(path))
            taken.append(chosen[:count])
            if count is not None:
                return np.concatenate(taken), np.mean(weights, axis=0)
        return None, np.mean(weights or [scipy.special.softmax(self.against)], axis=0)

    def _steps(self, batch: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        against, gone = self.against, np.zeros(len(self.shift), dtype=bool)
        for step in range(len(self.shift)):
            weight = scipy.special.softmax(against)
            gain = np.where(gone, 0.0, self.help @ weight)
            # Batches grow when the lower bound proves far too low, which keeps the number of steps small.
            size = min(batch << step // _GREEDY_STEPS, int((gain > 0).sum()))
            if not size:
                return
            chosen = np.argpartition(-gain, size - 1)[:size]
            chosen = chosen[np.argsort(-gain[chosen], kind="stable")]
            path = against + self.shift[chosen].cumsum(axis=0)
            yield chosen, weight, path
            against, gone[chosen] = path[-1], True

    def exhaustively(self, at_least: int, best: Ints | None) -> Fewest:
        """Close the gap between the bound and the best set by trying every subset, while they are few."""
        useful = np.flatnonzero((self.help > 0).any(axis=1))
        budget = _SUBSETS_TRIED
        for size in range(at_least, len(useful) + 1 if best is None else len(best)):
            few = min(size, len(useful) - size) < 16  # or else even counting the subsets is slow
            if not few or (budget := budget - comb(len(useful), size) * max(1, size // 16)) < 0:
                return Fewest(best, size)
            subsets = np.array(list(combinations(useful.tolist(), size)), dtype=np.intp).reshape(-1, size)
            hits = self.changed(self.against + sum(self.shift[column] for column in subsets.T))
            if hits.any():
                return Fewest(subsets[hits.argmax()], size)
        return Fewest(best, None if best is None else len(best))


def _fewest(flags: Bools) -> int | None:
    return int(count_to_first(flags)) or None
