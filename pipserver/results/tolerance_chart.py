"""The odds against the analysts' error, with the threshold and the error now allowed for."""

from pipserver.charts.drawing import ADJUSTED, INK, NAIVE, WARNING, Spec, odds_axis
from pipserver.notation.display import figure, odds
from pipserver.notation.excerpts import shorten
from pipserver.results.tolerance import Tolerance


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

    now = [{"error": tolerance.fitted, "odds": on.adjusted}]
    side = {"align": "right", "dx": -8} if tolerance.fitted > end / 2 else {"align": "left", "dx": 8}
    text = f"Now: {figure(tolerance.fitted)}, {odds(on.adjusted)}"
    now_label = {"type": "text", "text": text, "color": ADJUSTED} | side
    layers = [
        layer(curve, {"type": "line", "color": NAIVE}, x=x, y=y),
        layer(now, {"type": "rule", "color": ADJUSTED, "strokeDash": [4, 3]}, x=x),
        layer(now, {"type": "point", "filled": True, "size": 90, "opacity": 1, "color": ADJUSTED}, x=x, y=y),
        layer(now, now_label, x=x, y={"value": -8}),
    ]
    if call:
        # These two are named in a key below, since no place beside them is clear of every curve.
        dashes = _keyed(f"Threshold {odds(call.threshold)}", [2, 3], symbolType="stroke", symbolStrokeColor=WARNING)
        layers.append(layer([{"odds": call.threshold}], {"type": "rule", "color": WARNING}, y=y, strokeDash=dashes))
        if tolerance.tolerable is not None:
            crossing = [{"error": tolerance.tolerable, "odds": call.threshold}]
            shape = _keyed(f"Changes at {figure(tolerance.tolerable)}", "diamond")
            layers.append(layer(crossing, {"type": "point", "size": 90, "color": INK}, x=x, y=y, shape=shape))
    return {"layer": layers}


def _keyed(label: str, look: object, **symbol: object) -> Spec:
    return {
        "datum": label,
        "scale": {"range": [look]},
        "legend": {"orient": "bottom", "offset": 10, "symbolSize": 150, **symbol},
    }
