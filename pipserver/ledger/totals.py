"""What is kept for each datum, and the running sums of it."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipserver.inference.panel import Floats

TermArray = NDArray[Any]  # of `term_type`, one record a datum


@cache
def term_type(k: int) -> np.dtype[Any]:
    """A stored format. A datum that nobody has rated is all zeros."""
    return np.dtype(
        [
            ("naive", "<f8", k),  # L′
            ("adjusted", "<f8", k),  # L″
            ("share", "<f8"),  # how much of both reaches the posterior: 1, 0 if left out, 1/n in a group of n
            ("variance", "<f8"),  # of the error in the pooled estimate
            ("dilution", "<f8"),  # that variance for each unit of a pinned σ_L²
            ("swing", "<f4", k),  # with `spread`, this datum's part in the interval
            ("spread", "<f4"),
            ("sigma_h2", "<f4"),
            ("disagreement", "<f4"),  # in standard errors
            ("raters", "<u4"),
            ("excluded", "?"),  # or withdrawn
            ("uncovered", "?"),  # it counts, and still lacks ratios for a proposed hypothesis
            ("suspect", "?"),  # it counts, and one of its estimates looks inverted
        ]
    )


def contributions(terms: TermArray) -> Floats:
    """What each datum adds to the log posteriors: (data, naive or adjusted, K)."""
    return np.stack([terms["naive"], terms["adjusted"]], axis=1) * terms["share"][:, None, None]


_COUNTS = 6


class Totals(NamedTuple):
    """Sums over data in one vector, so that a change is a subtraction and an addition."""

    sums: Floats

    @classmethod
    def zero(cls, k: int) -> "Totals":
        return cls(np.zeros(3 * k + _COUNTS))

    @classmethod
    def of(cls, terms: TermArray) -> "Totals":
        share, excluded = terms["share"], terms["excluded"]
        counts = (
            np.count_nonzero(terms["suspect"]),
            share**2 @ terms["spread"],
            np.count_nonzero(share),
            np.count_nonzero(excluded),
            np.count_nonzero(terms["uncovered"]),
            terms["raters"] @ ~excluded,
        )
        return cls(np.concatenate((share @ terms["naive"], share @ terms["adjusted"], share @ terms["swing"], counts)))

    def replacing(self, old: TermArray, new: TermArray) -> "Totals":
        return Totals(self.sums - Totals.of(old).sums + Totals.of(new).sums)

    @property
    def both(self) -> Floats:
        """Naive, then adjusted: (2, K)."""
        return self.sums[:-_COUNTS].reshape(3, -1)[:2]

    @property
    def naive(self) -> Floats:
        return self.both[0]

    @property
    def adjusted(self) -> Floats:
        return self.both[1]

    @property
    def swing(self) -> Floats:
        return self.sums[:-_COUNTS].reshape(3, -1)[2]

    @property
    def suspect(self) -> int:
        return int(self.sums[-6])

    @property
    def spread(self) -> float:
        return float(self.sums[-5])

    @property
    def counted(self) -> int:
        return int(self.sums[-4])

    @property
    def excluded(self) -> int:
        return int(self.sums[-3])

    @property
    def uncovered(self) -> int:
        return int(self.sums[-2])

    @property
    def ratings(self) -> int:
        """Pairs of a datum and an analyst that count."""
        return int(self.sums[-1])
