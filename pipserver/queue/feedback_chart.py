"""An analyst's scale and noise beside the team's."""

import math
from typing import NamedTuple

import numpy as np

from pipserver.charts.axes import odds_axis
from pipserver.charts.canvas import ADJUSTED, NAIVE, Canvas, Pen, Shape, Spot, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, columns, legend, plot
from pipserver.notation.display import odds

WORTH = [math.log(ratio) for ratio in (1, 2, 4, 10)]
_PENS = {"You": ADJUSTED, "The team": NAIVE}


class Said(NamedTuple):
    """For evidence of one worth: the typical answer, and one standard deviation either side. All are logs."""

    worth: float
    typical: float
    low: float
    high: float


def said(scale: float, variance: float) -> list[Said]:
    miss = math.sqrt(variance)
    return [Said(worth, scale * worth, scale * worth - miss, scale * worth + miss) for worth in WORTH]


def feedback_chart(scale: float, variance: float, team_variance: float) -> Chart:
    answers = {"You": said(scale, variance), "The team": said(1, team_variance)}
    reach = [end for series in answers.values() for one in series for end in (one.low, one.high)]

    def draw(canvas: Canvas) -> None:
        band = Key("Two answers in three", Pen(Tone.NAIVE, 0, fill=0.25), Shape.SQUARE)
        legend(canvas, [*(Key(who, pen) for who, pen in _PENS.items()), band])
        x, y = plot(canvas, odds_axis("What the evidence is worth", WORTH), odds_axis("The answer given", reach), 240)
        for who, series in answers.items():
            lower, upper = [(x(s.worth), y(s.low)) for s in series], [(x(s.worth), y(s.high)) for s in series]
            canvas.area(lower + upper[::-1], _PENS[who]._replace(width=0.5, fill=0.14))
            canvas.line([(x(one.worth), y(one.typical)) for one in series], _PENS[who])
        for place, box in columns(x, y, np.array(WORTH)).items():
            figures = [_described(who, series[place]) for who, series in answers.items()]
            canvas.spots.append(Spot(box, f"For evidence worth {odds(WORTH[place])}", figures))

    return Chart("Your answers beside the team's", draw, widest=440)


def _described(who: str, one: Said) -> str:
    return f"{who} {odds(one.typical)} ({odds(one.low)} to {odds(one.high)})"
