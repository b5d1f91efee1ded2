"""The posteriors after each datum, taking the data in the order in which they were added."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.panel import Floats, Ints
from pipserver.inference.posterior import log_odds
from pipserver.ledger.rows import DatumRow, read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_contributions, read_terms
from pipserver.ledger.totals import TermArray


class Course(NamedTuple):
    """Each hypothesis's log odds after so many data."""

    data: Ints
    naive: Floats
    adjusted: Floats


class Line(NamedTuple):
    """One datum in the table of data, for one hypothesis against another."""

    datum: DatumRow
    share: float
    excluded: bool
    raters: int
    variance: float
    naive: float  # its log ratios
    adjusted: float
    naive_after: float  # the first hypothesis's log odds after it
    adjusted_after: float


class Stretch(NamedTuple):
    """Consecutive data, with their terms and each hypothesis's log odds after each."""

    data: list[DatumRow]
    terms: TermArray
    naive: Floats
    adjusted: Floats

    def lines(self, first: int, second: int) -> list[Line]:
        """For the hypotheses at these two places."""
        return [
            Line(
                datum=datum,
                share=float(term["share"]),
                excluded=bool(term["excluded"]),
                raters=int(term["raters"]),
                variance=float(term["variance"]),
                naive=float(term["naive"][first] - term["naive"][second]),
                adjusted=float(term["adjusted"][first] - term["adjusted"][second]),
                naive_after=float(self.naive[place, first]),
                adjusted_after=float(self.adjusted[place, first]),
            )
            for place, (datum, term) in enumerate(zip(self.data, self.terms, strict=True))
        ]


def _log_odds(scenario: Scenario, sums: Floats) -> Floats:
    """From (data, 2, K) to (2, data, K)."""
    return log_odds(scenario.setup.log_posteriors(sums)).swapaxes(0, 1)


def course(conn: Connection, scenario: Scenario, points: int = 400) -> Course:
    """From the prior to the last datum, at evenly spaced points when there are more data than a chart can show."""
    setup = scenario.setup
    data = np.linspace(0, setup.size, min(points, setup.size) + 1).round().astype(np.intp)
    sums = np.pad(read_contributions(conn, scenario).cumsum(axis=0), ((1, 0), (0, 0), (0, 0)))
    return Course(data, *_log_odds(scenario, sums[data]))


def stretch(conn: Connection, scenario: Scenario, start: int, stop: int) -> Stretch:
    size = scenario.setup.size
    start, stop = min(start, size), min(stop, size)
    # Count from the nearer end, so that the first pages and the last are as quick at any size.
    if start <= size - stop:
        sums = read_contributions(conn, scenario, 0, stop).cumsum(axis=0)[start:]
    else:
        rest = read_contributions(conn, scenario, start, size)
        sums = scenario.totals.both - rest.sum(axis=0) + rest[: stop - start].cumsum(axis=0)
    data = read_data(conn, scenario, range(start, stop))
    return Stretch(list(data.values()), read_terms(conn, scenario, start, stop), *_log_odds(scenario, sums))
