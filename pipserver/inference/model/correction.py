"""From each datum's pooled estimate z to its adjusted value L″.

f(L|H) is a mixture of coherent normals, so equation 2 has a closed form: equation 4 inside each component.
"""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.equation4 import equation_4
from pipserver.inference.model.growth import NODES, effective_variance
from pipserver.inference.model.pooled import Pooled
from pipserver.inference.panel import TINY, Bools, Floats, Panel, mean_square
from pipserver.inference.sums import blocks, take

STEPS = (1, 8, 32, 128)  # each component's σ_h² over that of the scenario's ordinary data
DECISIVE = 16.0  # the σ_h² of one more, which gives a decisive datum a home however weak the rest are
STRONGEST = 512.0  # enough for a ratio of 1e100
TIMID = 1.6  # how much larger than L″ a timid team's true values are taken to be

_STEPS, _FLOORS = np.array([[*STEPS, 1], [0] * len(STEPS) + [DECISIVE]])[:, :, None]


@dataclass(frozen=True)
class Correction:
    """One row for each datum."""

    adjusted: Floats  # (data, K): L″
    variance: Floats  # v
    sigma_h2: Floats  # at which equation 4 shrinks z as much as the model did
    decisive: Floats  # the chance that the datum is of a stronger kind than the scenario's ordinary ones
    free: Bools  # it rests on estimates, and no pin asks for equation 4 itself

    @property
    def lost(self) -> Floats:
        """The share of z that was put down to error."""
        return self.variance / (self.sigma_h2 + self.variance + TINY)


def correction(panel: Panel, found: Pooled, sigma_h2: Floats) -> Correction:
    """Corrects every datum. `sigma_h2` is that of each datum's scenario, whether fitted or pinned."""
    mu = panel.pinned("mu")[panel.scenario]
    variance, sigma_h2 = found.grown(sigma_h2), sigma_h2.copy()
    uncertain = variance > 0  # with no error there is nothing to correct

    adjusted = found.z * (1 - variance / (sigma_h2 + variance + ~uncertain))[:, None]
    leaning = (uncertain & ~np.isnan(mu)).nonzero()[0]
    if panel.k == 2 and len(leaning):
        ln = equation_4(2 * found.z[leaning, 0], sigma_h2[leaning], variance[leaning], mu[leaning])
        adjusted[leaning] = np.outer(ln, [0.5, -0.5])

    free = found.estimated & panel.unpinned[panel.scenario]
    ordinary, decisive = _ordinary_variance(found, sigma_h2, variance), np.zeros(len(variance))
    for data in blocks((free & uncertain).nonzero()[0], panel.k * len(_STEPS)):
        teams, each = found.teams.at(data), components(sigma_h2[data])
        error = found.grown(each, data)
        error[0] = ordinary[data]
        z = take(found.z, data)
        ln, chance = under_mixture(z, found.q[data], teams.shares.T, each, error)
        adjusted[data] = _eased(ln, z, teams.easing) if teams.easing.any() else ln
        variance[data], decisive[data] = (chance * error).sum(axis=0), 1 - chance[0]
        lost = (chance * error / (each + error)).sum(axis=0)
        sigma_h2[data] = variance[data] * (1 - lost) / lost
    return Correction(adjusted, variance, sigma_h2 * found.present, decisive, free)


def components(sigma_h2: Floats) -> Floats:
    """(components, data): the σ_h² of each component, from that of ordinary data."""
    return np.minimum(np.maximum(sigma_h2 * _STEPS, _FLOORS), STRONGEST)


def under_mixture(z: Floats, q: Floats, shares: Floats, sigma_h2: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Each datum's centred L″, (data, K), and the chance that it belongs to each component, (components, data).

    `z` is (data, K) and `q` is q(z). The other arrays are (components, data).
    Under hypothesis k, a component gives z a normal density with mean σ_h²/2 on coordinate k, and variance σ_h² + v
    on every log ratio. Expanding the square leaves one term that depends on k, which is equation 4's.
    """
    k, spread = z.shape[1], sigma_h2 + variance
    common = np.log(shares) - (k - 1) / 2 * (np.log(spread) + (q + sigma_h2**2 / (2 * k)) / spread)
    density = common[:, None] + (sigma_h2 / spread)[:, None] * z.T
    peak = density.max(axis=0)
    scaled = np.exp(np.maximum(density - peak, -700))
    mass = scaled.sum(axis=0)
    ln = peak + np.log(mass)
    ln = ln - ln[0]  # so that equal likelihoods come to exactly 0
    return (ln - ln.sum(axis=0) / k).T, (scaled / mass).sum(axis=1) / k


def _eased(adjusted: Floats, z: Floats, easing: Floats) -> Floats:
    """L″ moved back towards z. It grows by no more than timidity explains, since the noise is still there."""
    room = (TIMID - 1) * np.sqrt(mean_square(adjusted) / (mean_square(z - adjusted) + TINY))
    return adjusted + (easing * np.minimum(room, 1))[:, None] * (z - adjusted)


def _ordinary_variance(found: Pooled, sigma_h2: Floats, variance: Floats) -> Floats:
    """v for an ordinary datum. Where error grows, several raters show how strong this one datum is."""
    several = ((found.raters > 1) & (found.teams.slope * found.phase > 0)).nonzero()[0]
    if not len(several):
        return variance
    rows, pooled = found.rows, found.pool
    count, scatter = rows.sum(pooled.sound), rows.sum(pooled.sound * pooled.residual / found.errors.single)
    own = variance.copy()
    for at in blocks(several, len(NODES)):
        teams = found.teams.at(at)
        about = found.q[at], found.measured[at] + TINY, sigma_h2[at] + TINY, count[at], scatter[at]
        own[at] = found.blend(effective_variance(teams.rescaled(teams.scale**-2), *about, rows.dimensions), at)
    return own
