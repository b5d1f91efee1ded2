"""Bayes' theorem in log space, so that no amount of evidence overflows or rounds to certainty."""

import numpy as np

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


def interval(log_prior: Floats, total: Floats, swing: Floats, spread: Floats | float) -> tuple[Floats, Floats]:
    """95% bounds on each hypothesis's log odds, for the uncertainty in the fitted parameters.

    `total`, `swing` and `spread` are sums over data of the terms of those names.
    """
    weight = np.add(log_prior, total)
    centre = log_odds(weight)
    up, down = log_odds(weight + _Z95 * swing) - centre, log_odds(weight - _Z95 * swing) - centre
    # A running sum of variances can end a hair below zero.
    independent = _Z95 * np.sqrt(np.maximum(spread, 0))[..., None]
    below, above = np.minimum(np.minimum(up, down), 0), np.maximum(np.maximum(up, down), 0)
    return centre - np.hypot(below, independent), centre + np.hypot(above, independent)
