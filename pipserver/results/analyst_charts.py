"""How well an analyst agrees with themselves."""

from collections import Counter, defaultdict

from pipserver.charts.axes import odds_axis
from pipserver.charts.canvas import GUIDE, Box, Canvas, Pen, Shape, Spot, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, legend, plot
from pipserver.notation.display import count, odds

_PAIR = Pen(Tone.ADJUSTED, 0, fill=0.55)
_DOT = 4  # pixels
_MOST_SPOTS = 60


def repeats_chart(pairs: list[tuple[float, float]]) -> Chart:
    """Each pair is a first estimate and its blind repeat, as log ratios."""
    reach = max((abs(ln) for pair in pairs for ln in pair), default=0) or 1
    alike = Counter(pairs)
    # Of many pairs, those furthest apart are the ones that a reader asks about.
    asked_about = sorted(alike, key=lambda pair: -abs(pair[0] - pair[1]))[:_MOST_SPOTS]

    def draw(canvas: Canvas) -> None:
        legend(canvas, [Key("A datum judged twice", _PAIR, Shape.CIRCLE), Key("The same both times", GUIDE)])
        ends = [-reach, reach]
        x, y = plot(canvas, odds_axis("First estimate", ends), odds_axis("Blind repeat", ends), 270)
        canvas.line([(x(end), y(end)) for end in ends], GUIDE)
        # Pairs that would hide one another share one dot, which is the darker for it.
        dots = defaultdict(list)
        for first, again in pairs:
            dots[x(first) // _DOT, y(again) // _DOT].append((x(first), y(again)))
        for points in dots.values():
            canvas.symbol(*points[0], Shape.CIRCLE, _PAIR._replace(fill=round(1 - 0.45 ** len(points), 2)))
        for first, again in sorted(asked_about):
            figures = [f"First {odds(first)}", f"Then {odds(again)}"]
            canvas.spots.append(Spot(Box.around(x(first), y(again), 7), count(alike[first, again], "pair"), figures))

    return Chart("First estimates against their blind repeats", draw, widest=440)
