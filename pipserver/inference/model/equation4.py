"""Equation 4 of Fryback and Edwards: the adjusted log ratio when true values and errors are both normal."""

import numpy as np

from pipserver.inference.panel import Floats, Ints
from pipserver.inference.sums import divide, mean, total


def equation_4(estimate: Floats, sigma_h2: Floats, variance: Floats, mu: Floats | None = None) -> Floats:
    """L″ for an estimate L′ with this error variance. Without `mu`, μ = σ_h²/2, as coherence requires."""
    bias = 0.0 if mu is None else (mu - sigma_h2 / 2) * variance
    return (estimate * sigma_h2 + bias) / (sigma_h2 + variance)


def sigma_h2_from(mean_square: Floats, k: int) -> Floats:
    """The σ_h² at which true log ratios have this mean square: m = σ_h² + σ_h⁴/(2K)."""
    return 2 * mean_square / (np.sqrt(1 + 2 * mean_square / k) + 1)


def fit_sigma_h2(scenario: Ints, q: Floats, variance: Floats, size: int, k: int) -> Floats:
    """Each of `size` scenarios' σ_h² by maximum likelihood, from its data's q(z) and error variances.

    The true values' mean square m is kept above a tenth of the mean q(z). Each step weighs the data as EM's fixed
    point does, and lands on it at once when their variances are equal.
    """
    m = mean(scenario, q, size) + 1e-12
    floor = m / 10
    for _ in range(12):
        weight = (m[scenario] + variance) ** -2
        m = np.maximum(divide(total(scenario, weight * (q - variance), size), total(scenario, weight, size)), floor)
    return sigma_h2_from(m, k)
