"""The input of every calculation: complete estimates, as arrays.

Logs are natural. An estimate is a vector of K log likelihoods, centred to sum to zero so that no hypothesis is special.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

PIECE = 40_000  # log likelihoods
TINY = 1e-12  # stands in for a variance or a precision of zero


@dataclass(frozen=True)
class Pins:
    """Parameters that a supervisor has fixed. `mu` applies to two hypotheses only."""

    mu: float | None = None
    sigma_h2: float | None = None
    sigma_l2: float | None = None
    overlap: float | None = None  # τ


@dataclass(frozen=True)
class Panel:
    """The complete estimates of one or many scenarios that have the same number of hypotheses, K.

    Corrections and exclusions are already applied. A datum may have no estimates, and a scenario no data.
    """

    # Per estimate, sorted by datum, then analyst, then order of entry.
    datum: Ints
    analyst: Ints  # index into `analysts`
    y: Floats  # (estimates, K), centred
    blind: Bools  # made without sight of other numbers; only these measure error
    revision: Ints  # revisions by this analyst on this datum, up to and including this estimate
    counted: Bools  # False once a revision has replaced it

    analysts: Sequence[str]

    # Per datum.
    scenario: Ints  # ascending
    known: Floats  # (data, K): the true vector, or a row of NaN

    # Per scenario.
    pins: Sequence[Pins]
    log_prior: Floats  # (scenarios, K)
    truth: Ints  # the true hypothesis, or −1 while unresolved

    known_variance: Floats | None = None  # per datum, of its known ratio; 0 or None where that is exact

    @property
    def k(self) -> int:
        return self.log_prior.shape[1]

    def pinned(self, name: str) -> Floats:
        """One pin for each scenario, NaN where it is free."""
        return np.array([getattr(pins, name) for pins in self.pins], dtype=float)

    @property
    def unpinned(self) -> Bools:
        """The scenarios in which no pin asks for equation 4 itself."""
        return np.array([pins.mu is pins.sigma_h2 is pins.sigma_l2 is None for pins in self.pins], dtype=bool)

    def estimates(self, rows: Ints | Bools | slice) -> dict[str, Any]:
        """The fields that belong to these estimates, apart from `datum`."""
        return {name: getattr(self, name)[rows] for name in ("analyst", "y", "blind", "revision", "counted")}

    @property
    def known_doubt(self) -> Floats:
        """The variance of each datum's known ratio, and 0 where it is exact or there is none."""
        return np.zeros(len(self.scenario)) if self.known_variance is None else self.known_variance

    def only(self, data: Bools) -> "Panel":
        """The same scenarios, with just these data."""
        rows = data[self.datum].nonzero()[0]
        return replace(
            self,
            **self.estimates(rows),
            datum=(data.cumsum() - 1)[self.datum[rows]],
            scenario=self.scenario[data],
            known=self.known[data],
            known_variance=self.known_doubt[data],
        )

    def pieces(self) -> Iterator[tuple["Panel", slice]]:
        """Panels of consecutive data, small enough for the processor's cache, each with its range of scenarios."""
        if self.y.size <= PIECE:
            yield self, slice(0, len(self.pins))
            return
        cuts = np.unique([0, *self.datum[:: PIECE // self.k], len(self.scenario)]).tolist()
        known_variance = self.known_doubt
        for start, stop in pairwise(cuts):
            rows = slice(*np.searchsorted(self.datum, [start, stop]))
            scenarios = slice(self.scenario[start], self.scenario[stop - 1] + 1)
            piece = replace(
                self,
                **self.estimates(rows),
                datum=self.datum[rows] - start,
                scenario=self.scenario[start:stop] - scenarios.start,
                known=self.known[start:stop],
                known_variance=known_variance[start:stop],
                pins=self.pins[scenarios],
                log_prior=self.log_prior[scenarios],
                truth=self.truth[scenarios],
            )
            yield piece, scenarios


def mean_product(a: Floats, b: Floats) -> Floats:
    """The mean, over all pairs of hypotheses, of the product of two centred vectors' log ratios."""
    k = a.shape[-1]
    if k == 2:  # the usual case, and several times faster than a sum along so short an axis
        return 4 * a[..., 0] * b[..., 0]
    return np.einsum("...k,...k->...", a, b) * (2 / (k - 1))


def mean_square(y: Floats) -> Floats:
    """q(y): the mean squared log ratio over all pairs of hypotheses, which is L² when there are two."""
    return mean_product(y, y)


def variance_of_interval(ln_low: Floats, ln_high: Floats) -> Floats:
    """The variance of a log ratio that has this 95% interval."""
    return ((ln_high - ln_low) / 3.92) ** 2
