"""A selection of a panel's estimates, grouped for pooling. An analyst's estimates of one datum make one rating."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.groups import divide, runs, total
from pipserver.inference.panel import Floats, Ints, Panel, mean_square


@dataclass(frozen=True)
class Sittings:
    """One row for each estimate."""

    datum: Ints
    analyst: Ints
    y: Floats
    q: Floats  # q(y)
    rating: Ints
    first: Ints  # each rating's first row
    count: Ints  # each datum's number of estimates, which may be 0

    @classmethod
    def of(cls, datum: Ints, analyst: Ints, y: Floats, size: int) -> "Sittings":
        return cls(datum, analyst, y, mean_square(y), *runs(datum, analyst), np.bincount(datum, minlength=size))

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


def counted(panel: Panel) -> Sittings:
    """The estimates that count towards the posterior."""
    rows = slice(None) if panel.counted.all() else panel.counted
    return Sittings.of(panel.datum[rows], panel.analyst[rows], panel.y[rows], len(panel.scenario))


def independent(panel: Panel) -> Sittings:
    """The estimates that can vouch for a datum's precision: each analyst's latest blind ones, even if since revised.

    A datum with no blind estimate is left out.
    """
    rows = panel.blind.nonzero()[0]
    run, first = runs(panel.datum[rows], panel.analyst[rows])
    rows = rows[panel.revision[rows] == np.maximum.reduceat(panel.revision[rows], first)[run]]
    return Sittings.of(panel.datum[rows], panel.analyst[rows], panel.y[rows], len(panel.scenario))


def typical_square(panel: Panel) -> Floats:
    """Each scenario's mean q(y), with a decisive datum or a wild slip held to 16 times that mean."""
    scenario, q, size = panel.scenario[panel.datum], mean_square(panel.y), len(panel.pins)
    count = total(scenario, np.ones(len(q)), size)
    typical = divide(total(scenario, q, size), count)
    for _ in range(5):
        limit = 16 * typical[scenario]
        if (q <= limit).all():
            break
        typical = divide(total(scenario, np.minimum(q, limit), size), count)
    return typical
