"""The odds against the analysts' error, with the threshold and the error now allowed for."""

from pipserver.notation.display import figure, odds
from pipserver.notation.excerpts import shorten
from pipserver.reports.charts import ADJUSTED, INK, NAIVE, WARNING, Spec, odds_axis
from pipserver.review.tolerance import Tolerance


def tolerance_chart(tolerance: Tolerance) -> Spec:
    on, call, end = tolerance.on, tolerance.call, tolerance.curve[-1].sigma_l2
    curve = [{"error": point.sigma_l2, "odds": point.log_odds} for point in tolerance.curve]
    reach = [on.adjusted, *(point.log_odds for point in tolerance.curve), *([call.threshold] if call else [])]
    y = odds_axis("odds", min(reach), max(reach), f"Odds on {shorten(on.name, 40)}")
    x = {
        "field": "error",
        "type": "quantitative",
        "title": "Error of every analyst, σ_L²",
        "scale": {"domain": [0, end]},
        "axis": {"grid": False, "tickCount": 5, "format": "~g"},
    }

    def layer(rows: list[Spec], mark: Spec, **encoding: Spec) -> Spec:
        return {"data": {"values": rows}, "mark": mark, "encoding": encoding}

    def label(error: float, text: str, colour: str, **mark: int) -> Spec:
        side = {"align": "right", "dx": -8} if error > end / 2 else {"align": "left", "dx": 8}
        return {"type": "text", "text": text, "color": colour} | side | mark

    now = [{"error": tolerance.fitted, "odds": on.adjusted}]
    now_label = label(tolerance.fitted, f"Now: {figure(tolerance.fitted)}, {odds(on.adjusted)}", ADJUSTED)
    layers = [
        layer(curve, {"type": "line", "color": NAIVE}, x=x, y=y),
        layer(now, {"type": "rule", "color": ADJUSTED, "strokeDash": [4, 3]}, x=x),
        layer(now, {"type": "point", "filled": True, "size": 90, "opacity": 1, "color": ADJUSTED}, x=x, y=y),
        layer(now, now_label, x=x, y={"value": -8}),
    ]
    if call:
        threshold = [{"error": 0, "odds": call.threshold}]
        layers += [
            layer(threshold, {"type": "rule", "color": WARNING, "strokeDash": [2, 3]}, y=y),
            layer(threshold, label(0, f"Threshold {odds(call.threshold)}", WARNING, dy=-8), x=x, y=y),
        ]
        if tolerance.tolerable is not None:
            crossing = [{"error": tolerance.tolerable, "odds": call.threshold}]
            text = label(tolerance.tolerable, f"Changes at {figure(tolerance.tolerable)}", INK, dy=12)
            layers += [
                layer(crossing, {"type": "point", "shape": "diamond", "size": 90, "color": INK}, x=x, y=y),
                layer(crossing, text, x=x, y=y),
            ]
    return {"layer": layers}
