"""Overlap that nobody declared: findings that partly repeat each other overstate the odds when they are multiplied.

It is allowed for by a factor τ on a scenario's summed log likelihoods, never on its prior. τ is not known exactly, so
the posterior is averaged over the values that it may have. `fit/outcomes.py` learns them from resolved scenarios.
"""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.panel import Floats
from pipserver.inference.sums import divide

LONE = 1 + 1e-9  # the `effective_size` of one datum, which has nothing to overlap with


@dataclass(frozen=True)
class Overlap:
    """The values that τ may have in one scenario. The default is no overlap."""

    factors: tuple[float, ...] = (1.0,)
    weights: tuple[float, ...] = (1.0,)  # the chance of each
    cases: int = 0  # the resolved scenarios that it was learned from
    # As it was learned, for any number of data: each exponent in τ = size^−exponent, with its chance.
    exponents: tuple[tuple[float, float], ...] = ()

    @classmethod
    def pinned(cls, tau: float) -> "Overlap":
        return cls(factors=(tau,))

    def at_size(self, size: float) -> "Overlap":
        """For a scenario whose data have this `effective_size`. What was pinned does not depend on it."""
        if not self.exponents:
            return self
        if size <= LONE:
            return Overlap(cases=self.cases, exponents=self.exponents)
        factors = tuple(size**-exponent for exponent, _ in self.exponents)
        return Overlap(factors, tuple(chance for _, chance in self.exponents), self.cases, self.exponents)

    @property
    def tau(self) -> float:
        """The expected τ: the share of the evidence that is not counted twice."""
        return sum(factor * weight for factor, weight in zip(self.factors, self.weights, strict=True))


NO_OVERLAP = Overlap()


def effective_size(sum_of_roots: Floats, sum_of_q: Floats) -> Floats:
    """How many data a scenario rests on, from the sums of √q and of q over what each adds after grouping.

    A datum near 1:1 hardly counts, nor do weak ones beside a decisive one.
    """
    return divide(sum_of_roots**2, sum_of_q)


def with_overlap(log_prior: Floats, total: Floats, overlap: Overlap) -> Floats:
    """What the summed log likelihoods `total`, (…, K), count for: add the prior to get the adjusted posterior."""
    if len(overlap.factors) == 1:
        return total * overlap.factors[0]
    weighed = log_prior + np.multiply.outer(overlap.factors, total)
    counted = averaged_posterior(weighed, np.array(overlap.weights)) - log_prior
    return counted - counted.mean(axis=-1, keepdims=True)


def averaged_posterior(weighed: Floats, weights: Floats) -> Floats:
    """Log probabilities (…, K), averaged over the values of τ. `weighed` is (values, …, K): log prior + τ·total."""
    by_hypothesis = np.ascontiguousarray(weighed.T)  # NumPy is slow along a short last axis
    weighted = by_hypothesis - _log_sum_exp(by_hypothesis) + np.log(weights)
    return _log_sum_exp(np.ascontiguousarray(weighted.T))


def _log_sum_exp(logs: Floats) -> Floats:
    """Along the first axis."""
    peak = logs.max(axis=0)
    return peak + np.log(np.exp(logs - peak).sum(axis=0))
