"""Equation 2 in closed form, when f(L|H) is a mixture of coherent normals: equation 4 inside each component."""

import numpy as np

from pipserver.inference.panel import Floats

STEPS = (1, 8, 32, 128)  # each component's σ_h² over that of the scenario's ordinary data
DECISIVE = 16.0  # the σ_h² of one more, which gives a decisive datum a home however weak the rest are
STRONGEST = 128.0  # enough for a ratio of 1e30

_STEPS, _FLOORS = np.array([*STEPS, 1.0]), np.array([0.0] * len(STEPS) + [DECISIVE])


def components(sigma_h2: Floats) -> Floats:
    """The σ_h² of each component, along a new last axis."""
    return np.minimum(np.maximum(sigma_h2[..., None] * _STEPS, _FLOORS), STRONGEST)


def correct(z: Floats, q: Floats, shares: Floats, sigma_h2: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Each datum's centred L″, and the chance that it belongs to each component.

    `z` is (data, K) and `q` is q(z). The other three are (data, components); `variance` is the error variance.
    Under hypothesis k, a component gives z a normal density with mean σ_h²/2 on coordinate k, and variance σ_h² + v
    on every log ratio. Expanding the square leaves one term that depends on k, which is equation 4's.
    """
    k = z.shape[1]
    spread = sigma_h2 + variance
    common = -(k - 1) / 2 * (np.log(spread) + (q[:, None] + sigma_h2**2 / (2 * k)) / spread)
    common += np.log(shares, out=np.full_like(common, -np.inf), where=shares > 0)
    density = common[:, :, None] + (sigma_h2 / spread)[:, :, None] * z[:, None, :]
    peak = density.max(axis=1)
    scaled = np.exp(density - peak[:, None, :])
    mass = scaled.sum(axis=1)
    ln = peak + np.log(mass)
    ln -= ln[:, :1]  # so that equal likelihoods come to exactly 0
    return ln - ln.sum(axis=1, keepdims=True) / k, (scaled / mass[:, None, :]).sum(axis=2) / k
