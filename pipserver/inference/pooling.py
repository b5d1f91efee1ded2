"""One datum counts once: its estimates are pooled into one vector z with one error variance v."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.error_model import TINY, Errors
from pipserver.inference.growth import level, strength_of
from pipserver.inference.panel import Floats, mean_square
from pipserver.inference.parameters import Team
from pipserver.inference.sittings import Sittings
from pipserver.inference.slips import slip_chance, slip_odds

ROUNDS = 2  # of reweighting by distance from the pool


@dataclass(frozen=True)
class Pool:
    # Per datum, in the typical analyst's units.
    z: Floats
    variance: Floats  # for evidence of the team's usual strength

    # Per estimate.
    weight: Floats  # z = Σ weight·y
    residual: Floats  # q(y − β·z)
    odds: Floats  # how much the others raise the log odds that it is inverted
    sound: Floats  # 1, or less as it is discounted for being inverted
    near: Floats  # about 1, or less as it is discounted for lying far from the others


def pool(rows: Sittings, errors: Errors, team: Team, signal: Floats) -> Pool:
    """The mean weighted by β/V, less slips and outliers. `signal` is the mean q(L) in each datum's scenario."""
    datum, scale, d, growth = rows.datum, errors.scale, rows.dimensions, team.growth
    company = rows.count.max(initial=0) > 1  # a lone estimate is never discounted, so skip the work
    odds, sound, near = np.zeros(len(datum)), np.ones(len(datum)), np.ones(len(datum))
    if company:
        # A slip would spoil z, so the strength of the datum is judged here from the size of its estimates.
        size = team.signal_share * rows.sum(rows.q) / np.maximum(rows.count, 1)
        odds = slip_odds(rows, scale, errors.single * level(growth, (signal + size) / 2)[datum], team.slip_rate)
        sound = np.minimum((1 - slip_chance(odds, team.slip_rate)) / (1 - team.slip_rate), 1) + TINY
    # Repeats share their stable error, so n of them weigh 1 / (ψ² + σ_L²/n) together.
    plain = sound * scale / (errors.noise + rows.rating_sum(sound) * errors.stable)

    for remaining in range(ROUNDS * company, -1, -1):
        pull = plain * near
        variance = 1 / (rows.sum(pull * scale) + TINY)
        weight = pull * variance[datum]
        z = rows.sum(rows.y * weight[:, None])
        residual = mean_square(rows.y - z.take(datum, axis=0) * scale[:, None])
        if remaining:
            # The E step for Student-t errors. A lone estimate has distance 1, and keeps a weight of 1.
            grown = level(growth, strength_of(growth, mean_square(z), variance, signal))[datum] if growth.slope else 1
            distance = (residual / grown + scale**2 * variance[datum]) / errors.single
            near = (team.tail_df + d) / (team.tail_df + d * distance)
    return Pool(z, variance, weight, residual, odds, sound, near)
