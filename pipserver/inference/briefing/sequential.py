"""Tests that read one item at a time and stop: Wald's, and Akl and Tewfik's model of a person.

An item is a log likelihood ratio of H₁ to H₀, taken as normal with variance v and mean ±v/2. Items lie along the last
axis, so one call can run many sequences. A side is +1 for H₁, −1 for H₀ and 0 for neither.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from pipserver.inference.panel import Bools, Floats, Ints

# Siegmund's constant: a normal walk passes its boundary by this many standard deviations on average.
_OVERSHOOT = 0.583


@dataclass(frozen=True)
class Reader:
    """The risks that someone accepts, and how much less each later item counts with them (1: no less)."""

    false_alarm: float
    miss: float
    primacy: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.false_alarm < 1 and 0 < self.miss < 1 and 0 < self.primacy <= 1):
            raise ValueError("Risks must be above 0 and below 1, and primacy above 0 and at most 1.")

    def weights(self, count: int) -> Floats:
        return self.primacy ** np.arange(count, dtype=float)


@dataclass(frozen=True)
class Stop:
    read: Ints  # how many items were read: all of them, if the test never stopped
    side: Ints


@dataclass(frozen=True)
class Reading:
    """A reader's path through every item, including those after the stop."""

    belief: Floats  # log odds before each item, and after the last
    lower: Floats  # an item below this stops the reader for H₀
    upper: Floats  # an item above this stops the reader for H₁
    stop: Stop


def read(items: Floats, variance: Floats | float, prior_log_odds: float, reader: Reader) -> Reading:
    """The modelled reader, whose thresholds ease as what they have seen makes a mistake seem less likely."""
    belief = prior_log_odds + running_sum(items * reader.weights(items.shape[-1]))
    upper = _threshold(variance, reader.false_alarm, scipy.special.expit(-belief[..., :-1]))
    lower = -_threshold(variance, reader.miss, scipy.special.expit(belief[..., :-1]))
    return Reading(belief, lower, upper, _first_stop(items > upper, items < lower))


def sprt_bounds(false_alarm: float, miss: float) -> tuple[float, float]:
    """The sums of evidence at which Wald's test decides for H₀ and for H₁."""
    return float(np.log(miss / (1 - false_alarm))), float(np.log((1 - miss) / false_alarm))


def sprt(items: Floats, false_alarm: float, miss: float) -> Stop:
    """Wald's sequential probability ratio test, which takes no account of the prior."""
    lower, upper = sprt_bounds(false_alarm, miss)
    evidence = items.cumsum(axis=-1)
    return _first_stop(evidence >= upper, evidence <= lower)


def expected_further(gap: float, variance: float) -> float:
    """About how many more items of this variance it takes to add `gap` to the log odds of H₁, if H₁ is true."""
    return max(1.0, float((gap + _OVERSHOOT * np.sqrt(variance)) / (variance / 2))) if gap > 0 else 0.0


def running_sum(items: Floats) -> Floats:
    """The sums of the first 0, 1, … N items."""
    sums = np.zeros((*items.shape[:-1], items.shape[-1] + 1))
    items.cumsum(axis=-1, out=sums[..., 1:])
    return sums


def count_to_first(flags: Bools) -> Ints:
    """How many it takes to reach the first that is true; 0 if none is."""
    return np.concatenate([np.zeros((*flags.shape[:-1], 1), dtype=bool), flags], axis=-1).argmax(axis=-1)


def _threshold(variance: Floats | float, risk: float, doubt: Floats) -> Floats:
    # Once the doubt that remains is within the accepted risk, any item at all on that side settles it.
    return np.maximum(0.0, -np.sqrt(variance) * scipy.special.ndtri(risk / np.maximum(doubt, risk)) - variance / 2)


def _first_stop(for_h1: Bools, for_h0: Bools) -> Stop:
    stopped, for_h1_at = count_to_first(for_h1 | for_h0), count_to_first(for_h1)
    side = np.select([stopped == 0, stopped == for_h1_at], [0, 1], -1)
    return Stop(np.where(stopped > 0, stopped, for_h1.shape[-1]), side)
