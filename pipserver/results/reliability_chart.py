"""Whether things given 80% came true 80% of the time."""

from collections.abc import Mapping
from dataclasses import asdict

from pipserver.charts.drawing import BY_POSTERIOR, LINE, Spec
from pipserver.results.scoring import Score


def reliability_chart(scores: Mapping[str, Score]) -> Spec:
    bins = [
        asdict(one) | {"posterior": name.capitalize()}
        for name, score in scores.items()
        if name != "prior"
        for one in score.reliability
    ]
    share = {"type": "quantitative", "scale": {"domain": [0, 1]}, "axis": {"format": "%", "tickCount": 5}}
    diagonal = [{"forecast": end, "observed": end} for end in (0, 1)]
    size = {"field": "count", "type": "quantitative", "scale": {"range": [20, 250]}, "legend": None}
    return {
        "width": 460,
        "height": 340,
        "encoding": {
            "x": {"field": "forecast", "title": "Probability given"} | share,
            "y": {"field": "observed", "title": "Share that proved true"} | share,
        },
        "layer": [
            {"data": {"values": diagonal}, "mark": {"type": "line", "color": LINE, "strokeWidth": 4}},
            {"data": {"values": bins}, "mark": "line", "encoding": BY_POSTERIOR},
            {"data": {"values": bins}, "mark": "circle", "encoding": {"color": BY_POSTERIOR["color"], "size": size}},
        ],
    }
