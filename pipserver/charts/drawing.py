"""A chart, and the ways to write it out: inside a page, as a file of its own, and in a notebook."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files

from pipserver.charts.canvas import Box, Canvas, Pen, Tone
from pipserver.charts.lettering import SIZE, one_line

WIDE, HALF, NARROW = 820, 520, 320
_FONTS = "Helvetica, Arial, Liberation Sans, sans-serif"


@dataclass(frozen=True)
class Chart:
    """In a template, `{{ chart }}` puts it in the page. The page needs `charts.css`."""

    title: str
    draw: Callable[[Canvas], None]  # everything below the title, at the canvas's width
    widest: int = WIDE

    def __html__(self) -> str:
        # Text in a drawing shrinks with it, so a phone gets a drawing of its own. The stylesheet shows one of the two.
        size = "wide" if self.widest > 560 else "medium"
        return f'<div class="plots">{_svg(self, self.widest, size)}{_svg(self, NARROW, "narrow")}</div>'

    def _repr_svg_(self) -> str:
        return render(self)


def render(chart: Chart, width: int = WIDE) -> str:
    """An SVG file that needs no other."""
    return _svg(chart, min(width, chart.widest), "alone")


@cache
def stylesheet() -> str:
    return files("pipserver").joinpath("web/static/charts.css").read_text("utf-8")


@cache
def policy() -> str:
    """The Content-Security-Policy to serve a rendered chart with. It may use its own style, and nothing else."""
    digest = b64encode(sha256(stylesheet().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; frame-ancestors 'none'"


def _svg(chart: Chart, width: int, kind: str) -> str:
    canvas = Canvas(width)
    canvas.paragraph(chart.title, bold=True)
    chart.draw(canvas)
    size = f'width="{width}" height="{canvas.height:.0f}" viewBox="0 0 {width} {canvas.height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="plot plot-{kind}" {size} role="group" '
        f'aria-label="{escape(one_line(chart.title))}" font-family="{_FONTS}" font-size="{SIZE}" '
        f'stroke-linejoin="round">{_ground(canvas) if kind == "alone" else ""}{canvas.markup()}</svg>'
    )


def _ground(canvas: Canvas) -> str:
    """What a page would have supplied: the style, and a background that suits it."""
    ground = Canvas(canvas.width)
    ground.box(Box(0, 0, canvas.width, canvas.height), Pen(Tone.SURFACE, 0))
    return f"<style>{escape(stylesheet(), quote=False)}</style>{ground.markup()}"
