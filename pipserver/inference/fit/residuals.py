"""Squared residuals, and what they say of the shape of the team's errors: their growth and their tails."""

import math
from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.parameters import Growth, Team
from pipserver.inference.panel import Floats, Ints
from pipserver.inference.sums import divide, expected, total

WILD = 25  # a squared residual counts for at most this many variances, so that one typo cannot ruin an analyst

_CONSTANT = np.array([1, 0.9, 0.75, 0.6, 0.45, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02])  # the error left on no evidence
_TAIL_DF = np.array([4, 6, 10, 16, 30, 100])
_BINS = 6  # to each factor of e; residuals are counted in bins, so that a search costs no more passes over them


@dataclass(frozen=True)
class Residuals:
    """One row for each rating that could be compared with something."""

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


def fit_growth(residuals: Residuals, analysts: int) -> Growth:
    """The expected growth, with a penalty that keeps it at none until the residuals show some."""
    df, strength = residuals.df, residuals.strength + 1e-9
    if not len(df):
        return Growth()
    bins = np.round(np.log(strength * 1e9) * _BINS).astype(int)
    bin_df = total(bins, df, bins.max() + 1)
    middle = divide(total(bins, df * strength, len(bin_df)), bin_df)
    reach = float(middle[np.searchsorted(bin_df.cumsum(), 0.9901 * bin_df.sum())])
    middle = np.minimum(middle, reach)
    usual = float(bin_df @ middle / bin_df.sum())

    # Each analyst's own variance is divided out first, so that only growth within analysts counts.
    own, own_df = residuals.sums(analysts)
    squares = total(bins, df * residuals.tamed * ((own_df + 4) / (own + 4))[residuals.analyst], len(bin_df))
    levels = _CONSTANT[:, None] + (1 - _CONSTANT[:, None]) * middle / usual
    variance = (squares / levels).sum(axis=1) / df.sum() + 1e-6
    likelihood = -(np.log(levels) @ bin_df + df.sum() * np.log(variance)) / 2 - 4 * (_CONSTANT < 1)
    grows = 1 - expected(_CONSTANT, likelihood)
    return Growth(max(grows - 0.02, 0) / 0.98 / usual, usual, reach)  # next to none is none, which saves work


def fit_tail_df(residuals: Residuals, scale: Floats) -> float:
    """The degrees of freedom of a Student-t that has the residuals' variance, pooled towards the default."""
    # Someone who always types the same has residuals of 0, which would pass for a sharp peak between heavy tails.
    weight = residuals.df / residuals.dimensions * np.minimum(scale**2 + 1e-9, 1)[residuals.analyst]
    if not len(weight):
        return Team.tail_df
    ratio = residuals.ratio / residuals.level
    ratio = ratio / max(weight @ np.minimum(ratio, WILD) / weight.sum(), 0.5)
    likelihood = -(np.log(_TAIL_DF / Team.tail_df) ** 2)
    for d in np.bincount(residuals.dimensions).nonzero()[0]:
        here = residuals.dimensions == d
        count = np.bincount(np.round(np.log1p(ratio[here]) * 4 * _BINS).astype(int), weight[here])
        square = d * np.expm1(np.arange(len(count)) / (4 * _BINS))
        for index, df in enumerate(_TAIL_DF):
            constant = math.lgamma((df + d) / 2) - math.lgamma(df / 2) - d / 2 * math.log(df - 2)
            likelihood[index] += count @ (constant - (df + d) / 2 * np.log1p(square / (df - 2)))
    return 1 / expected(1 / _TAIL_DF, likelihood)
