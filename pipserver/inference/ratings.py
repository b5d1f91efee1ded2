"""An analyst's rating of a datum is the mean of their estimates of it."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.groups import runs, total
from pipserver.inference.panel import Floats, Ints, Panel


@dataclass(frozen=True)
class Ratings:
    """One row for each analyst on each datum, sorted by datum."""

    datum: Ints
    analyst: Ints
    y: Floats
    sittings: Floats  # n_a: the blind estimates in the mean, and at least 1


def ratings(panel: Panel) -> Ratings:
    """The ratings that count towards the posterior."""
    rows = panel.counted.nonzero()[0]
    datum, analyst = panel.datum[rows], panel.analyst[rows]
    run, first = runs(datum, analyst)
    y = total(run, panel.y[rows], len(first)) / np.bincount(run)[:, None]
    blind = np.bincount(run, panel.blind[rows])
    return Ratings(datum[first], analyst[first], y, np.maximum(blind, 1.0))
