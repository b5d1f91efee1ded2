"""Where the hypotheses stand: a bar for each, with its range, and the naive figure and the prior marked on it."""

import math
from collections.abc import Sequence
from typing import Protocol

from pipserver.charts.axes import share_axis
from pipserver.charts.canvas import Box, Canvas, Pen, Shape, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, Row, legend, rows
from pipserver.notation.display import odds, percent

_BAR, _WHOLE = Pen(Tone.ADJUSTED, 1, fill=0.4), Pen(Tone.GRID, 0, fill=0.4)
_RANGE, _NAIVE, _PRIOR = Pen(Tone.INK), Pen(Tone.INK, 1.25, fill=0), Pen(Tone.AGAINST, 0)
_KEYS = [
    Key("Adjusted", _BAR, Shape.SQUARE),
    Key("95% range", _RANGE, Shape.RANGE),
    Key("Naive", _NAIVE, Shape.DIAMOND),
    Key("Prior", _PRIOR, Shape.TRIANGLE),
]


class Standing(Protocol):
    """One hypothesis against all the others, as natural log odds. `low` and `high` bound `adjusted`."""

    @property
    def name(self) -> str: ...
    @property
    def prior(self) -> float: ...
    @property
    def naive(self) -> float: ...
    @property
    def adjusted(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


def standing_chart(hypotheses: Sequence[Standing]) -> Chart:
    """The bars are in the order given."""

    def draw(canvas: Canvas) -> None:
        legend(canvas, _KEYS)
        axis = share_axis("Probability")
        # Nothing is ever certain, so the ends have no label.
        scale, middles = rows(canvas, axis._replace(ticks=axis.ticks[1:-1]), list(map(_row, hypotheses)))

        def x(log_odds: float) -> float:
            return scale((1 + math.tanh(log_odds / 2)) / 2)

        for one, y in zip(hypotheses, middles, strict=True):
            canvas.box(Box(scale.start, y - 8, scale.end, y + 8), _WHOLE)
            canvas.box(Box(scale.start, y - 8, x(one.adjusted), y + 8), _BAR)
            canvas.line([(x(one.low), y), (x(one.high), y)], _RANGE)
            for end in (x(one.low), x(one.high)):
                canvas.line([(end, y - 5), (end, y + 5)], _RANGE)
            canvas.symbol(x(one.naive), y, Shape.DIAMOND, _NAIVE)
            canvas.symbol(x(one.prior), y + 10, Shape.TRIANGLE, _PRIOR)

    return Chart("How likely each hypothesis is", draw)


def _row(one: Standing) -> Row:
    details = [
        f"Adjusted {percent(one.adjusted)}, or odds of {odds(one.adjusted)}",
        f"95% range {percent(one.low)} to {percent(one.high)}",
        f"Naive {percent(one.naive)}",
        f"Prior {percent(one.prior)}",
    ]
    return Row(one.name, percent(one.adjusted), details)
