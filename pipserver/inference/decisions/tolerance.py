"""Decisions, and how much error they would survive: Fryback and Edwards' retrospective analysis.

The what-if pins one σ_L² for every analyst and holds σ_h². Its arguments are the same throughout:

- `log_prior` (K) and `naive` (N, K), each datum's centred naive mean;
- `dilution` (N), so that a datum's error variance is σ_L² × dilution;
- `share` (N), how much each datum counts: 1, or 0 if it is excluded;
- `sigma_h2`, and `mu` where it is pinned.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pipserver.inference.overlap import NO_OVERLAP, Overlap, with_overlap
from pipserver.inference.panel import Bools, Floats
from pipserver.inference.posterior import log_odds
from pipserver.inference.sums import total

Verdict = Literal["reversed", "fragile", "safe"]

# Log odds this close are equal: ratios of 2 and 2 meet odds of 4, however their logs were rounded.
ROUNDING = 1e-9

# The search ends where every datum has kept less than 1/_REACH of its weight.
_REACH = 1e12
_FIRST_LOOK = np.concatenate([[0.0], np.geomspace(1e-6, _REACH, 96)])
_CLOSER_LOOK = np.linspace(0.0, 1.0, 65)
_PRECISION = 1e-7


def meets(log_odds: ArrayLike, odds: float) -> Bools:
    """Whether a decision's threshold is reached."""
    return np.asarray(log_odds) >= np.log(odds) - ROUNDING


def verdict(naive: float, adjusted: float, interval: tuple[float, float], odds: float) -> Verdict:
    """From the naive and adjusted log odds, and the ends of the adjusted log odds' interval."""
    if meets(naive, odds) != meets(adjusted, odds):
        return "reversed"
    return "fragile" if meets(interval[0], odds) != meets(interval[1], odds) else "safe"


def what_if_log_odds(
    log_prior: Floats,
    naive: Floats,
    dilution: Floats,
    share: Floats,
    sigma_h2: float,
    mu: float | None,
    sigma_l2: ArrayLike,
    overlap: Overlap = NO_OVERLAP,
) -> Floats:
    """Each hypothesis's log odds against all the others at each σ_L²: shape (len(sigma_l2), K)."""
    curve = _Curve.of(log_prior, naive, dilution, share, sigma_h2, mu)
    sums = curve.limit - log_prior + curve.kept(np.asarray(sigma_l2, dtype=float)) @ curve.evidence
    return log_odds(log_prior + with_overlap(log_prior, sums, overlap))


def tolerable_sigma_l2(
    log_prior: Floats,
    naive: Floats,
    dilution: Floats,
    share: Floats,
    sigma_h2: float,
    mu: float | None,
    hypothesis: int,
    odds: float,
) -> float | None:
    """The smallest σ_L² at which the decision differs from naive PIP's, or None if it never does.

    The odds need not be monotone in σ_L², and with three hypotheses they can cross the threshold and return within
    any grid's step. So a stretch is passed over only once a bound shows that it holds no crossing.
    """
    curve = _Curve.of(log_prior, naive, dilution, share, sigma_h2, mu)
    rates = curve.rate[curve.rate > 0]
    if not rates.size:
        return None
    # From here on, each rival's log odds against the hypothesis.
    rivals = np.arange(len(log_prior)) != hypothesis
    limit = curve.limit[rivals] - curve.limit[hypothesis]
    evidence = curve.evidence[:, rivals] - curve.evidence[:, [hypothesis]]
    side = 1 if meets(-np.logaddexp.reduce(limit + evidence.sum(axis=0)), odds) else -1

    def differs(against: Floats) -> Bools:
        return side * (np.logaddexp.reduce(against, axis=1) + np.log(odds)) > ROUNDING

    def search(grid: Floats) -> float | None:
        kept = curve.kept(grid)
        against = limit + kept @ evidence
        # A function strays from its chord by at most width²/8 × its second derivative, here 2·rate²·kept³.
        stray = (np.diff(grid)[:, None] * curve.rate / 2) ** 2 * kept[:-1] ** 3 @ np.abs(evidence)
        worst = side * (np.maximum(side * against[:-1], side * against[1:]) + stray)
        for cell in np.flatnonzero(differs(worst)):
            low, high = grid[cell], grid[cell + 1]
            if high - low <= _PRECISION * max(high, _PRECISION / rates.max()):
                found = float(high) if differs(against[cell + 1 : cell + 2])[0] else None
            else:
                found = search(low + (high - low) * _CLOSER_LOOK)
            if found is not None:
                return found
        return None

    return search(_FIRST_LOOK / rates.min())


def shrunk(naive: Floats, variance: Floats, sigma_h2: float, mu: float | None) -> Floats:
    """Equation 4 for each datum, given the variance of its error."""
    drift = _drift(naive.shape[1], sigma_h2, mu)
    return drift + (naive - drift) * (sigma_h2 / (sigma_h2 + variance))[:, None]


def first_change(has_changed: Callable[[Floats], Bools], sigma_h2: float) -> float | None:
    """`tolerable_sigma_l2` for any test of values of σ_L². It looks at five values in each power of ten."""
    errors = np.concatenate([[0.0], sigma_h2 * np.geomspace(1e-4, 1e8, 61)])
    changed = has_changed(errors)
    if not changed.any():
        return None
    first = int(changed.argmax())
    low, high = errors[max(first - 1, 0)], errors[first]
    while high - low > _PRECISION * max(high, _PRECISION * sigma_h2):
        middle = (low + high) / 2
        low, high = (low, middle) if has_changed(np.array([middle]))[0] else (middle, high)
    return float(high)


def _drift(k: int, sigma_h2: float, mu: float | None) -> Floats:
    """Equation 4 draws a datum towards μ − σ_h²/2, which is 0 unless μ is pinned."""
    return np.zeros(k) if mu is None else (mu - sigma_h2 / 2) * np.array([0.5, -0.5])


@dataclass(frozen=True)
class _Curve:
    """Data of equal dilution shrink alike, so they are summed once and every σ_L² costs only a few products."""

    limit: Floats  # (K) the unnormalised log posterior under unbounded error
    evidence: Floats  # (G, K) what each set of data adds to that when it has no error
    rate: Floats  # (G) dilution / σ_h²

    @classmethod
    def of(
        cls, log_prior: Floats, naive: Floats, dilution: Floats, share: Floats, sigma_h2: float, mu: float | None
    ) -> "_Curve":
        distinct, index = np.unique(dilution.round(12), return_inverse=True)
        sums = total(index, share[:, None] * naive, len(distinct))
        drifts = np.outer(total(index, share, len(distinct)), _drift(len(log_prior), sigma_h2, mu))
        return cls(log_prior + drifts.sum(axis=0), sums - drifts, distinct / sigma_h2)

    def kept(self, sigma_l2: Floats) -> Floats:
        return 1 / (1 + np.outer(sigma_l2, self.rate))
