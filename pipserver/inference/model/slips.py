"""Ratios typed the wrong way round, recognised only on the word of the datum's other estimates."""

import math

import numpy as np

from pipserver.inference.model.error_model import TINY
from pipserver.inference.model.parameters import Team
from pipserver.inference.model.sittings import Sittings
from pipserver.inference.panel import Floats, mean_product
from pipserver.inference.sums import expected, take

# Beyond the last, disagreement over direction is plain error and not a slip of the hand.
_RATES = np.geomspace(0.001, 0.05, 12)


def slip_odds(rows: Sittings, scale: Floats, variance: Floats, strength: Floats, rate: float) -> Floats:
    """How much the other estimates raise the log odds that each estimate is inverted. It is 0 for a lone one.

    `strength` is the q(L) to expect of its datum.
    """
    d, datum = rows.dimensions, rows.datum
    weight, rarity = scale / variance, math.log((1 - rate) / rate)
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


def slip_odds_against(rows: Sittings, scale: Floats, variance: Floats, known: Floats) -> Floats:
    """The same on the word of each datum's known ratio, which is 0 where there is none."""
    return -2 * rows.dimensions * scale * mean_product(rows.y, known[rows.datum]) / variance


def slip_chance(odds: Floats, rate: float) -> Floats:
    """The chance that each estimate is inverted, from `slip_odds`."""
    return 0.5 + 0.5 * np.tanh((odds + math.log(rate / (1 - rate))) / 2)


def fit_slip_rate(odds: Floats) -> float:
    """The share of estimates that are inverted, from every estimate's `slip_odds`, pooled towards the default."""
    count = np.bincount(np.round(8 * np.clip(odds, -10, 10)).astype(int) + 80, minlength=161)
    likelihood = np.log1p(_RATES[:, None] * np.expm1(np.linspace(-10, 10, 161))) @ count
    return math.exp(expected(np.log(_RATES), likelihood - np.log(_RATES / Team.slip_rate) ** 2 / 2))
