"""Searches along one number. Loading SciPy's for these would cost each server process half a second and 30 MB."""

from collections.abc import Callable

_STEPS = 50  # enough to find a root to a part in 10¹⁵ of the range, and a peak to a part in 10⁸


def root(function: Callable[[float], float], low: float, high: float) -> float:
    """Where a function crosses zero. It must be negative at just one of the two ends."""
    starts_negative = function(low) < 0
    for _ in range(_STEPS):
        middle = (low + high) / 2
        low, high = (middle, high) if (function(middle) < 0) == starts_negative else (low, middle)
    return (low + high) / 2


def peak(function: Callable[[float], float], low: float, high: float) -> float:
    """Where a concave function is highest."""
    for _ in range(_STEPS):
        third = (high - low) / 3
        low, high = (low + third, high) if function(low + third) < function(high - third) else (low, high - third)
    return (low + high) / 2
