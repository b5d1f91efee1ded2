"""Every hypothesis as the data came in, with the thresholds at which someone would act."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipserver.charts.axes import Axis, Scale, number_axis, probability_axis
from pipserver.charts.canvas import Canvas, Pen, Point, Spot, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, columns, legend, level, plot
from pipserver.charts.lettering import LINE, fit, width_of
from pipserver.inference.panel import Floats
from pipserver.notation.display import count, percent, short_percent
from pipserver.notation.excerpts import shorten

_TONES = [Tone.ADJUSTED, Tone.AGAINST, Tone.TEAL, Tone.PURPLE, Tone.ROSE, Tone.NAIVE]
_DASHES = ["", "8 3", "3 2", "9 3 2 3", "14 3"]
_THRESHOLD_DASHES = ["1 3", "1 6", "1 2 1 7"]
_FURTHEST = math.log(9999)  # the axis stops here, or the part where things are in doubt would shrink to nothing
_NAMED_IN_A_TIP = 6
_BOLD_OF_MANY = 4


class Threshold(NamedTuple):
    place: int  # of its hypothesis
    log_odds: float
    action: str


def over_time_chart(
    names: Sequence[str], data: ArrayLike, log_odds: ArrayLike, thresholds: Sequence[Threshold] = ()
) -> Chart:
    """`log_odds` is (points, hypotheses), and `data` says how many data had been taken in at each point."""
    taken, values = np.asarray(data, dtype=float), np.asarray(log_odds, dtype=float)
    ranked: list[int] = np.argsort(-values[-1], kind="stable").tolist()
    # Of many lines, only the likeliest and those with a threshold stand out. Twelve in full colour are a tangle.
    bold = {*ranked[: len(_TONES) if len(names) <= len(_TONES) else _BOLD_OF_MANY], *(one.place for one in thresholds)}
    pens = dict.fromkeys(ranked, Pen(Tone.NAIVE, 1, opacity=0.45)) | {
        place: Pen(_TONES[rank % len(_TONES)], 1.6 if rank else 2.5, _DASHES[rank % len(_DASHES)])
        for rank, place in enumerate(sorted(bold, key=ranked.index))
    }
    marked = [threshold.log_odds for threshold in thresholds]
    limit = max([_FURTHEST, *(abs(value) + 1 for value in marked)])
    up = probability_axis("Probability, stretched towards both ends", [values.min(), values.max(), *marked], limit)
    levels = [
        Key(
            f"{short_percent(one.log_odds)} on {shorten(names[one.place], 24)}: {one.action}",
            Pen(pens[one.place].tone, 1.75, _THRESHOLD_DASHES[number % len(_THRESHOLD_DASHES)]),
        )
        for number, one in enumerate(thresholds)
    ]

    def draw(canvas: Canvas) -> None:
        # Lines are named at their ends. Where there is no room, a number there leads to the legend.
        labels = {
            place: str(rank) if canvas.narrow else fit(names[place], canvas.width / 4)
            for rank, place in enumerate(ranked, 1)
        }
        height = max(240, LINE * len(names))
        x, y = plot(canvas, data_axis(taken[-1]), up, height, spare=max(map(width_of, labels.values())) + 18)
        for threshold, key in zip(thresholds, levels, strict=True):
            level(canvas, x, y, threshold.log_odds, key.pen)
        for place in reversed(ranked):
            canvas.line(outline(x, y, taken, values[:, place]), pens[place])
        ends = [y(values[-1, place]) for place in ranked]
        for place, end, apart in zip(ranked, ends, _spread(ends, y.start), strict=True):
            canvas.line([(x.end + 2, end), (x.end + 12, apart)], Pen(pens[place].tone, 0.75))
            canvas.text(x.end + 15, apart, labels[place], pens[place].tone)
        for point, box in columns(x, y, taken).items():
            canvas.spots.append(Spot(box, after(taken[point]), _likeliest(names, values[point].tolist())))
        numbered = [Key(f"{labels[place]}. {names[place]}", pens[place]) for place in ranked if canvas.narrow]
        if numbered or levels:
            legend(canvas, numbered + levels)

    return Chart("Every hypothesis as the data came in", draw)


def data_axis(size: float) -> Axis:
    return number_axis("Data taken in", 0, size, whole=True)


def after(data: float) -> str:
    return f"After {count(int(data), 'datum', 'data')}" if data else "Before any data"


def outline(x: Scale, y: Scale, across: Floats, up: Floats) -> list[Point]:
    """A series in pixels. Of a long one it keeps the highest and lowest point of each stretch, so no peak is lost."""
    stretches = int(x.end - x.start) // 5
    kept = np.arange(len(up))
    if len(up) > 2 * stretches:
        length = math.ceil(len(up) / stretches)
        starts = np.arange(0, len(up), length)
        folded = np.pad(up, (0, len(starts) * length - len(up)), mode="edge").reshape(-1, length)
        kept = np.unique([0, *(starts + folded.argmin(axis=1)), *(starts + folded.argmax(axis=1)), len(up) - 1])
    return list(zip(x.pixels(across[kept]), y.pixels(up[kept]), strict=True))


def _likeliest(names: Sequence[str], log_odds: list[float]) -> list[str]:
    ranked = sorted(zip(log_odds, names, strict=True), key=lambda pair: -pair[0])
    named, others = ranked[:_NAMED_IN_A_TIP], ranked[_NAMED_IN_A_TIP:]
    lines = [f"{percent(value)} {shorten(name, 28)}" for value, name in named]
    return [*lines, f"and {len(others)} no likelier than that"] if others else lines


def _spread(heights: list[float], lowest: float) -> list[float]:
    """Moves labels, given from the top down, until each has a line to itself."""
    apart = list(heights)
    for n in range(1, len(apart)):
        apart[n] = max(apart[n], apart[n - 1] + LINE - 2)
    for n in reversed(range(len(apart))):
        apart[n] = min(apart[n], lowest - (len(apart) - 1 - n) * (LINE - 2))
    return apart
