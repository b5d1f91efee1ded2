"""Each datum's log likelihoods for someone who sees the estimates and knows a simulated world's true parameters.

These are written from the densities, without the model's own formulas, so that they check it.
"""

import numpy as np
from scipy.special import logsumexp

from pipserver.inference.panel import Floats, Ints
from pipserver.inference.sums import runs

from .study import centred

GUN = 40


def growth(ln: Floats) -> Floats:
    return 0.1 + ln**2


def normal(datum: Ints, y: Floats, scale: Floats, variance: Floats, sigma_h2: Floats, guns: float) -> Floats:
    """Normal errors. `variance` is an estimate's σ_L² + n·ψ², which gives n repeats their joint weight."""
    k, first = y.shape[1], runs(datum)[1]
    weight = scale / np.maximum(variance, 1e-12)
    precision = np.maximum(np.add.reduceat(weight * scale, first), 1e-12)
    z = np.add.reduceat(weight[:, None] * y, first) / precision[:, None]

    def log_density(own: Floats) -> Floats:
        spread = (own + 1 / precision)[:, None] / 2
        means = own[:, None, None] / 2 * centred(np.eye(k))
        return -((z[:, None] - means) ** 2).sum(axis=2) / (2 * spread) - (k - 1) / 2 * np.log(spread)

    shares = np.array([1 - guns, guns])[:, None, None]
    return logsumexp([log_density(sigma_h2), log_density(GUN * sigma_h2)], b=shares, axis=0)


def by_quadrature(datum: Ints, y: Floats, noise: Floats, sigma_h2: Floats, slips: float, growing: bool) -> Floats:
    """Two hypotheses, β = 1 and no stable error, but with slips or growing noise."""
    steps = np.linspace(-8, 8, 801)
    true = np.sqrt(sigma_h2)[:, None] * steps
    typed, at = (y[:, 0] - y[:, 1])[:, None], true[datum]
    variance = noise[:, None] * (growth(at) if growing else 1)
    upright, inverted = (np.exp(-((typed - sign * at) ** 2) / (2 * variance)) for sign in (1, -1))
    density = ((1 - slips) * upright + slips * inverted) / np.sqrt(variance)
    likelihood = np.multiply.reduceat(density, runs(datum)[1])
    sd = np.sqrt(sigma_h2)[:, None]
    return np.log([(likelihood * np.exp(-((steps - side * sd / 2) ** 2) / 2)).sum(axis=1) for side in (1, -1)]).T
