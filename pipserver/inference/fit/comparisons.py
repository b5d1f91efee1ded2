"""The E step of the fit: what repeats, colleagues and known ratios say of each analyst's error.

Variances come from residuals about the pool, divided by their degrees of freedom as in REML, so they rest on no
assumption about how the true values are distributed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipserver.inference.fit.residuals import WILD, Residuals
from pipserver.inference.model.estimates import Estimates
from pipserver.inference.model.growth import strength_of
from pipserver.inference.model.lookup import Errors, Teams
from pipserver.inference.model.pooling import Pool, pool
from pipserver.inference.panel import TINY, Bools, Floats, Ints, Panel, mean_product, mean_square
from pipserver.inference.sums import runs, take, total

OUTLIER = 0.2  # a Student-t weight, over the mean for its datum, below which an estimate is taken for a typo


@dataclass(frozen=True)
class BlindSample:
    """The blind estimates of one panel. Nothing is compared across a revision, so each makes a new datum."""

    rows: Estimates

    # Per datum.
    team: Ints
    typical: Floats  # the typical q(y) of its scenario
    known: Bools
    answer: Floats  # (data, K): its known ratio, or zeros
    answer_variance: Floats

    @classmethod
    def of(cls, panel: Panel, team: Ints, typical: Floats) -> "BlindSample":
        """`team` and `typical` are those of each scenario."""
        rows = panel.blind.nonzero()[0]
        if panel.revision.any():
            rows = rows[np.lexsort((panel.revision[rows], panel.datum[rows]))]
        occasion, first = runs(panel.datum[rows], panel.revision[rows])
        datum = panel.datum[rows[first]]
        scenario, answer = panel.scenario[datum], panel.known[datum]
        return cls(
            rows=Estimates.of(panel, rows, occasion, len(first)),
            team=team[scenario],
            typical=typical[scenario] + TINY,
            known=~np.isnan(answer[:, 0]),
            answer=np.nan_to_num(answer),
            answer_variance=panel.known_doubt[datum],
        )


class TeamSums(NamedTuple):
    """Sums for each team's own parameters, in pairs whose ratio is the estimate."""

    signal: Floats  # Σ (q(z) − v), weighted,
    typical: Floats  # and Σ typical q(y)
    known_product: Floats  # Σ z·L/v over known ratios,
    known_square: Floats  # and Σ L·L/v
    shared_product: Floats  # Σ of the products of two analysts' errors on a known ratio, weighted,
    shared_weight: Floats  # and the sum of the weights
    shared_df: Floats


class Slopes(NamedTuple):
    """Sums for each analyst's scale. m is what everything but their own rating says of a datum."""

    product: Floats  # Σ y·m/V
    precision: Floats  # Σ m·m/V
    own: Floats  # Σ q(y) of their ratings of shared data, in units of the scenario's typical q(y)
    others: Floats  # the same of their colleagues' ratings of those data
    df: Floats


@dataclass(frozen=True)
class Compared:
    within: Residuals  # of repeats about their mean
    between: Residuals  # of ratings about the pool, on data with no known ratio
    against: Residuals  # of ratings about known ratios
    slip_odds: Floats  # of each estimate
    slopes: Slopes
    team_sums: TeamSums


class _Ratings(NamedTuple):
    """One row for each analyst's estimates of one datum, less slips and typos."""

    datum: Ints
    analyst: Ints
    y: Floats  # (ratings, K): their mean
    squares: Floats  # Σ q of the estimates about that mean,
    repeats: Floats  # which has this many degrees of freedom in each dimension
    present: Floats  # 1, or less when even the best of the estimates is in doubt
    near: Floats  # the Student-t weight
    scale: Floats  # β
    variance: Floats  # V
    precision: Floats  # β²/V
    pull: Floats  # (ratings, K): β·y/V


