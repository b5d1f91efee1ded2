"""Ratios typed the wrong way round, recognised only on the word of the datum's other estimates."""

import numpy as np

from pipserver.inference.model.estimates import Estimates
from pipserver.inference.panel import TINY, Floats, mean_product
from pipserver.inference.sums import take


def slip_odds(rows: Estimates, scale: Floats, variance: Floats, strength: Floats, rate: Floats) -> Floats:
    """How much the other estimates raise the log odds that each estimate is inverted. It is 0 for a lone one.

    The arrays have a row for each estimate. `strength` is the q(L) to expect of its datum.
    """
    d, datum = rows.dimensions, rows.datum
    weight, rarity = scale / variance, np.log((1 - rate) / rate)
    pull = rows.y * weight[:, None]
    pulls, precision = take(rows.sum(pull), datum), rows.sum(weight * scale)[datum] + 1 / (strength + TINY)

    def gain_from_turning(part: Floats) -> Floats:
        """How much better the estimates would agree with this part of them turned round."""
        return -2 * d * mean_product(part, pulls - part) / precision

    agreement = gain_from_turning(pull)
    if len(rows.first) < len(datum):  # a slip made twice would otherwise vouch for itself
        agreement = np.maximum(agreement, gain_from_turning(rows.rating_sum(pull)) - rarity)

    # Any of the others may be the slip instead, so each has one vote, however precise: this is the most they can say.
    direction = rows.y * (np.tanh(4 * scale) / np.sqrt(rows.q + TINY))[:, None]
    vote = direction * np.tanh(2 * d / rarity * rows.q / variance)[:, None]
    votes = -rarity * mean_product(direction, take(rows.sum(vote), datum) - vote)
    return np.minimum(agreement, votes)


def slip_odds_against(rows: Estimates, scale: Floats, variance: Floats, known: Floats) -> Floats:
    """The same on the word of each datum's known ratio, (data, K)."""
    return -2 * rows.dimensions * scale * mean_product(rows.y, known[rows.datum]) / variance


def slip_chance(odds: Floats, rate: Floats) -> Floats:
    """The chance that each estimate is inverted, from `slip_odds`."""
    return 0.5 + 0.5 * np.tanh((odds + np.log(rate / (1 - rate))) / 2)
