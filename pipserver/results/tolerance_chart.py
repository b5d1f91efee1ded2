"""The odds against the analysts' error, with the threshold and the error now allowed for."""

import numpy as np

from pipserver.charts.axes import number_axis, odds_axis
from pipserver.charts.canvas import THRESHOLD, Canvas, Pen, Shape, Spot, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, columns, legend, level, plot
from pipserver.notation.display import figure, odds, percent
from pipserver.notation.excerpts import shorten
from pipserver.results.tolerance import Tolerance

_CURVE, _NOW, _CHANGE = Pen(Tone.NAIVE, 2), Pen(Tone.ADJUSTED), Pen(Tone.INK, fill=0)


def tolerance_chart(tolerance: Tolerance) -> Chart:
    on, call, curve, table = tolerance.on, tolerance.call, tolerance.curve, tolerance.table
    reach = [on.adjusted, *(point.log_odds for point in curve), *([call.threshold] if call else [])]
    keys = [
        Key("If all analysts erred alike", _CURVE),
        Key(f"Now: {figure(tolerance.fitted)}, {odds(on.adjusted)}", _NOW, Shape.CIRCLE),
    ]
    if call:
        keys.append(Key(f"Threshold {odds(call.threshold)}", THRESHOLD))
    if tolerance.tolerable is not None:
        keys.append(Key(f"Changes at {figure(tolerance.tolerable)}", _CHANGE, Shape.DIAMOND))

    def draw(canvas: Canvas) -> None:
        legend(canvas, keys)
        errors = number_axis("Error of every analyst, as a variance", 0, curve[-1].sigma_l2)
        x, y = plot(canvas, errors, odds_axis("Odds", reach), 240)
        canvas.line([(x(point.sigma_l2), y(point.log_odds)) for point in curve], _CURVE)
        if call:
            level(canvas, x, y, call.threshold, THRESHOLD)
            if tolerance.tolerable is not None:
                canvas.symbol(x(tolerance.tolerable), y(call.threshold), Shape.DIAMOND, _CHANGE)
        now = x(tolerance.fitted)
        canvas.line([(now, y.start), (now, y(on.adjusted))], _NOW._replace(width=1, dashes="4 3"))
        canvas.symbol(now, y(on.adjusted), Shape.CIRCLE, _NOW)
        for place, box in columns(x, y, np.array([point.sigma_l2 for point in table])).items():
            point = table[place]
            figures = [f"{percent(point.log_odds)}, or {odds(point.log_odds)}"]
            if call:
                figures.append("The threshold is met" if point.met else "The threshold is not met")
            canvas.spots.append(Spot(box, f"At an error of {figure(point.sigma_l2)}", figures))

    return Chart(f"The odds on “{shorten(on.name, 60)}” as the analysts' error grows", draw)
