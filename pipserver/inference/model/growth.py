"""Error that grows with the strength of the evidence: variance in proportion to a + b·q(L)."""

import numpy as np

from pipserver.inference.model.lookup import Teams
from pipserver.inference.panel import Floats

_LEAST = 0.02  # Wide disagreement hints at a large L, but real people disagree for other reasons: trust it only so far.
NODES = np.linspace(-4, 4, 11)[:, None]  # in standard deviations


def strength_of(teams: Teams, q: Floats, variance: Floats, signal: Floats) -> Floats:
    """The expected q(L) of data with this q(z) and error variance, where q(L) averages `signal`."""
    strength = signal
    for _ in range(2):
        error = variance * teams.level(strength)
        kept = signal / (signal + error)
        strength = kept * (kept * q + error)
    return strength


def effective_variance(
    teams: Teams, q: Floats, variance: Floats, sigma_h2: Floats, count: Floats, scatter: Floats, d: int
) -> Floats:
    """The v at which equation 4 comes close to equation 2 under growing error, for data with several estimates.

    `count` estimates of `d` dimensions have squared residuals that add up to `scatter` variances. When error grows
    with L, close agreement is itself a sign that L is small. The mean of L is found by quadrature along z; in the
    other directions, its square is taken to be what equation 4 expects.
    """
    # Some data divide people more than others of the same strength, so a crowd's agreement says no more than a pair's.
    count, scatter = np.minimum(count, 2), scatter / np.maximum(count - 1, 1)
    error = variance * teams.level(strength_of(teams, q, variance, sigma_h2))
    kept = sigma_h2 / (sigma_h2 + error)
    doubt = kept * error
    length, across = np.sqrt(d * q + 1e-6 * doubt), (d - 1) * doubt
    along = kept * length + np.sqrt(doubt) * NODES
    square = along**2
    levels = teams.level((square + across) / d)
    misfit = d * scatter + ((length - along) ** 2 + across) / variance
    ln = -(square / sigma_h2 + misfit / levels + d * count * np.log(levels)) / 2
    chance = np.exp(np.maximum(ln - ln.max(axis=0), -200))
    kept = (chance * along).sum(axis=0) / chance.sum(axis=0) / length
    return np.maximum(sigma_h2 * (1 / np.maximum(kept, 1e-9) - 1), _LEAST * error)
