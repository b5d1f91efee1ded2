"""Marks and text, written as SVG. All text is escaped here, so a chart never handles markup.

The light colours are attributes, which need no stylesheet and which the Content-Security-Policy allows.
`web/static/charts.css` adds the dark colours, and shows a spot's figures on hover and focus.
"""

from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cache
from html import escape
from typing import Literal, NamedTuple

from pipserver.charts.lettering import LINE, SIZE, one_line, width_of, wrap

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]


class Tone(Enum):
    INK = "#172033"
    MUTED = "#535d6e"
    GRID = "#e0ded7"
    SURFACE = "#ffffff"
    NAIVE = "#646b78"
    ADJUSTED = "#1d4ed8"
    AGAINST = "#b45309"
    TEAL = "#0f766e"
    PURPLE = "#8b2fc9"
    ROSE = "#be185d"

    def __init__(self, colour: str) -> None:
        self.attributes = f'class="tone-{self.name.lower()}" color="{colour}"'


class Shape(Enum):
    """Each is a path around its own centre."""

    CIRCLE = "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z"
    DIAMOND = "m0-6 6 6-6 6-6-6z"
    SQUARE = "m-5.5-5.5h11v11h-11z"
    TRIANGLE = "m0-4 5 8h-10z"
    RANGE = "m-9-4v8m0-4h18m0-4v8"


class Pen(NamedTuple):
    """How a mark looks. Two things that must be told apart differ in more than their tone."""

    tone: Tone
    width: float = 1.5
    dashes: str = ""
    fill: float = 1  # how solid a closed shape is, from 0 for hollow
    opacity: float = 1


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float, reach: float = 12) -> "Box":
        return cls(x - reach, y - reach, x + reach, y + reach)

    @property
    def attributes(self) -> str:
        x, y = min(self.left, self.right), min(self.top, self.bottom)
        width, height = max(1, abs(self.right - self.left)), max(1, abs(self.bottom - self.top))
        return f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'


class Spot(NamedTuple):
    """A part of a chart that gives its figures on hover and on focus, and to a screen reader."""

    box: Box
    heading: str
    figures: Sequence[str]
    link: str | None = None


class Canvas:
    """A drawing of a fixed width, which grows downwards as parts are added."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.height = 0.0
        self.spots: list[Spot] = []
        self._marks: list[str] = []

    @property
    def narrow(self) -> bool:
        return self.width < 500

    def line(self, points: Iterable[Point], pen: Pen) -> None:
        self._marks.append(f'<polyline points="{_coordinates(points)}" {_painted(pen, fill=0)}/>')

    def area(self, points: Iterable[Point], pen: Pen) -> None:
        self._marks.append(f'<polygon points="{_coordinates(points)}" {_painted(pen, pen.fill)}/>')

    def box(self, box: Box, pen: Pen) -> None:
        self._marks.append(f"<rect {box.attributes} {_painted(pen, pen.fill)}/>")

    def symbol(self, x: float, y: float, shape: Shape, pen: Pen) -> None:
        if pen.fill == 0:  # a hollow symbol hides the line or the bar that it stands on
            self.symbol(x, y, shape, Pen(Tone.SURFACE, 0))
        self._marks.append(f'<path d="M{x:.1f} {y:.1f}{shape.value}" {_painted(pen, pen.fill)}/>')

    def text(
        self, x: float, y: float, text: str, tone: Tone = Tone.INK, anchor: Anchor = "start", bold: bool = False
    ) -> None:
        """`y` is the middle of the line."""
        self._marks.append(_text(x, y, one_line(text), f'{tone.attributes} text-anchor="{anchor}"', bold))

    def paragraph(self, text: str, tone: Tone = Tone.INK, bold: bool = False) -> None:
        """Text across the whole width, below all that has been drawn."""
        for line in wrap(text, self.width - 4, 3, bold):
            self.text(2, self.height + LINE / 2, line, tone, bold=bold)
            self.height += LINE

    def markup(self) -> str:
        marks = f'<g aria-hidden="true">{"".join(self._marks)}</g>'
        return marks + "".join(map(self._spot, self.spots))

    def _spot(self, spot: Spot) -> str:
        label = escape(one_line(f"{spot.heading}: {'; '.join(spot.figures)}"))
        inside = f'<rect class="target" {spot.box.attributes} fill-opacity="0"/>{self._tip(spot)}'
        if spot.link:
            return f'<a class="spot" href="{escape(spot.link)}" aria-label="{label}">{inside}</a>'
        return f'<g class="spot" tabindex="0" role="img" aria-label="{label}">{inside}</g>'

    def _tip(self, spot: Spot) -> str:
        padding = 8
        room = min(340, self.width - 4 * padding)
        lines = [(line, True) for line in wrap(spot.heading, room, 3, bold=True)]
        lines += [(line, False) for figure in spot.figures for line in wrap(figure, room, 2)]
        width = max(width_of(line, bold) for line, bold in lines) + 2 * padding
        height = LINE * len(lines) + padding
        left, top = self._beside(spot.box, width, height)
        ground = f'<rect {Box(left, top, left + width, top + height).attributes} rx="4" {Tone.INK.attributes} {_FILL}/>'
        first = top + (padding + LINE) / 2
        texts = (_text(left + padding, first + LINE * n, line, "", bold) for n, (line, bold) in enumerate(lines))
        return f'<g class="tip" display="none">{ground}<g {Tone.SURFACE.attributes}>{"".join(texts)}</g></g>'

    def _beside(self, box: Box, width: float, height: float) -> Point:
        """Where a tip goes: to one side of its spot if there is room, or else below or above it."""
        gap = 4
        if box.right + gap + width <= self.width:
            left, top = box.right + gap, box.top
        elif box.left - gap - width >= 0:
            left, top = box.left - gap - width, box.top
        else:
            left = gap
            top = box.bottom + gap if box.bottom + gap + height <= self.height else box.top - gap - height
        return left, max(0, min(top, self.height - height))


_FILL = 'fill="currentColor"'


def _text(x: float, y: float, text: str, attributes: str, bold: bool) -> str:
    weight = ' font-weight="bold"' if bold else ""
    baseline = y + 0.35 * SIZE
    return f'<text x="{x:.0f}" y="{baseline:.0f}" {_FILL} {attributes}{weight}>{escape(text, quote=False)}</text>'


def _coordinates(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


@cache
def _painted(pen: Pen, fill: float) -> str:
    attributes = [pen.tone.attributes, f'{_FILL} fill-opacity="{fill}"' if fill else 'fill="none"']
    if pen.width:
        attributes.append(f'stroke="currentColor" stroke-width="{pen.width}"')
    if pen.dashes:
        attributes.append(f'stroke-dasharray="{pen.dashes}"')
    if pen.opacity < 1:
        attributes.append(f'opacity="{pen.opacity}"')
    return " ".join(attributes)


# The pens that mean the same in every chart.
ADJUSTED = Pen(Tone.ADJUSTED, 2.25)
NAIVE = Pen(Tone.NAIVE, 1.75, dashes="5 3")
THRESHOLD = Pen(Tone.AGAINST, dashes="2 3")
FOR = Pen(Tone.ADJUSTED)
AGAINST = Pen(Tone.AGAINST, fill=0.2)
GUIDE = Pen(Tone.MUTED, 1)
GRID = Pen(Tone.GRID, 1)
