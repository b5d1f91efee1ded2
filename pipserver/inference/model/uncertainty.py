"""How much each datum's L″ could move because the parameters are fitted and not known, by the delta method."""

import numpy as np

from pipserver.inference.model.correction import Correction
from pipserver.inference.model.error_model import TINY, parameters_of
from pipserver.inference.model.parameters import Team
from pipserver.inference.model.pooled import Evidence
from pipserver.inference.model.repeats import POOLING
from pipserver.inference.panel import Floats, Panel

# Slips, tails and growth are handled approximately. These allowances for that were sized by simulation: shares of v,
SHAPE, SLIP_SHAPE, GROWTH_SHAPE = 0.002, 2.0, 0.04
GROWTH_BIAS = 0.06  # and a share of L″


def uncertainty(panel: Panel, team: Team, found: Evidence, made: Correction, doubt: Floats) -> tuple[Floats, Floats]:
    """Each datum's swing and spread. `doubt` is the variance of ln σ_h² in its scenario."""
    rows, pooled, free = found.rows, found.pool, found.modelled & ~found.known
    # L″ = z·σ_h²/(σ_h² + v), so a relative error in σ_h² or in v moves it by the share that is lost.
    # σ_h² is fitted as what v leaves over, so an error in v counts again through it.
    lost = made.variance / (made.sigma_h2 + made.variance + TINY)
    team_doubt = 2 / (team.df + team.compared + POOLING)
    relative = lost**2 * doubt + free * (np.minimum(lost / (1 - lost + TINY), 1) ** 2 * team_doubt + team.scale_doubt)
    grows = team.growth.slope * team.growth.usual
    relative += free * (GROWTH_BIAS * grows) ** 2
    swing = made.adjusted * np.sqrt(np.minimum(relative, 1))[:, None]

    # An error in one analyst's variance moves z towards or away from their rating; one in their scale stretches it.
    error_doubt, scale_doubt = parameters_of(team, panel.analysts, "doubt", "scale_doubt").take(rows.analyst, axis=1)
    stretch = ((lost[rows.datum] * found.errors.scale) ** 2 * error_doubt + scale_doubt) * found.q[rows.datum]
    moved = pooled.weight * rows.rating_sum(pooled.weight) * (pooled.residual * error_doubt / team.scale**2 + stretch)
    shape = (SHAPE + SLIP_SHAPE * team.slip_rate + GROWTH_SHAPE * grows) * made.variance
    return swing, free * (1 - lost) ** 2 * (rows.sum(moved) + shape)
