"""Whether things given 80% came true 80% of the time."""

from collections.abc import Mapping

from pipserver.charts.axes import share_axis
from pipserver.charts.canvas import ADJUSTED, NAIVE, Box, Canvas, Pen, Shape, Spot, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, legend, plot
from pipserver.notation.display import count
from pipserver.results.scoring import Score

_IDEAL = Pen(Tone.GRID, 4)
_POSTERIORS = {
    "naive": Key("Naive", NAIVE._replace(fill=0), Shape.DIAMOND),
    "adjusted": Key("Adjusted", ADJUSTED, Shape.CIRCLE),
}


def reliability_chart(scores: Mapping[str, Score]) -> Chart:
    def draw(canvas: Canvas) -> None:
        legend(canvas, [_POSTERIORS["adjusted"], _POSTERIORS["naive"], Key("Just right", _IDEAL)])
        x, y = plot(canvas, share_axis("Probability given"), share_axis("Share that proved true"), 280)
        canvas.line([(x(end), y(end)) for end in (0, 1)], _IDEAL)
        for name, (label, pen, shape) in _POSTERIORS.items():
            bins = scores[name].reliability if name in scores else []
            points = [(x(one.forecast), y(one.observed)) for one in bins]
            canvas.line(points, pen)
            for one, point in zip(bins, points, strict=True):
                canvas.symbol(*point, shape or Shape.CIRCLE, pen._replace(dashes=""))
                figures = [
                    f"{count(one.count, 'hypothesis', 'hypotheses')} given {one.forecast:.1%} on average",
                    f"{round(one.observed * one.count):,} proved true, or {one.observed:.0%}",
                ]
                canvas.spots.append(Spot(Box.around(*point, 8), label, figures))

    return Chart("Did what was called likely come true?", draw, widest=460)
