"""How good the probabilities were, once scenarios are resolved.

Each function takes the scenarios' log posteriors, which may differ in length, and the index of each true hypothesis.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.panel import Floats
from pipserver.inference.sums import total


@dataclass(frozen=True)
class Bin:
    """Hypotheses that were given about the same probability."""

    forecast: float  # their mean probability
    observed: float  # the share of them that proved true
    count: int


def log_scores(log_p: Sequence[Floats], truth: Sequence[int]) -> Floats:
    """−ln of the probability given to the truth, for each scenario: 0 is perfect, and lower is better."""
    return np.array([0.0 - row[true] for row, true in zip(log_p, truth, strict=True)], dtype=float)


def brier_scores(log_p: Sequence[Floats], truth: Sequence[int]) -> Floats:
    """The squared error summed over hypotheses, for each scenario: 0 is perfect, and 2 is the worst."""
    p, happened = forecasts(log_p, truth)
    scenario = np.repeat(np.arange(len(log_p)), np.array([len(row) for row in log_p], dtype=np.intp))
    return total(scenario, (p - happened) ** 2, len(log_p))


def reliability(log_p: Sequence[Floats], truth: Sequence[int], bins: int = 10) -> list[Bin]:
    """Every hypothesis of every scenario, in equal bins of probability. Empty bins are left out."""
    p, happened = forecasts(log_p, truth)
    place = np.minimum((p * bins).astype(int), bins - 1)
    return [
        Bin(float(p[here].mean()), float(happened[here].mean()), int(here.sum()))
        for here in (place == index for index in np.unique(place))
    ]


def forecasts(log_p: Sequence[Floats], truth: Sequence[int]) -> tuple[Floats, Floats]:
    """For every hypothesis of every scenario, its probability, and 1 if it proved true or else 0."""
    p, sizes = np.exp(np.concatenate([[], *log_p])), np.array([len(row) for row in log_p], dtype=np.intp)
    happened = np.zeros(len(p))
    happened[sizes.cumsum() - sizes + np.array(truth, dtype=np.intp)] = 1
    return p, happened
