"""One datum counts once: its estimates are pooled into one vector z with one error variance v."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.estimates import Estimates
from pipserver.inference.model.lookup import Errors, Teams
from pipserver.inference.model.slips import slip_chance, slip_odds
from pipserver.inference.panel import TINY, Floats, Ints, mean_square
from pipserver.inference.sums import take, total

MORE_ROUNDS = 5


@dataclass(frozen=True)
class Pool:
    # Per datum, in the typical analyst's units.
    z: Floats  # (data, K)
    variance: Floats  # for evidence of the team's usual strength

    # Per estimate.
    weight: Floats  # z = Σ weight·y
    expected: Floats  # its error variance, at the strength of its datum
    residual: Floats  # q(y − β·z)
    odds: Floats  # how much the others raise the log odds that it is inverted
    sound: Floats  # 1, or less as it is discounted for being inverted
    near: Floats  # about 1, or less as it is discounted for lying far from the others


def pool(rows: Estimates, errors: Errors, teams: Teams) -> Pool:
    """The mean weighted by β/V, less slips and outliers. `errors` and `teams` have a row for each estimate."""
    datum, scale, single, d = rows.datum, errors.scale, errors.single, rows.dimensions
    company = rows.count.max(initial=0) > 1  # a lone estimate is never discounted, so skip the work
    # A slip would spoil z, so the strength of the datum is judged here from the size of its estimates.
    strength = (rows.sum(rows.q) / np.maximum(rows.count, 1))[datum] * teams.signal_share
    expected = single * teams.level(strength)
    odds: Floats = np.zeros(len(datum))
    sound, near = odds + 1, odds + 1
    if company:
        odds = slip_odds(rows, scale, expected, strength, teams.slip_rate)
        sound = np.minimum((1 - slip_chance(odds, teams.slip_rate)) / (1 - teams.slip_rate), 1) + TINY
    # Repeats share their stable error, so n of them weigh 1 / (ψ² + σ_L²/n) together.
    plain = sound * scale / (errors.noise + rows.rating_sum(sound) * errors.stable)

    def mean(at: Ints | slice) -> tuple[Floats, Floats, Floats, Floats]:
        """z, v, weights and residuals from these estimates, which are all those of some data."""
        own, y, beta, pull = datum[at], rows.y[at], scale[at], plain[at] * near[at]
        variance = 1 / (total(own, pull * beta, rows.size) + TINY)
        weight = pull * variance[own]
        z = total(own, y * weight[:, None], rows.size)
        return z, variance, weight, mean_square(y - take(z, own) * beta[:, None])

    def reweigh(at: Ints | slice) -> None:
        """The E step for Student-t errors. A lone estimate has distance 1, and keeps a weight of 1."""
        _, variance, _, residual = mean(at)
        distance = residual / expected[at] + scale[at] ** 2 * variance[datum[at]] / single[at]
        tail_df = teams.at(at).tail_df
        near[at] = (tail_df + d) / (tail_df + d * distance)

    if company:
        reweigh(slice(None))
        # One step is enough, unless an estimate is so far out that it dragged the pool away from the rest.
        # Between two that disagree, more steps would only pick a winner.
        dragged = (np.bincount(datum, near < 0.5, rows.size) > 0) & (rows.count > 2)
        far = dragged[datum].nonzero()[0]
        for _ in range(MORE_ROUNDS if len(far) else 0):
            reweigh(far)
    z, variance, weight, residual = mean(slice(None))
    return Pool(z, variance, weight, expected, residual, odds, sound, near)
