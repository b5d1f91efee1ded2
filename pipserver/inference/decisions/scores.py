"""How good the probabilities were, once scenarios are resolved.

Each function takes the scenarios' log posteriors, which may differ in length, and the index of each true hypothesis.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.panel import Floats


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
    return np.array([((p - happened) ** 2).sum() for p, happened in _outcomes(log_p, truth)], dtype=float)


def reliability(log_p: Sequence[Floats], truth: Sequence[int], bins: int = 10) -> list[Bin]:
    """Every hypothesis of every scenario, in equal bins of probability. Empty bins are left out."""
    p, happened = np.concatenate([np.empty((2, 0)), *_outcomes(log_p, truth)], axis=1)
    place = np.minimum((p * bins).astype(int), bins - 1)
    return [
        Bin(float(p[here].mean()), float(happened[here].mean()), int(here.sum()))
        for here in (place == index for index in np.unique(place))
    ]


def _outcomes(log_p: Sequence[Floats], truth: Sequence[int]) -> list[Floats]:
    """For each scenario, its probabilities above a row that is 1 at the truth."""
    return [np.array([np.exp(row), np.arange(len(row)) == true]) for row, true in zip(log_p, truth, strict=True)]
