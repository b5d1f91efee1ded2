"""What comparing estimates with repeats, with colleagues' and with known ratios says of each analyst's error.

This is the E step of the team's fit. Variances come from residuals about the pool, divided by their degrees of
freedom as in REML, so they rest on no assumption about how the true values are distributed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipserver.inference.fit.residuals import WILD, Residuals
from pipserver.inference.model.error_model import TINY, Errors
from pipserver.inference.model.growth import level, strength_of
from pipserver.inference.model.parameters import Team
from pipserver.inference.model.pooling import pool
from pipserver.inference.model.sittings import Sittings
from pipserver.inference.panel import Floats, Ints, Panel, mean_product, mean_square
from pipserver.inference.sums import runs, total

OUTLIER = 0.2  # a Student-t weight, over the mean for its datum, below which an estimate is taken for a typo


@dataclass(frozen=True)
class Sample:
    """The blind estimates of one panel."""

    rows: Sittings
    typical: Floats  # per datum
    known: Floats

    @classmethod
    def of(cls, panel: Panel, who: Ints, typical: Floats) -> "Sample":
        """`who` numbers the analysts across panels. Nothing is compared across a revision: each makes a new datum."""
        rows = panel.blind.nonzero()[0]
        rows = rows[np.lexsort((panel.revision[rows], panel.datum[rows]))]
        occasion, first = runs(panel.datum[rows], panel.revision[rows])
        datum = panel.datum[rows[first]]
        sittings = Sittings.of(occasion, who[panel.analyst[rows]], panel.y[rows], len(first))
        return cls(sittings, typical[panel.scenario[datum]], panel.known[datum])


class Totals(NamedTuple):
    """Sums for the team's own parameters, in pairs whose ratio is the estimate."""

    signal: float  # Σ (q(z) − v), weighted,
    typical: float  # and Σ typical q(y)
    known_product: float  # Σ z·L/v over known ratios,
    known_square: float  # and Σ L·L/v
    shared_product: float  # Σ of the products of two analysts' errors on a known ratio, weighted,
    shared_weight: float  # and the sum of the weights
    shared_df: float


class Slopes(NamedTuple):
    """Sums for each analyst's scale. m is what everything but their own rating says of a datum."""

    product: Floats  # Σ y·m/V
    precision: Floats  # Σ m·m/V
    own: Floats  # Σ q(y) of their ratings of shared data, in units of the scenario's typical q(y)
    others: Floats  # the same of their colleagues' ratings of those data
    df: Floats


@dataclass(frozen=True)
class Comparison:
    within: Residuals  # of repeats about their mean
    between: Residuals  # of ratings about the pool, on data with no known ratio
    against: Residuals  # of ratings about known ratios
    odds: Floats  # of each estimate being inverted
    slopes: Slopes
    totals: Totals


def compare(sample: Sample, team: Team, scale: Floats, noise: Floats, stable: Floats) -> Comparison:
    """`scale`, `noise` and `stable` are the current values for each analyst."""
    rows, typical, d = sample.rows, sample.typical + TINY, sample.rows.dimensions
    signal = team.signal_share * typical
    pooled = pool(rows, Errors(scale[rows.analyst], noise[rows.analyst], stable[rows.analyst]), team)
    known, answer = ~np.isnan(sample.known[:, 0]), np.nan_to_num(sample.known)
    # A large error passes for strong evidence, and so for growth, unless a known ratio says how strong it really is.
    apparent = strength_of(team.growth, mean_square(pooled.z), pooled.variance, signal)
    own = np.where(known, team.scale**2 * mean_square(answer), apparent)
    usual = level(team.growth, signal)

    # Ratings: the mean of each analyst's estimates, less slips and less any that lie far from others that agree.
    size, datum, analyst = len(rows.first), rows.datum[rows.first], rows.analyst[rows.first]
    standing = pooled.near * (rows.count / (rows.sum(pooled.near) + TINY))[rows.datum]
    sound = pooled.sound * np.minimum(standing / OUTLIER, 1) ** 2
    n = total(rows.rating, sound, size)
    y = total(rows.rating, rows.y * sound[:, None], size) / n[:, None]

    def residuals(square: Floats, df: Floats, strength: Floats) -> Residuals:
        at = (df > 1e-6).nonzero()[0]
        here = strength[datum[at]]
        return Residuals(
            analyst[at], square[at] / df[at], d * df[at], np.full(len(at), d), here, level(team.growth, here)
        )

    squares = total(rows.rating, sound * mean_square(rows.y - y[rows.rating]), size)
    within = residuals(squares / noise[analyst], n - total(rows.rating, sound**2, size) / n, own)

    beta, variance, present = scale[analyst], stable[analyst] + noise[analyst] / np.maximum(n, 1), np.minimum(n, 1)
    weight = present * beta / variance
    share, pull = weight * beta, y * weight[:, None]
    precision, pulls = total(datum, share, rows.size) + TINY, total(datum, pull, rows.size)

    # A known ratio is one more opinion, whose only error is the one that the team shares.
    trust = known / (team.shared_error + 1e-6 * (typical + 1 / precision))
    all_pulls = pulls + team.scale * answer * trust[:, None]
    square = present * mean_square(y - (all_pulls / (precision + trust)[:, None])[datum] * beta[:, None]) / variance
    df = present * (1 - (share + TINY) / (precision + trust)[datum])
    between, against = residuals(square, df * ~known[datum], own), residuals(square, df * known[datum], signal)

    # β is the slope of a rating on m, the best guess at the datum from everything but that rating.
    others = np.maximum(precision[datum] - share, 0) + np.where(known, trust, usual / signal)[datum]
    m = (all_pulls[datum] - pull) / others[:, None]
    near = total(rows.rating, sound * pooled.near, size) / n
    say = d * present * near / (usual[datum] * (variance + beta**2 / others))
    say *= 1 + known[datum]  # colleagues may share a misreading, so a known ratio calls for half the caution
    size_of, colleagues = np.minimum(mean_square(y) / typical[datum], WILD), np.bincount(datum)[datum] - 1
    theirs = (total(datum, size_of, rows.size)[datum] - size_of) / np.maximum(colleagues, 1)
    columns = (
        say * mean_product(y, m),
        say * mean_square(m),
        size_of * (colleagues > 0),
        theirs,
        1.0 * d * (colleagues > 0),
    )
    slopes = Slopes(*(total(analyst, column, len(scale)) for column in columns))

    z, v = pulls / precision[:, None], usual / precision
    clear, sure = d * typical / (typical + v) ** 2, known * d / (v + team.shared_error * usual)
    miss = pull - team.scale * answer[datum] * share[:, None]
    products = (mean_square(total(datum, miss, rows.size)) - total(datum, mean_square(miss), rows.size)) / precision**2
    pairs = (
        known * (np.bincount(datum, minlength=rows.size) > 1) * (1 - total(datum, share**2, rows.size) / precision**2)
    )
    totals = Totals(
        signal=clear @ (np.minimum(mean_square(z), WILD * (typical + v)) - v),
        typical=clear @ typical,
        known_product=sure @ mean_product(z, answer),
        known_square=sure @ mean_square(answer),
        shared_product=sure @ products,
        shared_weight=sure @ (usual * pairs),
        shared_df=d * pairs.sum(),
    )
    return Comparison(within, between, against, pooled.odds, slopes, totals)
