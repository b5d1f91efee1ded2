"""Indicators that repeat each other, as past cases show. One that repeats what was found has little left to tell."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from pipserver.indicators.forecasting import likelihoods_of
from pipserver.inference.panel import Floats, Ints
from pipserver.inference.sums import total
from pipserver.ledger.indicators import Catalogue, Indicator

_FEWEST_CASES = 10  # in which both of a pair were observed
_RIDGE = 0.1  # keeps a regression on findings that are nearly the same from chasing their differences
_LEAST_NEW = 0.01


def learn_repeats(catalogue: Catalogue, hypotheses: Sequence[int], results: Ints, outcomes: Ints) -> list[Indicator]:
    """The indicators, with `repeats` as these past cases show them.

    `results` is (cases, indicators): the place of each result, or −1 where it was not observed. `outcomes` gives each
    case's true hypothesis, by its place in `hypotheses`. Findings agree anyway because they have one cause, so what
    counts is how far they agree among cases with the same outcome. A correlation within two standard errors is dropped.
    """
    stated = likelihoods_of(catalogue, tuple(hypotheses))
    observed = (results >= 0).astype(float)
    cases_by_outcome = np.maximum(total(outcomes, observed, len(hypotheses)), 1)
    products = np.zeros((len(catalogue.indicators),) * 2)
    squares = products.copy()  # of the row's indicator, over the cases in which the column's was observed too
    for ln in (stated.ln - stated.ln.mean(axis=1, keepdims=True)).T:
        evidence = ln[stated.starts + np.maximum(results, 0)] * observed
        usual = total(outcomes, evidence, len(hypotheses)) / cases_by_outcome
        surprise = (evidence - usual[outcomes]) * observed
        products += surprise.T @ surprise
        squares += (surprise**2).T @ observed
    together = observed.T @ observed
    correlation = products / (np.sqrt(squares * squares.T) + 1e-12)
    shown = (together >= _FEWEST_CASES) & (correlation * np.sqrt(together) > 2)

    def repeats(number: int) -> dict[str, float]:
        earlier = np.flatnonzero(shown[number, :number]).tolist()
        return {catalogue.indicators[other].name: round(float(correlation[number, other]), 2) for other in earlier}

    return [replace(indicator, repeats=repeats(number)) for number, indicator in enumerate(catalogue.indicators)]


def novelty(catalogue: Catalogue, found: list[int]) -> Floats:
    """For each indicator, the share of its evidence that the findings of these do not already predict: 1 − R²."""
    correlation = _correlations(catalogue)
    if correlation is None or not found:
        return np.ones(len(catalogue.indicators))
    with_found = correlation[found]
    weights = np.linalg.solve(with_found[:, found] + _RIDGE * np.eye(len(found)), with_found)
    return np.clip(1 - (weights * with_found).sum(axis=0), _LEAST_NEW, 1)


@lru_cache(maxsize=8)
def _correlations(catalogue: Catalogue) -> Floats | None:
    if not any(indicator.repeats for indicator in catalogue.indicators):
        return None
    matrix = np.eye(len(catalogue.indicators))
    for number, indicator in enumerate(catalogue.indicators):
        for name, correlation in indicator.repeats.items():
            if (other := catalogue.find(name)) not in (None, number):
                matrix[number, other] = matrix[other, number] = correlation
    # Pairs that were measured apart may contradict each other. This is the nearest matrix in which they do not.
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 0)) @ vectors.T
