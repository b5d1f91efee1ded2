"""Both posteriors, datum by datum."""

import math

from pipserver.charts.drawing import BY_POSTERIOR, MUTED, WARNING, Spec, odds_axis
from pipserver.ledger.setup import Setup
from pipserver.notation.excerpts import shorten
from pipserver.results.running import Course


def posterior_chart(setup: Setup, place: int, course: Course) -> Spec:
    """For the hypothesis at `place` among the active ones."""
    points: list[Spec] = [
        {"data": int(count), "odds": float(value), "posterior": name}
        for name, values in (("Naive", course.naive), ("Adjusted", course.adjusted))
        for count, value in zip(course.data, values[:, place], strict=True)
    ]
    thresholds: list[Spec] = [
        {"odds": math.log(decision.odds), "action": decision.action}
        for decision in setup.live_decisions
        if decision.hypothesis == setup.active[place]
    ]
    reach = [row["odds"] for row in (*points, *thresholds)]
    y = odds_axis("odds", min(reach), max(reach), f"Odds on {shorten(setup.names[place], 40)}")
    x = {
        "field": "data",
        "type": "quantitative",
        "title": "Data taken in",
        "scale": {"nice": False},
        "axis": {"grid": False, "tickMinStep": 1, "tickCount": min(10, max(1, setup.size)), "format": ",d"},
    }
    marked = {"data": {"values": thresholds}}
    label = {"type": "text", "align": "left", "dx": 6, "dy": -8, "color": WARNING, "limit": {"expr": "width - 12"}}
    even = [{"odds": 0}] if min(reach) < 0 < max(reach) else []
    return {
        "layer": [
            {"data": {"values": even}, "mark": {"type": "rule", "color": MUTED, "opacity": 0.4}, "encoding": {"y": y}},
            marked | {"mark": {"type": "rule", "color": WARNING, "strokeDash": [2, 3]}, "encoding": {"y": y}},
            marked | {"mark": label, "encoding": {"x": {"value": 0}, "y": y, "text": {"field": "action"}}},
            {"data": {"values": points}, "mark": {"type": "line"}, "encoding": {"x": x, "y": y} | BY_POSTERIOR},
        ]
    }
