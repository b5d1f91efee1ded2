"""An analyst's scale and noise beside the team's."""

import math

from pipserver.charts.drawing import ADJUSTED, NAIVE, Spec, odds_axis

WORTH = [math.log(ratio) for ratio in (1, 2, 4, 10)]
_WHO = ["You", "The team"]


def said(scale: float, variance: float) -> list[tuple[float, float, float, float]]:
    """For evidence of each worth: the typical answer, and one standard deviation either side. All are logs."""
    miss = math.sqrt(variance)
    return [(worth, scale * worth, scale * worth - miss, scale * worth + miss) for worth in WORTH]


def feedback_chart(scale: float, variance: float, team_variance: float) -> Spec:
    both = zip(_WHO, (said(scale, variance), said(1, team_variance)), strict=True)
    values: list[Spec] = [
        {"who": who, "worth": worth, "says": says, "low": low, "high": high}
        for who, rows in both
        for worth, says, low, high in rows
    ]
    height = min(one["low"] for one in values), max(one["high"] for one in values)
    by_who = {"field": "who", "title": None}
    colour = by_who | {"scale": {"domain": _WHO, "range": [ADJUSTED, NAIVE]}, "legend": {"symbolType": "stroke"}}
    dashes = by_who | {"scale": {"domain": _WHO, "range": [[1, 0], [5, 3]]}}
    band = {
        "y": odds_axis("low", *height, "The answer given"),
        "y2": {"field": "high"},
        "color": colour,
    }
    line = {"y": odds_axis("says", *height, "The answer given"), "color": colour, "strokeDash": dashes}
    return {
        "width": 440,
        "height": 290,
        "data": {"values": values},
        "encoding": {"x": odds_axis("worth", 0, WORTH[-1], "What the evidence is worth")},
        "layer": [
            {"mark": {"type": "area", "fillOpacity": 0.14}, "encoding": band},
            {"mark": {"type": "line", "strokeWidth": 2.5}, "encoding": line},
        ],
    }
