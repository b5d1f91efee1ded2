"""What the estimates say of each datum, before the correction: z and v, with pins and known ratios applied.

Two accounts are blended. The *stated* one takes the plain mean, with the σ_L² that was pinned or configured, or else
with no error at all. The *measured* one is the team model. The team's phase is the weight of the second.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.estimates import Estimates, counted, independent
from pipserver.inference.model.lookup import Errors, Teams, look_up, plausible_error
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.pooling import Pool, pool
from pipserver.inference.panel import TINY, Bools, Floats, Ints, Panel, mean_square

FAINT = 0.4  # the scale below which a datum's raters fade out


@dataclass(frozen=True)
class Pooled:
    # Per datum.
    naive: Floats  # (data, K): L′
    z: Floats  # (data, K)
    q: Floats  # q(z)
    phase: Floats  # the weight of the measured account
    measured: Floats  # v by the measured account, before growth
    stated: Floats  # v by the stated account
    raters: Ints
    dilution: Floats  # Σ(1/n_a)/A²: the stated v over σ_L²
    typical: Floats  # the typical q(y) of its scenario
    known: Bools
    modelled: Bools  # False where σ_L² is pinned
    teams: Teams

    # Per counted estimate.
    rows: Estimates
    errors: Errors
    pool: Pool

    @property
    def present(self) -> Bools:
        """The data of which anything is known."""
        return (self.raters > 0) | self.known

    @property
    def estimated(self) -> Bools:
        """The data that rest on the analysts' estimates."""
        return (self.raters > 0) & ~self.known

    def blend(self, measured: Floats, data: Ints | slice = slice(None)) -> Floats:
        """The v in use for these data, given their v by the measured account."""
        return self.phase[data] * measured + (1 - self.phase[data]) * self.stated[data]

    def grown(self, sigma_h2: Floats, data: Ints | slice = slice(None)) -> Floats:
        """The v in use for these data, (components, data), if they came from components with these σ_h².

        It follows the component and not z itself, which is what keeps L″ from falling as z grows.
        """
        teams = self.teams.at(data)
        if not teams.slope.any():
            return self.blend(self.measured[data], data) + 0 * sigma_h2
        strength = np.maximum(teams.signal_share * self.typical[data], sigma_h2 * teams.scale**2)
        return self.blend(self.measured[data] * teams.level(strength), data)


def pool_panel(panel: Panel, team_of_each: Sequence[Team], strengths: Sequence[Strength]) -> Pooled:
    """Pools every datum. There is a team and a strength for each scenario."""
    typical, quiet = np.array([(s.mean_square, s.quiet) for s in strengths]).reshape(-1, 2)[panel.scenario].T
    teams, fitted = look_up(panel, team_of_each)
    teams = teams.at(panel.scenario)
    # Until error is measured, a guess stands in for it, though only to tell which estimates look inverted.
    guess = plausible_error(typical) * (teams.phase == 0) + TINY
    errors = Errors(
        fitted.scale, fitted.noise * quiet[panel.datum] + guess[panel.datum], fitted.stable * quiet[panel.datum]
    )

    rows = counted(panel)
    own = errors.at(rows.source)
    pooled = pool(rows, own, teams.at(rows.datum))
    raters, share, dilution = _plain_shares(rows)
    naive, variance = rows.sum(rows.y * share[:, None]), pooled.variance

    if not (panel.blind.all() and panel.counted.all()):
        # Agreement reached in sight of other numbers is averaged in, but must not lower the variance.
        blind = independent(panel)
        blind_raters, _, blind_dilution = _plain_shares(blind)
        vouched = pool(blind, errors.at(blind.source), teams.at(blind.datum)).variance
        alone = np.zeros(rows.size)  # with no blind estimate, the whole datum is worth its weakest sitting
        np.maximum.at(alone, rows.datum, own.single / (own.scale**2 + TINY))
        variance = np.maximum(variance, np.where(blind_raters > 0, vouched, alone))
        dilution = np.maximum(dilution, np.where(blind_raters > 0, blind_dilution, raters > 0))

    pin = panel.pinned("sigma_l2")[panel.scenario]
    modelled, known = np.isnan(pin), ~np.isnan(panel.known[:, 0])
    estimated = (raters > 0) & ~known
    phase = teams.phase * (modelled & estimated)
    # Dividing by a scale near 0 would turn the rare answer of someone who always types 1 into a vast one.
    heard = np.minimum(rows.sum(np.abs(pooled.weight) * own.scale**2) / FAINT, 1) ** 2
    z = naive + phase[:, None] * (pooled.z * (heard / teams.scale)[:, None] - naive)
    z = np.where(known[:, None], panel.known, z)
    return Pooled(
        naive=np.where(raters[:, None] > 0, naive, z),
        z=z,
        q=mean_square(z),
        phase=phase,
        measured=estimated * (variance + teams.shared_error * quiet) / teams.scale**2,
        stated=estimated * np.where(modelled, teams.assumed, pin) * dilution,
        raters=raters,
        dilution=dilution,
        typical=typical,
        known=known,
        modelled=modelled,
        teams=teams,
        rows=rows,
        errors=own,
        pool=pooled,
    )


def _plain_shares(rows: Estimates) -> tuple[Ints, Floats, Floats]:
    """For the plain mean of analysts' means: each datum's raters, each estimate's share, and Σ share²."""
    raters = np.bincount(rows.datum[rows.first], minlength=rows.size)
    share = 1 / (np.bincount(rows.rating)[rows.rating] * raters[rows.datum])
    return raters, share, rows.sum(share**2)
