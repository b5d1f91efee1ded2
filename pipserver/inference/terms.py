"""What each datum adds to the naive and to the adjusted posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.groups import divide, total
from pipserver.inference.panel import Floats, Ints, Panel, mean_square
from pipserver.inference.parameters import Analyst, Strength, Team
from pipserver.inference.ratings import ratings
from pipserver.inference.repeats import assumed_error, pooled_error


@dataclass(frozen=True)
class Terms:
    """One row for each datum, all zeros where there is nothing to count."""

    naive: Floats  # (data, K): L′, the plain mean over analysts
    adjusted: Floats  # (data, K): L″
    swing: Floats  # (data, K): parameter uncertainty that moves all data together; sum it
    spread: Floats  # parameter uncertainty that is independent across data, a variance; sum it
    variance: Floats  # v, the error variance of the pooled estimate
    sigma_h2: Floats  # the σ_h² in effect for this datum
    raters: Ints
    disagreement: Floats  # how far the raters differ, in standard errors


def terms(panel: Panel, team: Team, strengths: Sequence[Strength]) -> Terms:
    """Each datum's terms, from its own estimates and the parameters alone."""
    size, rated = len(panel.scenario), ratings(panel)
    analysts = [team.analysts.get(name, Analyst()) for name in panel.analysts]
    squares, df = (np.array([getattr(a, key) for a in analysts], float)[rated.analyst] for key in ("squares", "df"))
    assumed = assumed_error(team, np.array([s.mean_square for s in strengths]))[panel.scenario][rated.datum]
    weight = rated.sittings / np.maximum(pooled_error(team, squares, df, assumed), 1e-12)
    raters = np.bincount(rated.datum, minlength=size)
    count = np.maximum(raters, 1.0)
    naive = total(rated.datum, rated.y, size) / count[:, None]
    variance = divide(np.minimum(raters, 1.0), total(rated.datum, weight, size))
    z = total(rated.datum, rated.y * weight[:, None], size) * variance[:, None]
    scatter = total(rated.datum, weight * mean_square(rated.y - z[rated.datum]), size)

    mu, sigma_h2, sigma_l2 = (panel.pinned(name)[panel.scenario] for name in ("mu", "sigma_h2", "sigma_l2"))
    sigma_h2 = np.where(np.isnan(sigma_h2), np.array([s.sigma_h2 for s in strengths])[panel.scenario], sigma_h2)
    free = np.isnan(sigma_l2)
    z = np.where(free[:, None], z, naive)
    variance = np.where(free, variance, sigma_l2 * total(rated.datum, 1 / rated.sittings, size) / count**2)
    lost = divide(variance, sigma_h2 + variance)
    adjusted = z * (1 - lost)[:, None]
    if panel.k == 2:
        adjusted += np.where(np.isnan(mu), 0, (mu - sigma_h2 / 2) * lost)[:, None] * [0.5, -0.5]
    known = ~np.isnan(panel.known[:, 0])
    adjusted[known], variance[known], lost[known] = panel.known[known], 0, 0
    return Terms(
        naive=naive,
        adjusted=adjusted,
        swing=adjusted * (lost * free / 2)[:, None],
        spread=np.zeros(size),
        variance=variance,
        sigma_h2=sigma_h2 * (raters > 0),
        raters=raters,
        disagreement=np.sqrt(divide(scatter * (raters > 1), raters - 1.0)),
    )
