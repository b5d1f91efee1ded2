"""What the estimates say of each datum, before the correction: z and v, with pins and known ratios applied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.error_model import TINY, Errors, errors
from pipserver.inference.model.growth import level
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.pooling import Pool, pool
from pipserver.inference.model.sittings import Sittings, counted, independent
from pipserver.inference.panel import Bools, Floats, Ints, Panel, mean_square

FAINT = 0.4  # the scale below which a datum's raters fade out


@dataclass(frozen=True)
class Evidence:
    # Per datum.
    naive: Floats
    z: Floats
    q: Floats  # q(z)
    variance: Floats  # v, before growth
    raters: Ints
    dilution: Floats  # Σ(1/n_a)/A²: v over σ_L², when that is pinned
    typical: Floats  # the typical q(y) of its scenario
    signal: Floats  # the part of that which is not error
    known: Bools
    modelled: Bools  # False where σ_L² is pinned

    # Per counted estimate.
    rows: Sittings
    errors: Errors
    pool: Pool

    @property
    def present(self) -> Bools:
        """The data of which anything is known."""
        return (self.raters > 0) | self.known

    def grown(self, team: Team, sigma_h2: Floats, data: Ints | slice = slice(None)) -> Floats:
        """The error variance of these data, (components, data), if they came from components with these σ_h².

        It follows the component and not z itself, which is what keeps L″ from falling as z grows.
        """
        if not team.growth.slope:
            return self.variance[data] + 0 * sigma_h2
        factor = level(team.growth, np.maximum(self.signal[data], sigma_h2 * team.scale**2))
        return self.variance[data] * np.where(self.modelled[data], factor, 1)


def evidence(panel: Panel, team: Team, strengths: Sequence[Strength]) -> Evidence:
    typical, quiet = np.array([(s.mean_square, s.quiet) for s in strengths]).reshape(-1, 2)[panel.scenario].T
    rows, signal = counted(panel), team.signal_share * typical + TINY
    error = errors(rows, panel.analysts, team, typical, quiet)
    pooled = pool(rows, error, team)
    raters, each, dilution = _plain_shares(rows)
    naive, variance = rows.sum(rows.y * each[:, None]), pooled.variance

    if not (panel.blind.all() and panel.counted.all()):
        # Agreement reached in sight of other numbers is averaged in, but must not lower the variance.
        blind = independent(panel)
        blind_raters, _, blind_dilution = _plain_shares(blind)
        vouched = pool(blind, errors(blind, panel.analysts, team, typical, quiet), team).variance
        alone = np.zeros(rows.size)  # with no blind estimate, the whole datum is worth its weakest sitting
        np.maximum.at(alone, rows.datum, error.single / (error.scale**2 + TINY))
        variance = np.maximum(variance, np.where(blind_raters > 0, vouched, alone))
        dilution = np.maximum(dilution, np.where(blind_raters > 0, blind_dilution, raters > 0))

    sigma_l2 = panel.pinned("sigma_l2")[panel.scenario]
    modelled, known = np.isnan(sigma_l2), ~np.isnan(panel.known[:, 0])
    # Dividing by a scale near 0 would turn the rare answer of someone who always types 1 into a vast one.
    heard = np.minimum(rows.sum(np.abs(pooled.weight) * error.scale**2) / FAINT, 1) ** 2 / team.scale
    z = np.where(known[:, None], panel.known, np.where(modelled[:, None], pooled.z * heard[:, None], naive))
    variance = np.where(modelled, (variance + team.shared_error * quiet) / team.scale**2, sigma_l2 * dilution)
    variance[known | (raters == 0)] = 0
    return Evidence(
        naive, z, mean_square(z), variance, raters, dilution, typical, signal, known, modelled, rows, error, pooled
    )


def _plain_shares(rows: Sittings) -> tuple[Ints, Floats, Floats]:
    """For the plain mean of analysts' means: each datum's raters, each estimate's share, and Σ share²."""
    raters = np.bincount(rows.datum[rows.first], minlength=rows.size)
    each = 1 / (np.bincount(rows.rating)[rows.rating] * raters[rows.datum])
    return raters, each, rows.sum(each**2)
