"""What the residuals say of the shape of each team's errors: their growth, their tails, and the rate of slips.

Residuals are counted in bins, so that a search over a grid costs no more passes over them.
"""

import math
from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.parameters import Team
from pipserver.inference.panel import Floats, Ints
from pipserver.inference.sums import cells, divide, normalised, running, total

WILD = 25  # a squared residual counts for at most this many variances, so that one typo cannot ruin an analyst

_BINS = 6  # to each factor of e
_CONSTANT = np.array([1, 0.9, 0.75, 0.6, 0.45, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02])  # the error left on no evidence
_TAIL_DF = np.array([4, 6, 10, 16, 30, 100])
_SLIP_RATES = np.geomspace(0.001, 0.05, 12)  # beyond the last, disagreement over direction is plain error


@dataclass(frozen=True)
class Residuals:
    """One row for each rating that could be compared with something."""

    team: Ints
    analyst: Ints
    ratio: Floats  # the squared residual over its expected size on evidence of the usual strength
    df: Floats
    dimensions: Ints
    strength: Floats  # the datum's q(L), as far as it can be told
    level: Floats  # what `ratio` should be at that strength

    @property
    def tamed(self) -> Floats:
        return np.minimum(self.ratio, WILD * np.maximum(self.level, 1))

    def sums(self, analysts: int) -> tuple[Floats, Floats]:
        """For each analyst, the sum of squares in units of their current variance, and its degrees of freedom."""
        return total(self.analyst, self.df * self.tamed / self.level, analysts), total(self.analyst, self.df, analysts)

    def comparisons(self, teams: int) -> Floats:
        """How many comparisons each team has made, whatever the number of hypotheses."""
        return total(self.team, self.df / self.dimensions, teams)


def fit_growth(residuals: Residuals, analysts: int, teams: int) -> tuple[Floats, Floats, Floats]:
    """Each team's slope, usual strength and reach. A penalty keeps growth at none until the residuals show some."""
    df, strength = residuals.df, residuals.strength + 1e-9
    cell, team, _ = cells(residuals.team, np.round(np.log(strength * 1e9) * _BINS).astype(int))
    cell_df, team_df = total(cell, df, len(team)), total(residuals.team, df, teams)
    middle = total(cell, df * strength, len(team)) / cell_df

    reach = np.where(team_df > 0, np.inf, 1.0)
    beyond = running(team, cell_df) >= 0.9901 * team_df[team]
    np.minimum.at(reach, team[beyond], middle[beyond])
    middle = np.minimum(middle, reach[team])
    usual = np.where(team_df > 0, divide(total(team, cell_df * middle, teams), team_df), 1.0)

    # Each analyst's own variance is divided out first, so that only growth within analysts counts.
    own, own_df = residuals.sums(analysts)
    squares = total(cell, df * residuals.tamed * ((own_df + 4) / (own + 4))[residuals.analyst], len(team))
    levels = _CONSTANT + (1 - _CONSTANT) * (middle / usual[team])[:, None]
    variance = divide(total(team, squares[:, None] / levels, teams), team_df[:, None]) + 1e-6
    misfit = total(team, np.log(levels) * cell_df[:, None], teams) + team_df[:, None] * np.log(variance)
    grows = 1 - normalised(-misfit / 2 - 4 * (_CONSTANT < 1)) @ _CONSTANT
    slope = np.maximum(grows - 0.02, 0) / 0.98 / usual  # next to none is none, which saves work
    return slope * (team_df > 0), usual, reach


def fit_tail_df(residuals: Residuals, scale: Floats, teams: int) -> Floats:
    """For each team, the degrees of freedom of a Student-t with the residuals' variance, pooled towards the default."""
    # Someone who always types the same has residuals of 0, which would pass for a sharp peak between heavy tails.
    weight = residuals.df / residuals.dimensions * np.minimum(scale**2 + 1e-9, 1)[residuals.analyst]
    ratio = residuals.ratio / residuals.level
    usual = divide(total(residuals.team, weight * np.minimum(ratio, WILD), teams), total(residuals.team, weight, teams))
    ratio = np.minimum(ratio / np.maximum(usual, 0.5)[residuals.team], 1e6)

    likelihood = np.tile(-(np.log(_TAIL_DF / Team.tail_df) ** 2), (teams, 1))
    for d in np.bincount(residuals.dimensions).nonzero()[0]:
        here = residuals.dimensions == d
        cell, team, bins = cells(residuals.team[here], np.round(np.log1p(ratio[here]) * 4 * _BINS).astype(int))
        square = d * np.expm1(bins / (4 * _BINS))
        constant = [math.lgamma((df + d) / 2) - math.lgamma(df / 2) - d / 2 * math.log(df - 2) for df in _TAIL_DF]
        density = constant - (_TAIL_DF + d) / 2 * np.log1p(square[:, None] / (_TAIL_DF - 2))
        likelihood += total(team, total(cell, weight[here], len(team))[:, None] * density, teams)
    return 1 / (normalised(likelihood) @ (1 / _TAIL_DF))


def fit_slip_rate(team: Ints, odds: Floats, teams: int) -> Floats:
    """Each team's share of inverted estimates, from every estimate's team and `slip_odds`, pooled to the default."""
    cell, team, bins = cells(team, np.round(8 * (np.clip(odds, -10, 10) + 10)).astype(int))
    density = np.log1p(_SLIP_RATES * np.expm1(bins / 8 - 10)[:, None])
    likelihood = total(team, np.bincount(cell).astype(float)[:, None] * density, teams)
    return np.exp(normalised(likelihood - np.log(_SLIP_RATES / Team.slip_rate) ** 2 / 2) @ np.log(_SLIP_RATES))
