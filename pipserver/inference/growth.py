"""Error that grows with the strength of the evidence: variance in proportion to a + b·q(L)."""

import numpy as np

from pipserver.inference.panel import Floats
from pipserver.inference.parameters import Growth

_LEAST = 0.25  # Wide disagreement hints at a large L, but real people disagree for other reasons: trust it only so far.


def level(growth: Growth, strength: Floats) -> Floats:
    """The factor on error variance where the true values have this q."""
    return 1 + growth.slope * (np.minimum(strength, growth.reach) - growth.usual)


def strength_of(growth: Growth, q: Floats, variance: Floats, signal: Floats) -> Floats:
    """The expected q(L) of data with this q(z) and error variance, where q(L) averages `signal`."""
    strength = signal
    for _ in range(2):
        error = variance * level(growth, strength)
        kept = signal / (signal + error)
        strength = kept * (kept * q + error)
    return strength


def effective_variance(
    growth: Growth, q: Floats, variance: Floats, sigma_h2: Floats, count: Floats, scatter: Floats
) -> Floats:
    """The v at which equation 4 comes close to equation 2 under growing error, for data with several estimates.

    `count` estimates have squared residuals that add up to `scatter` variances. When error grows with L, close
    agreement is itself a sign that L is small. Expanding the log likelihood to first order in q(L) makes that an
    extra prior precision of b·(count − χ²)/level, which can be carried by v.
    """
    kept = sigma_h2 / (sigma_h2 + variance * level(growth, sigma_h2))
    doubt = sigma_h2 * (1 - kept)
    for _ in range(4):
        strength = kept**2 * q + doubt
        now = level(growth, strength)
        misfit = (scatter + ((1 - kept) ** 2 * q + doubt) / variance) / now
        extra = growth.slope * (strength < growth.reach) * (count - misfit) / now
        effective = variance * now * np.maximum(1 + sigma_h2 * extra, _LEAST)
        kept = (kept + sigma_h2 / (sigma_h2 + effective)) / 2
        doubt = kept * variance * now
    return sigma_h2 * (1 / kept - 1)
