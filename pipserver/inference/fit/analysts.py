"""The M step of the fit: each analyst's error and scale, pooled towards their team as far as the data are thin."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipserver.inference.fit.comparisons import BlindSample, Compared, Slopes, TeamSums, compare
from pipserver.inference.fit.residuals import Residuals, fit_growth, fit_slip_rate, fit_tail_df
from pipserver.inference.model.lookup import POOLING, Errors, Teams, plausible_error
from pipserver.inference.model.parameters import SCALE_SPREAD, UNSEEN, Team
from pipserver.inference.panel import TINY, Floats, Ints
from pipserver.inference.sums import divide, join, mean, total

ROUNDS = 8
HALFWAY = 12  # the number of comparisons at which half of the correction is applied
WHOLE_POOLING = 6  # degrees of freedom that the team lends to an analyst's whole error
CAUTION = 3  # One person's errors on related data are not independent, so their slope counts for this much less.
LEAST_SCALE = 0.2  # A team below this has next to no signal, and dividing by its scale would only magnify noise.


class Members(NamedTuple):
    """Which of `teams` teams each analyst is in."""

    team: Ints
    teams: int

    def sum(self, values: Floats) -> Floats:
        """For each analyst, the sum of `values` over their team."""
        return total(self.team, values, self.teams)[self.team]


def phase_in(count: Floats) -> Floats:
    """From 0 to 1 as comparisons add up. It starts slowly, and no one comparison adds more than 0.06."""
    return count**2 / (count**2 + HALFWAY**2)


def fit_analysts(samples: Sequence[BlindSample], members: Members, typical: Floats) -> tuple[Errors, Teams]:
    """Each analyst's errors and each team's parameters. `typical` is the typical q(y) of each team's estimates.

    Everyone starts equal, so that someone who never varies cannot lead the pool.
    """
    typical = typical[members.team]
    start = (plausible_error(typical) + typical / 4) / 2
    errors, teams = Errors(np.ones(len(start)), start, start), Teams.of([Team()] * members.teams)
    slip_team = np.concatenate([sample.team[sample.rows.datum] for sample in samples])
    for _ in range(ROUNDS):
        found = [compare(sample, errors, teams) for sample in samples]
        within, between = join([one.within for one in found]), join([one.between for one in found])
        against = join([one.against for one in found])
        slopes = Slopes(*np.sum([one.slopes for one in found], axis=0))

        noise, stable = _fit_variances(errors, within, join([between, against]), members, typical)
        errors = Errors(_fit_scales(slopes, members, teams.signal_share[members.team]), noise, stable)
        teams = _fit_teams(teams, found, join([within, between]), errors, slip_team)

    repeats, overlaps, checks = (each.comparisons(members.teams) for each in (within, between, against))
    # Known ratios measure the error that raters share. Short of those, precise raters whose noise explains all
    # their disagreement have no stable misreadings of their own, and are less likely to have any in common.
    only_noise = mean(members.team, errors.noise / errors.single, members.teams)
    only_noise *= phase_in(repeats) * phase_in(overlaps)
    return errors, teams._replace(
        df=total(between.team, between.df, members.teams) + total(against.team, against.df, members.teams),
        phase=phase_in(repeats + overlaps + checks),
        unseen_error=UNSEEN * (1 - phase_in(checks)) * (1 - teams.signal_share * only_noise**4),
    )


def _fit_variances(
    errors: Errors, repeats: Residuals, comparisons: Residuals, members: Members, typical: Floats
) -> tuple[Floats, Floats]:
    """Each analyst's noise and stable error. Repeats measure the first, and comparisons the sum of the two."""
    size = len(errors.noise)
    (repeat_squares, repeat_df), (squares, df) = repeats.sums(size), comparisons.sums(size)
    repeat_squares, squares = repeat_squares * errors.noise, squares * errors.single

    # A few wild answers must not set the team's noise, so it leans on a guess, but never on one above what was seen.
    seen = divide(members.sum(repeat_squares + squares), members.sum(repeat_df + df))
    guess = np.minimum(plausible_error(typical), seen)
    team_noise = (members.sum(repeat_squares) + POOLING * guess) / (members.sum(repeat_df) + POOLING)
    noise = (repeat_squares + POOLING * team_noise) / (repeat_df + POOLING) + 1e-6 * typical + TINY

    # What noise does not explain is stable error. If comparisons show less than noise alone, noise was overstated.
    shown, explained = members.sum(squares), members.sum(noise * df)
    lent = POOLING * mean(members.team, noise, members.teams)[members.team]
    excess = np.maximum(shown - explained, 0) / (members.sum(df) + POOLING)
    shortfall = np.minimum((shown + lent) / (explained + lent), 1)
    whole = (squares + WHOLE_POOLING * (noise * shortfall + excess)) / (df + WHOLE_POOLING)
    whole = np.maximum(whole, 1e-6 * typical + TINY)
    return np.minimum(noise, whole), np.maximum(whole - noise, 0)


