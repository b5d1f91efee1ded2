"""Both posteriors, datum by datum."""

import math

from pipserver.charts.axes import odds_axis
from pipserver.charts.canvas import ADJUSTED, GUIDE, NAIVE, THRESHOLD, Canvas, Spot
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, columns, legend, level, plot
from pipserver.charts.over_time import after, data_axis, outline
from pipserver.ledger.setup import Setup
from pipserver.notation.display import odds, percent
from pipserver.notation.excerpts import shorten
from pipserver.results.running import Course


def posterior_chart(setup: Setup, place: int, course: Course) -> Chart:
    """For the hypothesis at `place` among the active ones."""
    data, naive, adjusted = course.data.astype(float), course.naive[:, place], course.adjusted[:, place]
    thresholds = [
        (math.log(decision.odds), decision.action)
        for decision in setup.live_decisions
        if decision.hypothesis == setup.active[place]
    ]
    reach = [naive.min(), naive.max(), adjusted.min(), adjusted.max(), *(value for value, _ in thresholds)]

    def draw(canvas: Canvas) -> None:
        marked = [Key(f"{odds(value)}: {action}", THRESHOLD) for value, action in sorted(thresholds, reverse=True)]
        legend(canvas, [Key("Adjusted", ADJUSTED), Key("Naive", NAIVE), *marked])
        x, y = plot(canvas, data_axis(setup.size), odds_axis("Odds", reach), 240)
        level(canvas, x, y, 0, GUIDE._replace(opacity=0.5))
        for value, _ in thresholds:
            level(canvas, x, y, value, THRESHOLD)
        canvas.line(outline(x, y, data, naive), NAIVE)
        canvas.line(outline(x, y, data, adjusted), ADJUSTED)
        for point, box in columns(x, y, data).items():
            both = {"Adjusted": adjusted[point], "Naive": naive[point]}
            figures = [f"{name} {percent(value)}, or {odds(value)}" for name, value in both.items()]
            canvas.spots.append(Spot(box, after(data[point]), figures))

    return Chart(f"The odds on “{shorten(setup.names[place], 60)}” as the data came in", draw)
