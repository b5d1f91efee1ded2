"""Bayes' theorem in log space, so that no amount of evidence overflows or rounds to certainty."""

import math

import numpy as np

from pipserver.inference.overlap import Overlap, with_overlap
from pipserver.inference.panel import Floats

_Z95 = 1.959964


def log_posterior(log_prior: Floats, total: Floats) -> Floats:
    """Normalised log probabilities along the last axis, given the sum of the data's terms."""
    weight = np.add(log_prior, total)
    weight = weight - weight.max(axis=-1, keepdims=True)
    return weight - np.logaddexp.reduce(weight, axis=-1, keepdims=True)


def log_odds(log_p: Floats) -> Floats:
    """Each hypothesis's log odds against all the others. It never forms 1 − p, which would round to 0."""
    log_p = np.asarray(log_p, dtype=float)
    before, after = np.full((2, *log_p.shape), -np.inf)
    before[..., 1:] = np.logaddexp.accumulate(log_p[..., :-1], axis=-1)
    after[..., -2::-1] = np.logaddexp.accumulate(log_p[..., :0:-1], axis=-1)
    return log_p - np.logaddexp(before, after)


def error_free_range(
    log_prior: Floats, total: Floats, swing: Floats, spread: float, allowance: float, overlap: Overlap
) -> tuple[Floats, Floats]:
    """Where each hypothesis's log odds could be if every ratio were right: 95% bounds that hold the adjusted figure.

    `total`, `swing`, `spread` and `allowance` are sums over one scenario's data of the terms of those names.
    Given adjusted log odds A, p = sigmoid(A) and V = `spread`, the error-free log odds are distributed as
    p·N(A + V/2, V) + (1 − p)·N(A − V/2, V): the evidence that error hides tends to favour the truth. Error that was
    not corrected hides none, so it only adds variance. Each possible τ gives one such pair of normals.
    """
    tau = np.array(overlap.factors)[:, None]
    weighed = log_prior + tau * total  # (factors, K), as are the arrays below
    odds, up, down = log_odds(np.array([weighed, weighed + tau * swing, weighed - tau * swing]))
    hidden = tau**2 * max(spread, 0)  # a running sum of variances can end a hair below zero
    deviation = np.sqrt(hidden + tau**2 * max(allowance, 0) + ((up - down) / 2) ** 2)
    p, weight = (1 + np.tanh(odds / 2)) / 2, np.array(overlap.weights)[:, None]
    if_true, if_false = [weight * p, odds + hidden / 2, deviation], [weight * (1 - p), odds - hidden / 2, deviation]
    normals = np.concatenate([if_true, if_false], axis=1)
    low, high = np.array([[_quantile(own, share) for own in normals.T.tolist()] for share in (0.025, 0.975)])
    adjusted = log_odds(log_prior + with_overlap(log_prior, total, overlap))
    return np.minimum(low, adjusted), np.maximum(high, adjusted)


def _quantile(normals: list[list[float]], share: float) -> float:
    """By bisection, in a mixture of normals that are given as weight, mean and standard deviation."""
    low = min(mean - 2 * deviation for _, mean, deviation in normals)
    high = max(mean + 2 * deviation for _, mean, deviation in normals)
    for _ in range(30 if low < high else 0):
        middle = (low + high) / 2
        below = sum(weight * math.erfc((mean - middle) / (math.sqrt(2) * sd + 1e-300)) for weight, mean, sd in normals)
        low, high = (middle, high) if below / 2 < share else (low, middle)
    return (low + high) / 2


def interval(log_prior: Floats, total: Floats, swing: Floats, spread: Floats | float) -> tuple[Floats, Floats]:
    """The 95% bounds of a scenario that was signed off under method 3 or earlier, whose figures never move.

    They allow only for doubt in the fitted parameters, which is all that `swing` and `spread` held then.
    """
    weight = np.add(log_prior, total)
    centre = log_odds(weight)
    up, down = log_odds(weight + _Z95 * swing) - centre, log_odds(weight - _Z95 * swing) - centre
    # A running sum of variances can end a hair below zero.
    independent = _Z95 * np.sqrt(np.maximum(spread, 0))[..., None]
    below, above = np.minimum(np.minimum(up, down), 0), np.maximum(np.maximum(up, down), 0)
    return centre - np.hypot(below, independent), centre + np.hypot(above, independent)
