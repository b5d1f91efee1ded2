"""From each datum's pooled estimate z to its adjusted value L″."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.equation4 import equation_4
from pipserver.inference.model.error_model import TINY
from pipserver.inference.model.growth import NODES, effective_variance
from pipserver.inference.model.mixture import components, correct
from pipserver.inference.model.parameters import Team
from pipserver.inference.model.pooled import Evidence
from pipserver.inference.panel import Floats, Panel
from pipserver.inference.sums import blocks, take


@dataclass(frozen=True)
class Correction:
    """One row for each datum."""

    adjusted: Floats
    variance: Floats
    sigma_h2: Floats  # at which equation 4 shrinks z as much as the model did
    decisive: Floats  # the chance that the datum is of a stronger kind than the scenario's ordinary ones


def correction(panel: Panel, team: Team, found: Evidence, sigma_h2: Floats) -> Correction:
    """`sigma_h2` is that of each datum's scenario, whether fitted or pinned."""
    mu, pinned = panel.pinned("mu")[panel.scenario], panel.pinned("sigma_h2")[panel.scenario]
    variance, sigma_h2 = found.grown(team, sigma_h2), sigma_h2.copy()
    uncertain = variance > 0

    # Any pin asks for equation 4 itself. With no error there is nothing to correct.
    adjusted = found.z * (1 - variance / (sigma_h2 + variance + ~uncertain))[:, None]
    if panel.k == 2 and len(data := (uncertain & ~np.isnan(mu)).nonzero()[0]):
        ln = equation_4(2 * found.z[data, 0], sigma_h2[data], variance[data], mu[data])
        adjusted[data] = np.outer(ln, [0.5, -0.5])

    decisive, shares = np.zeros(len(variance)), np.array(team.population.shares)
    mixed = (uncertain & found.modelled & np.isnan(mu) & np.isnan(pinned)).nonzero()[0]
    ordinary = _ordinary_variance(team, found, sigma_h2, variance)
    for data in blocks(mixed, panel.k * len(shares)):
        each = components(sigma_h2[data])
        error = found.grown(team, each, data)
        error[0] = ordinary[data]
        ln, chance = correct(take(found.z, data), found.q[data], shares, each, error)
        adjusted[data] = ln + team.easing * (found.naive[data] - ln) if team.easing else ln
        variance[data], decisive[data] = (chance * error).sum(axis=0), 1 - chance[0]
        lost = (chance * error / (each + error)).sum(axis=0)
        sigma_h2[data] = variance[data] * (1 - lost) / lost
    return Correction(adjusted, variance, sigma_h2 * found.present, decisive)


def _ordinary_variance(team: Team, found: Evidence, sigma_h2: Floats, variance: Floats) -> Floats:
    """v for an ordinary datum. Where error grows, several raters show how strong this one datum is."""
    several = (found.raters > 1).nonzero()[0]
    if not (team.growth.slope and len(several)):
        return variance
    rows, pooled, growth = found.rows, found.pool, team.growth.rescaled(team.scale**-2)
    count, scatter = rows.sum(pooled.sound), rows.sum(pooled.sound * pooled.residual / found.errors.single)
    own = variance.copy()
    for at in blocks(several, len(NODES)):
        own[at] = effective_variance(
            growth, found.q[at], found.variance[at] + TINY, sigma_h2[at] + TINY, count[at], scatter[at], rows.dimensions
        )
    return own