class _Consensus(NamedTuple):
    """One row for each datum. A known ratio is one more opinion, whose error is its own and the one the team shares."""

    precision: Floats  # Σ β²/V over its ratings
    pull: Floats  # (data, K): Σ β·y/V
    answer_precision: Floats  # 0 where there is no known ratio
    pull_with_answer: Floats  # (data, K)


def compare(sample: BlindSample, errors: Errors, of_teams: Teams) -> Compared:
    """Compares the estimates under the current `errors` of each analyst, and parameters of each team."""
    rows, teams = sample.rows, of_teams.at(sample.team)
    pooled = pool(rows, errors.at(rows.analyst), teams.at(rows.datum))
    ratings = _ratings(rows, pooled, errors)
    consensus = _consensus(sample, ratings, teams)

    # A large error passes for strong evidence, and so for growth, unless a known ratio says how strong it really is.
    expected_strength = teams.signal_share * sample.typical
    apparent = strength_of(teams, mean_square(pooled.z), pooled.variance, expected_strength)
    strength = np.where(sample.known, teams.scale**2 * mean_square(sample.answer), apparent)

    def residuals(square: Floats, df: Floats, strength: Floats) -> Residuals:
        at = (df > 1e-6).nonzero()[0]
        datum, d = ratings.datum[at], rows.dimensions
        return Residuals(
            team=sample.team[datum],
            analyst=ratings.analyst[at],
            ratio=square[at] / df[at],
            df=d * df[at],
            dimensions=np.full(len(at), d),
            strength=strength[datum],
            level=teams.level(strength)[datum],
        )

    square, df = _about_consensus(ratings, consensus)
    known, level = sample.known[ratings.datum], teams.level(expected_strength)
    return Compared(
        within=residuals(ratings.squares / errors.noise[ratings.analyst], ratings.repeats, strength),
        between=residuals(square, df * ~known, strength),
        against=residuals(square, df * known, expected_strength),
        slip_odds=pooled.odds,
        slopes=_slopes(sample, ratings, consensus, level, expected_strength, len(errors.scale)),
        team_sums=_team_sums(sample, ratings, consensus, level, teams, len(of_teams.scale)),
    )


def _ratings(rows: Estimates, pooled: Pool, errors: Errors) -> _Ratings:
    size, analyst = len(rows.first), rows.analyst[rows.first]
    standing = pooled.near * (rows.count / (rows.sum(pooled.near) + TINY))[rows.datum]
    sound = pooled.sound * np.minimum(standing / OUTLIER, 1) ** 2
    count = total(rows.rating, sound, size)
    y = total(rows.rating, rows.y * sound[:, None], size) / count[:, None]

    scale, noise, stable = errors.at(analyst)
    variance, present = stable + noise / np.maximum(count, 1), np.minimum(count, 1)
    weight = present * scale / variance
    return _Ratings(
        datum=rows.datum[rows.first],
        analyst=analyst,
        y=y,
        squares=total(rows.rating, sound * mean_square(rows.y - take(y, rows.rating)), size),
        repeats=count - total(rows.rating, sound**2, size) / count,
        present=present,
        near=total(rows.rating, sound * pooled.near, size) / count,
        scale=scale,
        variance=variance,
        precision=weight * scale,
        pull=y * weight[:, None],
    )


def _consensus(sample: BlindSample, ratings: _Ratings, teams: Teams) -> _Consensus:
    size = sample.rows.size
    precision, pull = total(ratings.datum, ratings.precision, size) + TINY, total(ratings.datum, ratings.pull, size)
    next_to_none = 1e-6 * (sample.typical + 1 / precision)
    answer_precision = sample.known / (teams.shared_error + teams.scale**2 * sample.answer_variance + next_to_none)
    answer_pull = sample.answer * (teams.scale * answer_precision)[:, None]
    return _Consensus(precision, pull, answer_precision, pull + answer_pull)


