"""A selection of a panel's estimates, grouped for pooling. An analyst's estimates of one datum make one rating."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.panel import Floats, Ints, Panel, mean_square
from pipserver.inference.sums import mean, runs, total


@dataclass(frozen=True)
class Estimates:
    """One row for each estimate."""

    source: Ints | slice  # the panel's rows that these are
    datum: Ints
    analyst: Ints
    y: Floats  # (estimates, K)
    q: Floats  # q(y)
    rating: Ints
    first: Ints  # each rating's first row
    count: Ints  # each datum's number of estimates, which may be 0

    @classmethod
    def of(cls, panel: Panel, source: Ints | slice, datum: Ints, size: int) -> "Estimates":
        """These rows of the panel, as estimates of `size` data."""
        analyst, y = panel.analyst[source], np.asfortranarray(panel.y[source])
        rating, first = runs(datum, analyst)
        return cls(source, datum, analyst, y, mean_square(y), rating, first, np.bincount(datum, minlength=size))

    @property
    def size(self) -> int:
        """The number of data."""
        return len(self.count)

    @property
    def dimensions(self) -> int:
        """K − 1: the degrees of freedom in one estimate."""
        return self.y.shape[1] - 1

    def sum(self, values: Floats) -> Floats:
        """For each datum, the sum over its estimates."""
        return total(self.datum, values, self.size)

    def rating_sum(self, values: Floats) -> Floats:
        """For each estimate, the sum over its rating."""
        return total(self.rating, values, len(self.first))[self.rating]


def counted(panel: Panel) -> Estimates:
    """The estimates that count towards the posterior."""
    rows = slice(None) if panel.counted.all() else panel.counted.nonzero()[0]
    return Estimates.of(panel, rows, panel.datum[rows], len(panel.scenario))


def independent(panel: Panel) -> Estimates:
    """The estimates that can vouch for a datum's precision: each analyst's latest blind ones, even if since revised.

    A datum with no blind estimate is left out.
    """
    rows = panel.blind.nonzero()[0]
    run, first = runs(panel.datum[rows], panel.analyst[rows])
    rows = rows[panel.revision[rows] == np.maximum.reduceat(panel.revision[rows], first)[run]]
    return Estimates.of(panel, rows, panel.datum[rows], len(panel.scenario))


def typical_square(panel: Panel) -> Floats:
    """Each scenario's mean q(y), with a decisive datum or a wild slip held to 16 times the mean of those not 1:1."""
    scenario, q, size = panel.scenario[panel.datum], mean_square(panel.y), len(panel.pins)
    count, held = np.bincount(scenario[q > 1e-18], minlength=size), np.zeros(len(q), dtype=bool)
    for _ in range(6):  # Newton's method, for a limit that depends on the mean that it gives
        room = count - 16 * np.bincount(scenario[held], minlength=size)
        limit = (16 * total(scenario, q * ~held, size) / np.maximum(room, 1))[scenario]
        if np.array_equal(held, q > limit):
            break
        held = q > limit
    return mean(scenario, np.minimum(q, limit), size)
