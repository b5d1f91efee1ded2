"""What an axis spans, and the round values that are marked on it."""

import math
from typing import NamedTuple

import numpy as np

from pipserver.inference.panel import Floats
from pipserver.notation.display import figure, odds

_DECADE = math.log(10)
# The round ratios within a decade, from few to many.
_ROUND_RATIOS: list[list[float]] = [
    [1],
    [1, 3],
    [1, 2, 5],
    [1, 1.5, 2, 3, 5, 7],
    *([n / 100 for n in range(100, 1000, by)] for by in (50, 20, 10, 5)),
]


class Tick(NamedTuple):
    value: float
    label: str


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: list[Tick]


class Scale(NamedTuple):
    """An axis laid between two pixels. Call it with a value to find that value's pixel."""

    axis: Axis
    start: float
    end: float

    def __call__(self, value: float) -> float:
        """A value beyond the axis is drawn at its edge."""
        share = (value - self.axis.low) / (self.axis.high - self.axis.low)
        return self.start + min(1.0, max(0.0, share)) * (self.end - self.start)

    def pixels(self, values: Floats) -> list[float]:
        """The same for a whole series."""
        pixels: list[float] = np.interp(values, (self.axis.low, self.axis.high), (self.start, self.end)).tolist()
        return pixels


def odds_axis(title: str, reach: list[float]) -> Axis:
    """For natural log odds. It spans all of `reach`, with ticks at round odds."""
    low, high = min(reach), max(reach)
    margin = max(high - low, 0.2) * 0.05
    low, high = low - margin, high + margin
    return Axis(title, low, high, [Tick(value, odds(value)) for value in _round_odds(low, high)])


def probability_axis(title: str, reach: list[float], limit: float) -> Axis:
    """For natural log odds, read as probabilities, so that 99% and 99.9% stay apart.

    It stops at the first round probability past `limit` on either side, and says so if `reach` goes further.
    """
    furthest = math.ceil(limit / _DECADE)
    first = max(-furthest, min(-1, math.floor(min(reach) / _DECADE)))
    last = min(furthest, max(1, math.ceil(max(reach) / _DECADE)))
    step = math.ceil((last - first) / 10)
    between = [power for power in range(first + 1, last) if power % step == 0]
    ticks = [_round_probability(power) for power in (first, *between, last)]
    if min(reach) < ticks[0].value:
        ticks[0] = Tick(ticks[0].value, f"≤ {ticks[0].label}")
    if max(reach) > ticks[-1].value:
        ticks[-1] = Tick(ticks[-1].value, f"≥ {ticks[-1].label}")
    return Axis(title, ticks[0].value, ticks[-1].value, ticks)


def share_axis(title: str) -> Axis:
    """For shares from 0 to 1."""
    return Axis(title, 0, 1, [Tick(percent / 100, f"{percent}%") for percent in range(0, 101, 25)])


def number_axis(title: str, low: float, high: float, *, whole: bool = False) -> Axis:
    """For plain numbers. With `whole`, no tick falls between two whole numbers."""
    high = high if high > low else low + 1
    step = max(_round_step(high - low), 1 if whole else 0)
    values = _multiples(step, low, high)
    return Axis(title, low, high, [Tick(value, f"{value:,.0f}" if whole else figure(value)) for value in values])


def _round_step(span: float) -> float:
    """One, two or five times a power of ten, such that at most seven steps fit in the span."""
    unit = 10.0 ** math.floor(math.log10(span / 7))
    return next(unit * n for n in (1, 2, 5, 10) if span / (unit * n) <= 7)


def _multiples(step: float, low: float, high: float) -> list[float]:
    slack = 1e-9  # so that rounding does not lose a tick that lies on an end
    return [n * step for n in range(math.ceil(low / step - slack), math.floor(high / step + slack) + 1)]


def _round_odds(low: float, high: float) -> list[float]:
    """The logs of a few round odds between the two."""
    decades = (high - low) / _DECADE
    if decades > 4:
        return _multiples(max(1, _round_step(decades)) * _DECADE, low, high)
    nearest = 0 if low < 0 < high else math.floor(min(abs(low), abs(high)) / _DECADE)
    for ratios in _ROUND_RATIOS:
        sizes = [math.log(ratio) + power * _DECADE for power in range(nearest, nearest + 6) for ratio in ratios]
        ticks = sorted({sign * size + 0.0 for size in sizes for sign in (1, -1) if low <= sign * size <= high})
        if len(ticks) >= 4:
            break
    return ticks


def _round_probability(power: int) -> Tick:
    """50% for 0, then 90%, 99% and so on upwards, and 10%, 1% and so on downwards."""
    if power == 0:
        return Tick(0, "50%")
    if abs(power) > 6:  # too many nines to count
        return Tick(power * _DECADE, odds(power * _DECADE))
    rest = 10.0 ** -abs(power)
    percent = 100 * (1 - rest if power > 0 else rest)
    return Tick(math.copysign(math.log(1 / rest - 1), power), f"{percent:.{max(0, abs(power) - 2)}f}%")
