"""Equation 2 of Fryback and Edwards: the adjusted log ratio for any densities of true values and of errors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pipserver.inference.panel import Floats
from pipserver.inference.sums import blocks


def equation_2(
    estimate: ArrayLike,
    grid: ArrayLike,
    log_error: Callable[[Floats, Floats], Floats],
    log_h1: Callable[[Floats], Floats],
    log_h2: Callable[[Floats], Floats] | None = None,
) -> Floats:
    """L″ = ln ∫ f′(L′|L)·f(L|H₁) dL − ln ∫ f′(L′|L)·f(L|H₂) dL, for each estimate L′.

    The densities are given as logs, so that far tails do not underflow, and must accept arrays:

    - `log_error(estimate, true)` is ln f′(L′|L). It may depend on L in any way.
    - `log_h1(true)` is ln f(L|H₁).
    - `log_h2(true)` is ln f(L|H₂). Left out, it is f(L|H₁)·e^(−L), as it must be if L is a likelihood ratio.

    The integrals are by the trapezoid rule over `grid`: rising values of L, not necessarily evenly spaced, which
    must cover both densities and be fine beside the error. An estimate that no L on the grid could give is refused.

    >>> grid = np.linspace(-6, 6, 1201)
    >>> error = lambda estimate, true: -((estimate - true) ** 2) / (2 * 0.1)
    >>> float(equation_2(1.2, grid, error, lambda true: -((true - 0.25) ** 2) / (2 * 0.5)).round(6))
    1.0
    """
    estimates, true = np.asarray(estimate, dtype=float), np.asarray(grid, dtype=float)
    if true.ndim != 1 or len(true) < 2 or not (np.diff(true) > 0).all():
        raise ValueError("The grid must be two or more values of L, in rising order.")
    width = np.log(np.convolve(np.diff(true), [0.5, 0.5]))
    h1 = log_h1(true)
    weights = np.array([h1, h1 - true if log_h2 is None else log_h2(true)]) + width
    integrals = np.empty((2, estimates.size))
    for rows in blocks(np.arange(estimates.size), len(true)):
        error = log_error(estimates.ravel()[rows, None], true)
        integrals[:, rows] = np.logaddexp.reduce(weights[:, None] + error, axis=2)
    if not np.isfinite(integrals).any(axis=0).all():
        raise ValueError("An estimate has no density under either hypothesis: widen the grid.")
    return (integrals[0] - integrals[1]).reshape(estimates.shape)
