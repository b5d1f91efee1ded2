"""The data, or the analysts, that matter most: how far each one moves a hypothesis's odds."""

from pipserver.challenge.key_data import Without
from pipserver.charts.axes import odds_axis
from pipserver.charts.canvas import AGAINST, FOR, GUIDE, Box, Canvas
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Row, legend, rows
from pipserver.charts.waterfall import FOR_AND_AGAINST, factor
from pipserver.notation.display import percent
from pipserver.notation.excerpts import shorten
from pipserver.results.result import Odds

MOST_BARS = 10


def influence_chart(on: Odds, withouts: list[Without]) -> Chart:
    shown = withouts[:MOST_BARS]
    named = [
        Row(
            one.name,
            factor(one.effect),
            [f"{percent(on.adjusted)} with it, {percent(on.adjusted - one.effect)} without"],
        )
        for one in shown
    ]

    def draw(canvas: Canvas) -> None:
        legend(canvas, FOR_AND_AGAINST)
        x, middles = rows(canvas, odds_axis("Effect on the odds", [0, *(one.effect for one in shown)]), named)
        for one, y in zip(shown, middles, strict=True):
            canvas.box(Box(x(0), y - 8, x(one.effect), y + 8), AGAINST if one.effect < 0 else FOR)
            canvas.line([(x(0), y - 12), (x(0), y + 12)], GUIDE)

    return Chart(f"What the odds on “{shorten(on.name, 60)}” depend on most", draw)
