"""The parts that charts share: a legend, a plot with two axes, and named rows along one axis.

Each is drawn below whatever the canvas already holds.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from pipserver.charts.axes import Axis, Scale, Tick
from pipserver.charts.canvas import GRID, GUIDE, Box, Canvas, Pen, Shape, Spot, Tone
from pipserver.charts.lettering import LINE, fit, width_of, wrap
from pipserver.inference.panel import Floats

_GAP = 8


class Key(NamedTuple):
    """One entry of a legend."""

    label: str
    pen: Pen
    shape: Shape | None = None  # without one, it stands for a line


class Row(NamedTuple):
    name: str
    figure: str  # written at the row's end
    details: list[str]  # shown on hover and focus
    link: str | None = None
    bold: bool = False


def legend(canvas: Canvas, keys: Sequence[Key]) -> None:
    sample = 24
    x = 2.0
    canvas.height += _GAP / 2
    for key in keys:
        label = fit(key.label, canvas.width - sample - _GAP)
        width = sample + 4 + width_of(label)
        if x > 2 and x + width > canvas.width:
            x = 2
            canvas.height += LINE + 2
        y = canvas.height + LINE / 2
        if key.shape:
            canvas.symbol(x + sample / 2, y, key.shape, key.pen._replace(dashes=""))
        else:
            canvas.line([(x, y), (x + sample - 2, y)], key.pen)
        canvas.text(x + sample + 2, y, label, Tone.MUTED)
        x += width + _GAP
    canvas.height += LINE + _GAP / 2


def plot(canvas: Canvas, across: Axis, up: Axis, height: int, spare: float = 16) -> tuple[Scale, Scale]:
    """Draws the axes, and gives their scales. `spare` is left free on the right."""
    canvas.height += _GAP / 2
    canvas.paragraph(up.title, Tone.MUTED)
    left = max((width_of(tick.label) for tick in up.ticks), default=0) + _GAP + 2
    top = canvas.height + LINE * 0.75
    x, y = Scale(across, left, canvas.width - spare), Scale(up, top + height, top)
    for tick in _spaced(y, [LINE] * len(up.ticks)):
        canvas.line([(x.start, y(tick.value)), (x.end, y(tick.value))], GRID)
        canvas.text(left - _GAP + 2, y(tick.value), tick.label, Tone.MUTED, "end")
    canvas.height = y.start
    _bottom_axis(canvas, x)
    return x, y


def rows(canvas: Canvas, across: Axis, named: Sequence[Row]) -> tuple[Scale, list[float]]:
    """Draws the names, figures and axis, and gives the scale and the height at which each row's marks belong.

    Names stand to the left of the marks, or above them where the canvas is narrow.
    """
    figures = max((width_of(row.figure, bold=True) for row in named), default=0) + 2 * _GAP
    if canvas.narrow:
        room = canvas.width - figures
        x = Scale(across, _GAP, canvas.width - _GAP)
    else:
        room = min(0.4 * canvas.width, max((width_of(row.name, row.bold) for row in named), default=0))
        x = Scale(across, room + 2.5 * _GAP, canvas.width - figures)
    ticks = _spaced(x, [width_of(tick.label) + _GAP for tick in across.ticks])
    canvas.height += _GAP / 2
    middles = []
    for row in named:
        top, lines = canvas.height, wrap(row.name, room, 2, row.bold)
        words = LINE * len(lines)
        canvas.height += words + (30 if canvas.narrow else max(4, 32 - words))
        marks_top = top + words + 4 if canvas.narrow else top
        middle = (marks_top + canvas.height) / 2
        first_line = top + 4 + LINE / 2 if canvas.narrow else middle - (words - LINE) / 2
        for tick in ticks:
            canvas.line([(x(tick.value), marks_top), (x(tick.value), canvas.height)], GRID)
        for number, line in enumerate(lines):
            canvas.text(2, first_line + LINE * number, line, Tone.ADJUSTED if row.link else Tone.INK, bold=row.bold)
        canvas.text(canvas.width - 4, first_line if canvas.narrow else middle, row.figure, anchor="end", bold=True)
        canvas.spots.append(Spot(Box(1, top, canvas.width - 1, canvas.height), row.name, row.details, row.link))
        middles.append(middle)
    _bottom_axis(canvas, x)
    return x, middles


def columns(x: Scale, y: Scale, values: Floats) -> dict[int, Box]:
    """Strips of a plot to hover over, by the place in `values` that each stands for. A long series is sampled."""
    most = max(2, int((x.end - x.start) / 24))
    count = min(most, len(values))
    places = [round(n * (len(values) - 1) / max(1, count - 1)) for n in range(count)]
    centres = [x(values[place]) for place in places]
    edges = [x.start, *((one + other) / 2 for one, other in pairwise(centres)), x.end]
    strips = [Box(left, y.end, right, y.start) for left, right in pairwise(edges)]
    return dict(zip(places, strips, strict=True))


def level(canvas: Canvas, x: Scale, y: Scale, value: float, pen: Pen) -> None:
    """A line across a plot, if the value lies within it."""
    if y.axis.low <= value <= y.axis.high:
        canvas.line([(x.start, y(value)), (x.end, y(value))], pen)


def _bottom_axis(canvas: Canvas, x: Scale) -> None:
    y = canvas.height
    canvas.line([(x.start, y), (x.end, y)], GUIDE)
    for tick in _spaced(x, [width_of(tick.label) + _GAP for tick in x.axis.ticks]):
        half = width_of(tick.label) / 2
        canvas.line([(x(tick.value), y), (x(tick.value), y + 4)], GUIDE)
        centre = min(max(x(tick.value), half), canvas.width - half)
        canvas.text(centre, y + 6 + LINE / 2, tick.label, Tone.MUTED, "middle")
    canvas.height += 6 + LINE
    room = min(x.start + x.end, 2 * canvas.width - x.start - x.end)
    for line in wrap(x.axis.title, room, 2):
        canvas.text((x.start + x.end) / 2, canvas.height + 2 + LINE / 2, line, Tone.MUTED, "middle")
        canvas.height += LINE
    canvas.height += 4


def _spaced(scale: Scale, sizes: list[float]) -> list[Tick]:
    """Every tick, or every second or third, so that labels of these sizes stay apart. Zero is kept."""
    ticks = scale.axis.ticks
    zero = next((place for place, tick in enumerate(ticks) if math.isclose(tick.value, 0, abs_tol=1e-12)), 0)
    for every in range(1, len(ticks) + 1):
        kept = range(zero % every, len(ticks), every)
        if all(
            abs(scale(ticks[one].value) - scale(ticks[other].value)) >= (sizes[one] + sizes[other]) / 2
            for one, other in pairwise(kept)
        ):
            return [ticks[place] for place in kept]
    return []
