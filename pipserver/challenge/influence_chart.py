"""The data, or the analysts, that matter most: how far each one moves a hypothesis's odds."""

from pipserver.challenge.key_data import Without
from pipserver.charts.drawing import ADJUSTED, MUTED, WARNING, Spec, odds_axis
from pipserver.notation.excerpts import shorten
from pipserver.results.result import Odds

MOST_BARS = 10


def influence_chart(on: Odds, withouts: list[Without]) -> Spec:
    bars = [
        # Numbered, so that names which begin alike keep a bar each.
        {
            "name": f"{rank}. {shorten(one.name, 60)}",
            "effect": one.effect,
            "colour": WARNING if one.effect < 0 else ADJUSTED,
        }
        for rank, one in enumerate(withouts[:MOST_BARS], 1)
    ]
    reach = [0.0, *(one.effect for one in withouts[:MOST_BARS])]
    x = odds_axis("effect", min(reach), max(reach), f"Effect on {shorten(on.name, 18)}")
    names = {"labelLimit": {"expr": "max(130, width / 2)"}, "ticks": False, "domain": False, "labelPadding": 8}
    return {
        "height": 26 * max(1, len(bars)),
        "layer": [
            {
                "data": {"values": bars},
                "mark": {"type": "bar", "height": 16},
                "encoding": {
                    "x": x,
                    "x2": {"datum": 0},
                    "y": {"field": "name", "type": "nominal", "sort": None, "title": None, "axis": names},
                    "color": {"field": "colour", "type": "nominal", "scale": None},
                },
            },
            {"data": {"values": [{"effect": 0}]}, "mark": {"type": "rule", "color": MUTED}, "encoding": {"x": x}},
        ],
    }
