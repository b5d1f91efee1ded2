"""Equation 2 in closed form, when f(L|H) is a mixture of coherent normals: equation 4 inside each component."""

import numpy as np

from pipserver.inference.panel import Floats

STEPS = (1, 8, 32, 128)  # each component's σ_h² over that of the scenario's ordinary data
DECISIVE = 16.0  # the σ_h² of one more, which gives a decisive datum a home however weak the rest are
STRONGEST = 128.0  # enough for a ratio of 1e30

_STEPS, _FLOORS = np.array([[*STEPS, 1], [0] * len(STEPS) + [DECISIVE]])[:, :, None]


def components(sigma_h2: Floats) -> Floats:
    """(components, data): the σ_h² of each component, from that of ordinary data."""
    return np.minimum(np.maximum(sigma_h2 * _STEPS, _FLOORS), STRONGEST)


def correct(z: Floats, q: Floats, shares: Floats, sigma_h2: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Each datum's centred L″, and the chance that it belongs to each component.

    `z` is (data, K) and `q` is q(z). `sigma_h2` and the error variance are (components, data).
    Under hypothesis k, a component gives z a normal density with mean σ_h²/2 on coordinate k, and variance σ_h² + v
    on every log ratio. Expanding the square leaves one term that depends on k, which is equation 4's.
    """
    k, spread = z.shape[1], sigma_h2 + variance
    common = np.log(shares)[:, None] - (k - 1) / 2 * (np.log(spread) + (q + sigma_h2**2 / (2 * k)) / spread)
    density = common[:, None] + (sigma_h2 / spread)[:, None] * z.T
    peak = density.max(axis=0)
    scaled = np.exp(np.maximum(density - peak, -700))
    mass = scaled.sum(axis=0)
    ln = peak + np.log(mass)
    ln = ln - ln[0]  # so that equal likelihoods come to exactly 0
    return (ln - ln.sum(axis=0) / k).T, (scaled / mass).sum(axis=1) / k