def _about_consensus(ratings: _Ratings, consensus: _Consensus) -> tuple[Floats, Floats]:
    """Each rating's squared residual in variances, and its degrees of freedom: 1 less its own leverage."""
    precision = consensus.precision + consensus.answer_precision
    predicted = take(consensus.pull_with_answer / precision[:, None], ratings.datum) * ratings.scale[:, None]
    leverage = (ratings.precision + TINY) / precision[ratings.datum]
    return ratings.present * mean_square(ratings.y - predicted) / ratings.variance, ratings.present * (1 - leverage)


def _slopes(
    sample: BlindSample, ratings: _Ratings, consensus: _Consensus, level: Floats, strength: Floats, analysts: int
) -> Slopes:
    """β is the slope of a rating on the best guess at its datum from everything but that rating."""
    datum, d = ratings.datum, sample.rows.dimensions
    outside_precision = np.where(sample.known, consensus.answer_precision, 0) + ~sample.known * level / strength
    guess_precision = np.maximum(consensus.precision[datum] - ratings.precision, 0) + outside_precision[datum]
    guess = (take(consensus.pull_with_answer, datum) - ratings.pull) / guess_precision[:, None]
    residual_variance = level[datum] * (ratings.variance + ratings.scale**2 / guess_precision)
    weight = d * ratings.present * ratings.near / residual_variance
    weight *= 1 + sample.known[datum]  # colleagues may share a misreading, so a known ratio calls for half the caution

    size, colleagues = np.minimum(mean_square(ratings.y) / sample.typical[datum], WILD), np.bincount(datum)[datum] - 1
    colleagues_size = (total(datum, size, sample.rows.size)[datum] - size) / np.maximum(colleagues, 1)
    for_each_rating = Slopes(
        product=weight * mean_product(ratings.y, guess),
        precision=weight * mean_square(guess),
        own=size * (colleagues > 0),
        others=colleagues_size,
        df=1.0 * d * (colleagues > 0),
    )
    return Slopes._make(total(ratings.analyst, column, analysts) for column in for_each_rating)


def _team_sums(
    sample: BlindSample, ratings: _Ratings, consensus: _Consensus, level: Floats, teams: Teams, size: int
) -> TeamSums:
    d, typical = sample.rows.dimensions, sample.typical
    z, v = consensus.pull / consensus.precision[:, None], level / consensus.precision
    signal_weight = d * typical / (typical + v) ** 2
    answer_variance = teams.scale**2 * sample.answer_variance
    answer_weight = sample.known * d / (v + teams.shared_error * level + answer_variance)
    products, pairs = _products_of_errors(sample, ratings, consensus, teams)
    for_each_datum = TeamSums(
        signal=signal_weight * (np.minimum(mean_square(z), WILD * (typical + v)) - v),
        typical=signal_weight * typical,
        known_product=answer_weight * mean_product(z, sample.answer),
        known_square=answer_weight * mean_square(sample.answer),
        shared_product=answer_weight * (products - pairs * answer_variance),
        shared_weight=answer_weight * level * pairs,
        shared_df=d * pairs * v / (v + answer_variance),
    )
    return TeamSums._make(total(sample.team, column, size) for column in for_each_datum)


def _products_of_errors(
    sample: BlindSample, ratings: _Ratings, consensus: _Consensus, teams: Teams
) -> tuple[Floats, Floats]:
    """For each datum with a known ratio: Σ w·w′·e·e′ over pairs of different raters, and Σ w·w′."""
    datum, size = ratings.datum, sample.rows.size
    if not sample.known.any():
        return np.zeros(size), np.zeros(size)
    share = ratings.precision / consensus.precision[datum]
    right = (sample.answer * teams.scale[:, None])[datum]
    error = ratings.pull / consensus.precision[datum, None] - right * share[:, None]
    products = mean_square(total(datum, error, size)) - total(datum, mean_square(error), size)
    several = sample.known & (np.bincount(datum, minlength=size) > 1)
    return several * products, several * (1 - total(datum, share**2, size))
