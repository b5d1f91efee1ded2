"""Equation 4 of Fryback and Edwards: the adjusted log ratio when true values and errors are both normal."""

import numpy as np

from pipserver.inference.panel import Floats


def equation_4(estimate: Floats, sigma_h2: Floats, variance: Floats, mu: Floats | None = None) -> Floats:
    """L″ for an estimate L′ with this error variance. Without `mu`, μ = σ_h²/2, as coherence requires."""
    bias = 0.0 if mu is None else (mu - sigma_h2 / 2) * variance
    return (estimate * sigma_h2 + bias) / (sigma_h2 + variance)


def sigma_h2_from(mean_square: Floats, k: int) -> Floats:
    """The σ_h² at which true log ratios have this mean square: m = σ_h² + σ_h⁴/(2K)."""
    return 2 * mean_square / (np.sqrt(1 + 2 * mean_square / k) + 1)