def _fit_scales(slopes: Slopes, members: Members, signal_share: Floats) -> Floats:
    """β: how timid or extreme each analyst is beside the typical one. Someone who shares no data has 1."""
    product, precision = slopes.product, slopes.precision
    common, spread = np.ones(len(product)), np.full(len(product), SCALE_SPREAD**2)
    for _ in range(20):  # the mean and the variance of β over each team's analysts, as random effects
        doubt = 1 / (precision + 1 / spread)
        reliability = precision * doubt
        measured = members.sum(reliability)
        common = np.maximum((members.sum(product * doubt) + 1) / (measured + 1), 0.25)
        gap = product - common * precision
        spread = (members.sum((gap * doubt) ** 2) + 2 * SCALE_SPREAD**2) / (measured + 2)
    scale = common + gap / (precision + CAUTION / spread)

    # Ratings far smaller than the signal in colleagues' ratings cannot hold that signal. This finds someone who
    # always types 1 within a dozen data, long before their slope does.
    slack = 4 / (slopes.df + 1e-9) + 1e-9
    scale = np.minimum(scale, common * np.sqrt(2 * (slopes.own + slack) / (signal_share * slopes.others + 1e-9)))

    # The typical analyst is the median of those who have been compared and who carry some signal. Beside someone who
    # always types 1 no slope can be measured, so shared data count too, or that person would set the standard.
    compared = np.maximum(reliability, slopes.df / (slopes.df + POOLING))
    weight = compared * np.clip(scale / (0.3 * common) - 0.5, 0, 1)
    weight *= weight > 1e-9
    typical = np.where(members.sum(weight) > 0, _medians(scale, weight, members)[members.team], common)
    return np.where((precision > 1e-9) | (slopes.df > 0), scale / typical, 1)


def _medians(values: Floats, weight: Floats, members: Members) -> Floats:
    """Each team's weighted median, or anything for a team with no weight."""
    order = np.lexsort((values, members.team))
    order = order[weight[order] > 0]
    if not len(order):
        return np.ones(members.teams)
    # Each team's shares add up to 1, so the nth team's ranks run from n − 1 to n.
    share = (weight / (members.sum(weight) + TINY**2))[order]
    place = (total(members.team, weight, members.teams) > 0).cumsum()
    return np.interp(place - 0.5, share.cumsum() - share / 2, values[order])


def _fit_teams(teams: Teams, found: list[Compared], internal: Residuals, errors: Errors, slip_team: Ints) -> Teams:
    """The parameters that are each team's own. `internal` are the residuals about repeats and about colleagues."""
    size, sums = len(teams.scale), TeamSums(*np.sum([one.team_sums for one in found], axis=0))
    signal_share = np.clip(sums.signal / (sums.typical + TINY), 0.1, 0.98)
    scale_precision = sums.known_square + SCALE_SPREAD**-2
    shared_error = np.maximum(sums.shared_product, 0) / (sums.shared_weight + TINY)
    slope, usual, reach = fit_growth(internal, len(errors.scale), size)
    fitted = teams._replace(
        slip_rate=fit_slip_rate(slip_team, np.concatenate([one.slip_odds for one in found]), size),
        tail_df=fit_tail_df(internal, errors.scale, size),
        slope=slope,
        usual=usual,
        reach=reach,
        signal_share=signal_share,
        scale=np.maximum((sums.known_product + SCALE_SPREAD**-2) / scale_precision, LEAST_SCALE),
        scale_doubt=1 / scale_precision,
        shared_error=shared_error * sums.shared_df / (sums.shared_df + POOLING),
    )
    # The strengths that growth was measured against move with the share of signal.
    return fitted.rescaled(signal_share / teams.signal_share)
