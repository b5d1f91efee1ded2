"""How one datum's L″ came about, for the people who must defend it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from pipserver.inference.model.correction import Correction
from pipserver.inference.model.lookup import for_each_scenario
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.pooled import Pooled, pool_panel
from pipserver.inference.model.repeats import analyst_error, error_level
from pipserver.inference.model.terms import assess, suspects
from pipserver.inference.panel import TINY, Bools, Floats, Panel, mean_product, mean_square
from pipserver.inference.sums import total


class Reason(StrEnum):
    """The main reason why L″ differs from L′."""

    NO_ESTIMATES = "no_estimates"
    KNOWN = "known"  # the true ratio is known, and is used as it is
    UNCHANGED = "unchanged"  # they hardly differ
    PINNED_MU = "pinned_mu"  # a pinned μ pulls every datum one way
    SLIP = "slip"  # an estimate that looks inverted was discounted
    OUTLIER = "outlier"  # an estimate far from the others was discounted
    WEIGHTS = "weights"  # the more reliable analysts count for more
    SCALE = "scale"  # these analysts habitually understate or overstate, by their colleagues, known ratios or outcomes
    DECISIVE = "decisive"  # it stands out from the scenario's other data, so it keeps most of its force
    NOISE = "noise"  # it is shrunk towards 1:1 to allow for error


@dataclass(frozen=True)
class Rater:
    analyst: str
    mean: Floats  # (K,): the plain mean of their counted estimates
    estimates: int
    noise: float  # the σ_L², ψ² and β in use in this scenario
    stable: float
    scale: float
    share: float  # of the weight; the raters' shares add up to 1
    slip: bool  # one of their estimates may well be inverted
    discounted: bool  # one of their estimates lost over a quarter of its weight, as a slip or an outlier

    @property
    def variance(self) -> float:
        """The error variance of their rating."""
        return (self.stable + self.noise / self.estimates) / (self.scale**2 + TINY)


@dataclass(frozen=True)
class Explanation:
    raters: list[Rater]
    naive: Floats  # (K,): L′
    pooled: Floats  # (K,): z
    adjusted: Floats  # (K,): L″
    shared_error: float  # the ω² in use
    variance: float  # v
    sigma_h2: float
    kept: float  # the share of z that L″ keeps
    reason: Reason

    @property
    def plain_variance(self) -> float:
        """v from the raters' figures alone.

        `variance` also allows for this datum's own strength, for outliers, and for estimates that were not blind.
        """
        if not self.raters or not all(rater.variance for rater in self.raters):
            return self.shared_error
        return 1 / sum(1 / rater.variance for rater in self.raters) + self.shared_error


def inverted(panel: Panel, team: Team, strengths: Sequence[Strength]) -> Bools:
    """For each of the panel's estimates, whether it counts and may well have been typed the wrong way round."""
    flags = np.zeros(len(panel.y), dtype=bool)
    flags[panel.counted] = suspects(panel, pool_panel(panel, for_each_scenario(panel, team), strengths))
    return flags


def explain(panel: Panel, team: Team, strength: Strength, pair: Sequence[int] | None = None) -> Explanation:
    """For a panel of one datum. `kept` and `reason` are about the hypotheses at the places in `pair`, or else all."""
    found, made = assess(panel, [team], [strength])
    raters = _raters(panel, team, strength, found)
    z, adjusted = found.z[0], made.adjusted[0]
    shown = list(pair or range(panel.k))
    size = mean_square(_among(shown, z))
    return Explanation(
        raters=raters,
        naive=found.naive[0],
        pooled=z,
        adjusted=adjusted,
        shared_error=float(found.phase[0] * team.shared_error * error_level(team, strength) / team.scale**2),
        variance=float(made.variance[0]),
        sigma_h2=float(made.sigma_h2[0]),
        kept=float(mean_product(_among(shown, adjusted), _among(shown, z)) / size) if size > 1e-18 else 1.0,
        reason=_reason(panel, found, made, raters, strength.stretch if made.free[0] else 1.0, shown),
    )


def _among(shown: list[int], vector: Floats) -> Floats:
    """The vector for these hypotheses alone, centred again."""
    return vector[shown] - vector[shown].mean()


def _raters(panel: Panel, team: Team, strength: Strength, found: Pooled) -> list[Rater]:
    rows, pooled, phase, pin = found.rows, found.pool, found.phase[0], panel.pins[0].sigma_l2
    count = np.bincount(rows.rating)
    means = total(rows.rating, rows.y, len(count)) / count[:, None]
    weight = np.bincount(rows.rating, pooled.weight * found.errors.scale) + 1e-30
    slip = np.bincount(rows.rating, suspects(panel, found)) > 0
    discounted = np.bincount(rows.rating, phase * (1 - pooled.sound * pooled.near) > 0.25) > 0
    raters = []
    for place, analyst in enumerate(rows.analyst[rows.first]):
        error = analyst_error(team, panel.analysts[analyst], strength)
        rater = Rater(
            analyst=panel.analysts[analyst],
            mean=means[place],
            estimates=int(count[place]),
            noise=error.sigma_l2 if pin is None else pin,
            stable=error.stable_error if pin is None else 0.0,
            scale=error.scale if pin is None else 1.0,
            share=float(phase * weight[place] / weight.sum() + (1 - phase) / len(count)),
            slip=bool(slip[place]),
            discounted=bool(discounted[place]),
        )
        raters.append(rater)
    return raters


def _reason(
    panel: Panel, found: Pooled, made: Correction, raters: list[Rater], stretch: float, shown: list[int]
) -> Reason:
    """Of the steps from L′ to L″, the one that pushed hardest in the direction that it moved."""
    if found.known[0]:
        return Reason.KNOWN
    if not raters:
        return Reason.NO_ESTIMATES
    naive, z, adjusted = found.naive[0], found.z[0], made.adjusted[0]
    moved, size = _among(shown, adjusted - naive), mean_square(_among(shown, naive))
    if made.decisive[0] > 0.5 and mean_square(moved) < 0.2**2 * size:
        return Reason.DECISIVE
    if mean_square(moved) <= 0.01**2 * size + 1e-18:
        return Reason.UNCHANGED

    corrected = adjusted / stretch
    shrunk = corrected if panel.pins[0].mu is None else z * (1 - made.lost[0])
    steps = {Reason.NOISE: shrunk - z, Reason.PINNED_MU: corrected - shrunk, Reason.SCALE: adjusted - corrected}
    if discounted := [rater for rater in raters if rater.discounted]:
        # Discounting one of an analyst's repeats moves their rating too, so it takes in weighting and rescaling.
        steps[Reason.SLIP if any(rater.slip for rater in discounted) else Reason.OUTLIER] = z - naive
    else:
        weighted = np.array([rater.share for rater in raters]) @ np.array([rater.mean for rater in raters])
        steps[Reason.WEIGHTS] = weighted - naive
        steps[Reason.SCALE] += z - weighted
    return max(steps, key=lambda reason: float(mean_product(_among(shown, steps[reason]), moved)))
