"""One datum counts once: its estimates are pooled into one vector z with one error variance v."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.error_model import TINY, Errors
from pipserver.inference.growth import level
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
    expected: Floats  # its error variance, at the strength of its datum
    residual: Floats  # q(y − β·z)
    odds: Floats  # how much the others raise the log odds that it is inverted
    sound: Floats  # 1, or less as it is discounted for being inverted
    near: Floats  # about 1, or less as it is discounted for lying far from the others


def pool(rows: Sittings, errors: Errors, team: Team) -> Pool:
    """The mean weighted by β/V, less slips and outliers."""
    datum, scale, d = rows.datum, errors.scale, rows.dimensions
    company = rows.count.max(initial=0) > 1  # a lone estimate is never discounted, so skip the work
    # A slip would spoil z, so the strength of the datum is judged here from the size of its estimates.
    grown = level(team.growth, team.signal_share * rows.sum(rows.q) / np.maximum(rows.count, 1))[datum]
    expected, odds, sound = errors.single * grown, np.zeros(len(datum)), np.ones(len(datum))
    near = sound
    if company:
        odds = slip_odds(rows, scale, expected, team.slip_rate)
        sound = np.minimum((1 - slip_chance(odds, team.slip_rate)) / (1 - team.slip_rate), 1) + TINY
    # Repeats share their stable error, so n of them weigh 1 / (ψ² + σ_L²/n) together.
    plain = sound * scale / (errors.noise + rows.rating_sum(sound) * errors.stable)

    for remaining in range(ROUNDS * company, -1, -1):
        pull = plain * near
        variance = 1 / (rows.sum(pull * scale) + TINY)
        weight = pull * variance[datum]
        z = rows.sum(rows.y * weight[:, None])
        residual = mean_square(rows.y - z.take(datum, axis=0) * scale[:, None]) / expected
        if remaining:
            # The E step for Student-t errors. A lone estimate has distance 1, and keeps a weight of 1.
            distance = residual + scale**2 * variance[datum] / errors.single
            near = (team.tail_df / d + 1) / (team.tail_df / d + distance)
    return Pool(z, variance, weight, expected, residual * expected, odds, sound, near)
