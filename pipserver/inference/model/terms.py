"""What each datum adds to the naive posterior, to the adjusted one, and to the range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipserver.inference.model.correction import Correction, correction
from pipserver.inference.model.lookup import POOLING, for_each_scenario
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.pooled import Pooled, pool_panel
from pipserver.inference.model.slips import slip_chance, slip_odds_against
from pipserver.inference.panel import Bools, Floats, Ints, Panel
from pipserver.inference.sums import join

SUSPECT = 0.25  # the chance of being inverted at which an estimate is flagged; two that contradict each other share 1
UNMEASURED = 0.4  # the variance of a rater's own error, over the evidence's q, to allow for until it is measured
LARGEST_SIZE = 10  # Error levels off at about this q: someone who says 300,000 does not mean 1/300.
SCALE_DOUBT = 0.12**2  # the most that is allowed for the variance of the log of the team's scale


@dataclass(frozen=True)
class Terms:
    """One row for each datum, all zeros where there is nothing to count. The first five are summed over data."""

    naive: Floats  # (data, K): L′, the plain mean over analysts, or with none, the known ratio
    adjusted: Floats  # (data, K): L″
    spread: Floats  # Var(L | estimates): what the correction leaves unknown of the true ratio
    allowance: Floats  # the variance of error that is plausible, but was not measured and so not corrected
    swing: Floats  # (data, K): one standard deviation of doubt in the parameters, which moves all data together
    variance: Floats  # v, the error variance of the pooled estimate
    sigma_h2: Floats  # the σ_h² at which equation 4 shrinks the pooled estimate as much as the model did
    raters: Ints
    dilution: Floats  # Σ(1/n_a)/A²: v over σ_L², when that is pinned
    disagreement: Floats  # how far the raters differ, in standard errors
    suspect: Bools  # one of its estimates may well be inverted


def terms(panel: Panel, team: Team | Sequence[Team], strengths: Sequence[Strength]) -> Terms:
    """Each datum's terms, from its own estimates and the parameters alone."""
    teams = for_each_scenario(panel, team)
    return join([_terms(piece, teams[scenarios], strengths[scenarios]) for piece, scenarios in panel.pieces()])


def _terms(panel: Panel, teams: Sequence[Team], strengths: Sequence[Strength]) -> Terms:
    found, made = assess(panel, teams, strengths)
    rows = found.rows
    scatter = rows.sum(found.pool.residual / found.pool.expected / np.bincount(rows.rating)[rows.rating])
    spread, allowance = _doubts(found, made)
    return Terms(
        naive=found.naive,
        adjusted=made.adjusted,
        spread=spread + found.known * panel.known_doubt,
        allowance=allowance,
        swing=_swing(panel, strengths, found, made),
        variance=made.variance,
        sigma_h2=made.sigma_h2,
        raters=found.raters,
        dilution=found.dilution,
        disagreement=np.sqrt(scatter * (found.raters > 1) / np.maximum(found.raters - 1, 1)),
        suspect=np.bincount(rows.datum[suspects(panel, found)], minlength=rows.size) > 0,
    )


def assess(panel: Panel, teams: Sequence[Team], strengths: Sequence[Strength]) -> tuple[Pooled, Correction]:
    """Pools and corrects each datum. There is a team and a strength for each scenario."""
    fitted, stretch = np.array([(s.sigma_h2, s.stretch) for s in strengths]).reshape(-1, 2).T
    pinned = panel.pinned("sigma_h2")
    found = pool_panel(panel, teams, strengths)
    made = correction(panel, found, np.where(np.isnan(pinned), fitted, pinned)[panel.scenario])
    factor = np.where(made.free, stretch[panel.scenario], 1)
    return found, replace(made, adjusted=made.adjusted * factor[:, None])


def _doubts(found: Pooled, made: Correction) -> tuple[Floats, Floats]:
    """The spread and the allowance of each estimated datum. A pinned σ_L² is all the error there is."""
    size = (found.estimated & found.modelled) * (found.q + found.typical) / 2
    size /= np.hypot(1, size / LARGEST_SIZE)
    uncorrected = (1 - found.phase) * np.maximum(UNMEASURED * size * found.dilution - found.stated, 0)
    # Error that raters share is corrected as far as the datum is shrunk, and only so far can it hide evidence.
    shared, corrected = found.teams.unseen_error * size, np.sqrt(made.lost)
    return (1 - made.lost) * made.variance + corrected * shared, uncorrected + (1 - corrected) * shared


def _swing(panel: Panel, strengths: Sequence[Strength], found: Pooled, made: Correction) -> Floats:
    """By the delta method. L″ = z·σ_h²/(σ_h² + v), so a relative error in σ_h² or v moves it by the share lost."""
    doubt = np.where(np.isnan(panel.pinned("sigma_h2")), [strength.doubt for strength in strengths], 0)
    team_doubt = made.lost**2 * 2 / (found.teams.df + POOLING) + np.minimum(found.teams.scale_doubt, SCALE_DOUBT)
    relative = made.lost**2 * doubt[panel.scenario] + (found.estimated & found.modelled) * team_doubt
    return made.adjusted * np.sqrt(np.minimum(relative, 1))[:, None]


def suspects(panel: Panel, found: Pooled) -> Bools:
    """Which counted estimates may well be inverted, on the word of the known ratio or else of the other estimates."""
    rows, odds = found.rows, found.pool.odds
    teams = found.teams.at(rows.datum)
    if found.known.any():
        scale = found.errors.scale * teams.scale
        variance = found.errors.single * teams.level(found.q[rows.datum] * teams.scale**2)
        against = slip_odds_against(rows, scale, variance + scale**2 * panel.known_doubt[rows.datum], found.z)
        odds = np.where(found.known[rows.datum], against, odds)
    return slip_chance(odds, teams.slip_rate) >= SUSPECT
