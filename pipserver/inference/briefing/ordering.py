"""The shortest sequence of items that stops a sequential test on a given side (Akl and Tewfik).

Items and sides are as in `sequential`. The sequence that leads only towards the whole evidence is the shortest for
the side that `whole_side` gives; the paper's own rule is `papers_side`.
"""

import numpy as np
import scipy

from pipserver.inference.briefing.sequential import Reader, count_to_first, running_sum, sprt, sprt_bounds
from pipserver.inference.panel import Bools, Floats, Ints


def strongest_first(items: Floats, side: int) -> Ints:
    """The indices of the items that favour a side. Equal ones keep their order."""
    favouring = np.flatnonzero(side * items > 0)
    return favouring[np.argsort(-side * items[favouring], kind="stable")]


def shortest(items: Floats, variance: Floats | float, prior_log_odds: float, reader: Reader, side: int) -> Ints | None:
    """Ints in the order to show them, or None if nothing stops this reader on this side."""
    ranked = strongest_first(items, side)
    if not ranked.size:
        return None
    variances = np.broadcast_to(variance, items.shape)[ranked]
    closers = _Closers(side * items[ranked], variances, prior_log_odds, reader, side)
    length = int(closers.length())
    if not length:
        return None
    last = int(closers.closing(length).argmax())
    return np.append(np.delete(ranked, last)[: length - 1], ranked[last])


def shortest_length(items: Floats, variance: float, prior_log_odds: float, reader: Reader, side: int) -> Ints:
    """The length of `shortest` for many sets of items at once; 0 where there is none."""
    return _Closers(_strengths(items, side), variance, prior_log_odds, reader, side).length()


def shortest_for_sprt(items: Floats, false_alarm: float, miss: float, side: int) -> Ints | None:
    """Wald's thresholds never move, so the strongest items simply come first."""
    ranked = strongest_first(items, side)
    stop = sprt(items[ranked], false_alarm, miss)
    return ranked[: int(stop.read)] if stop.side == side else None


def shortest_length_for_sprt(items: Floats, false_alarm: float, miss: float, side: int) -> Ints:
    """The length of `shortest_for_sprt` for many sets of items at once; 0 where there is none."""
    lower, upper = sprt_bounds(false_alarm, miss)
    return count_to_first(_strengths(items, side).cumsum(axis=-1) >= (upper if side > 0 else -lower))


def whole_side(items: Floats, prior_log_odds: float) -> Ints:
    return np.sign(prior_log_odds + items.sum(axis=-1)).astype(np.intp)


def papers_side(length_for_h1: Ints, length_for_h0: Ints, whole: Ints) -> Ints:
    """The side with the shorter sequence, even against the whole evidence, which only breaks ties."""
    h1, h0 = (np.where(length > 0, length, np.inf) for length in (length_for_h1, length_for_h0))
    return np.select([h1 < h0, h0 < h1, np.isfinite(h1)], [1, -1, whole], 0)


class _Closers:
    """Which items can end a sequence. `strengths` are one side's items, positive and in descending order.

    The item of rank j stops the reader once what came before it exceeds `need[j]`, and the best that can come before
    it is the strongest of the others. Running minima then settle every length at once, in linear time.
    """

    def __init__(
        self, strengths: Floats, variance: Floats | float, prior_log_odds: float, reader: Reader, side: int
    ) -> None:
        risk = reader.false_alarm if side > 0 else reader.miss
        excess = scipy.special.ndtr(-(strengths + variance / 2) / np.sqrt(variance)) / risk - 1
        # With no excess the paper's equation 19 is undefined: that item needs nothing before it.
        need = np.log(excess, out=np.full_like(excess, -np.inf), where=excess > 0) - side * prior_log_odds
        self.need = np.where(strengths > 0, need, np.inf)
        weights = reader.weights(strengths.shape[-1] - 1)
        self.before = running_sum(strengths[..., :-1] * weights)
        # When j is itself among the strongest, those after it each move up one place.
        self.moved_up = running_sum(strengths[..., 1:] * weights)
        self.need_moved_up = self.need - self.before + self.moved_up

    def length(self) -> Ints:
        by_weaker = self.before > np.minimum.accumulate(self.need[..., ::-1], axis=-1)[..., ::-1]
        by_stronger = self.moved_up > np.minimum.accumulate(self.need_moved_up, axis=-1)
        return count_to_first(by_weaker | by_stronger)

    def closing(self, length: int) -> Bools:
        closing = self.before[length - 1] > self.need
        closing[: length - 1] = False
        closing[:length] |= self.moved_up[length - 1] > self.need_moved_up[:length]
        return closing


def _strengths(items: Floats, side: int) -> Floats:
    return np.sort((side * items).clip(min=0), axis=-1)[..., ::-1]
