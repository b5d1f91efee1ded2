"""How a hypothesis got from its prior to its posterior, step by step."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pipserver.charts.axes import odds_axis
from pipserver.charts.canvas import AGAINST, FOR, GUIDE, Canvas, Pen, Shape, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, Row, legend, rows
from pipserver.notation.display import odds, percent, times
from pipserver.notation.excerpts import shorten

FOR_AND_AGAINST = [Key("Raises the odds", FOR, Shape.SQUARE), Key("Lowers them", AGAINST, Shape.SQUARE)]


class Step(NamedTuple):
    name: str
    change: float  # what it adds to the natural log odds
    link: str | None = None


def waterfall_chart(
    hypothesis: str, prior: float, steps: Sequence[Step], posterior: float, rest: str = "Everything else"
) -> Chart:
    """Whatever the steps leave unexplained becomes a last step, named `rest`, so that the chart always adds up."""
    remainder = posterior - prior - sum(step.change for step in steps)
    if times(remainder) != "1":
        steps = [*steps, Step(rest, remainder)]
    levels = list(accumulate((step.change for step in steps), initial=prior))
    named = [
        _end("Prior", prior),
        *(_row(step, *around) for step, around in zip(steps, pairwise(levels), strict=True)),
        _end("Posterior", posterior),
    ]

    def draw(canvas: Canvas) -> None:
        legend(canvas, FOR_AND_AGAINST)
        x, middles = rows(canvas, odds_axis("Odds against all other hypotheses together", [*levels, posterior]), named)
        if not canvas.narrow:  # there they would run through the names
            for level, (above, below) in zip(levels, pairwise(middles), strict=True):
                canvas.line([(x(level), above), (x(level), below)], GUIDE)
        for (before, after), y in zip(pairwise(levels), middles[1:-1], strict=True):
            canvas.area(_arrow(x(before), x(after), y), FOR if after >= before else AGAINST)
        for level, y in ((prior, middles[0]), (posterior, middles[-1])):
            canvas.symbol(x(level), y, Shape.CIRCLE, Pen(Tone.INK))

    return Chart(f"What moved the odds on “{shorten(hypothesis, 60)}”", draw)


def factor(change: float) -> str:
    """What a change in log odds does to the odds: `× 4`, `÷ 2.5`."""
    return f"{'÷' if change < 0 and times(change) != '1' else '×'} {times(change)}"


def _arrow(start: float, end: float, y: float) -> list[tuple[float, float]]:
    """A bar whose point shows which way it goes."""
    neck = end - max(-6, min(6, end - start))
    return [(start, y - 8), (neck, y - 8), (end, y), (neck, y + 8), (start, y + 8)]


def _end(name: str, log_odds: float) -> Row:
    return Row(name, percent(log_odds), [f"{percent(log_odds)}, or odds of {odds(log_odds)}"], bold=True)


def _row(step: Step, before: float, after: float) -> Row:
    details = [f"Odds {factor(step.change)}", f"From {percent(before)} to {percent(after)}"]
    return Row(step.name, factor(step.change), details, step.link)
