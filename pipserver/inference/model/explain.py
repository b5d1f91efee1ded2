"""How one datum's L″ came about, for the people who must defend it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from pipserver.inference.model.correction import Correction
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.pooled import Evidence, evidence
from pipserver.inference.model.terms import assess, suspects
from pipserver.inference.panel import Bools, Floats, Panel, mean_product, mean_square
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
    SCALE = "scale"  # these analysts habitually understate or overstate
    DECISIVE = "decisive"  # it stands out from the scenario's other data, so it keeps most of its force
    NOISE = "noise"  # it is shrunk towards 1:1 to allow for error


@dataclass(frozen=True)
class Rater:
    analyst: str
    mean: Floats  # (K,): the plain mean of their counted estimates
    estimates: int
    scale: float  # β
    share: float  # of the weight; the raters' shares add up to 1
    slip: bool  # one of their estimates may well be inverted
    discounted: bool  # one of their estimates lost over a quarter of its weight, as a slip or an outlier


@dataclass(frozen=True)
class Explanation:
    raters: list[Rater]
    naive: Floats  # (K,): L′
    pooled: Floats  # (K,): z
    adjusted: Floats  # (K,): L″
    variance: float  # v
    sigma_h2: float
    kept: float  # the share of z that L″ keeps
    reason: Reason


def inverted(panel: Panel, team: Team, strengths: Sequence[Strength]) -> Bools:
    """For each of the panel's estimates, whether it counts and may well have been typed the wrong way round."""
    flags = np.zeros(len(panel.y), dtype=bool)
    flags[panel.counted] = suspects(team, evidence(panel, team, strengths))
    return flags


def explain(panel: Panel, team: Team, strength: Strength) -> Explanation:
    """The explanation for a panel of one datum."""
    found, made, _ = assess(panel, team, [strength])
    rows, pooled, modelled = found.rows, found.pool, bool(found.modelled[0])
    count = np.bincount(rows.rating)
    means = total(rows.rating, rows.y, len(count)) / count[:, None]
    weight = np.bincount(rows.rating, pooled.weight * found.errors.scale) + 1e-30 if modelled else np.ones(len(count))
    scale = found.errors.scale[rows.first] * team.scale if modelled else np.ones(len(count))
    slip = np.bincount(rows.rating, suspects(team, found)) > 0
    discounted = np.bincount(rows.rating, modelled & (pooled.sound * pooled.near < 0.75)) > 0
    raters = [
        Rater(
            panel.analysts[who],
            means[i],
            int(count[i]),
            float(scale[i]),
            float(weight[i] / weight.sum()),
            bool(slip[i]),
            bool(discounted[i]),
        )
        for i, who in enumerate(rows.analyst[rows.first])
    ]
    z, adjusted = found.z[0], made.adjusted[0]
    kept = float(mean_product(adjusted, z) / found.q[0]) if found.q[0] else 1.0
    reason = _reason(panel, found, made, raters)
    return Explanation(
        raters, found.naive[0], z, adjusted, float(made.variance[0]), float(made.sigma_h2[0]), kept, reason
    )


def _reason(panel: Panel, found: Evidence, made: Correction, raters: list[Rater]) -> Reason:
    """The largest of the steps from L′ to L″: weighting, rescaling, shrinking, and the pull of a pinned μ."""
    if found.known[0]:
        return Reason.KNOWN
    if not raters:
        return Reason.NO_ESTIMATES
    naive, z, adjusted = found.naive[0], found.z[0], made.adjusted[0]
    if made.decisive[0] > 0.5 and mean_square(adjusted - naive) < 0.2**2 * mean_square(naive):
        return Reason.DECISIVE
    if mean_square(adjusted - naive) <= 0.01**2 * mean_square(naive) + 1e-18:
        return Reason.UNCHANGED

    weighted = np.array([rater.share for rater in raters]) @ np.array([rater.mean for rater in raters])
    shrunk = adjusted if panel.pins[0].mu is None else z * made.sigma_h2[0] / (made.sigma_h2[0] + made.variance[0])
    if suspect := [rater for rater in raters if rater.discounted]:
        # Discounting one of an analyst's repeats moves their rating too, so it takes in both of the first steps.
        steps = {Reason.SLIP if any(rater.slip for rater in suspect) else Reason.OUTLIER: z - naive}
    else:
        steps = {Reason.WEIGHTS: weighted - naive, Reason.SCALE: z - weighted}
    steps |= {Reason.NOISE: shrunk - z, Reason.PINNED_MU: adjusted - shrunk}
    return max(steps, key=lambda reason: float(mean_square(steps[reason])))
