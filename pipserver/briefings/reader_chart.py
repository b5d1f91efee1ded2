"""A modelled reader's belief and thresholds, datum by datum."""

from pipserver.briefings.orders import Order, Orders
from pipserver.charts.drawing import ADJUSTED, INK, NAIVE, WARNING, Spec, odds_axis
from pipserver.notation.excerpts import shorten

_PARTS = {"Belief": INK, "Reads on": "#dfe3ea", "Datum": NAIVE}
_LEGEND = {"symbolType": "square", "symbolSize": 100, "symbolOpacity": 1, "columnPadding": 6}


def reader_chart(orders: Orders, order: Order) -> Spec:
    """Each datum is a bar that starts from the belief before it. The reader stops when one leaves its band."""
    steps = order.steps
    stop = ADJUSTED if order.stops_for == orders.leader else WARNING
    rows = [
        {
            "position": step.position,
            "low": step.before + step.lower,
            "high": step.before + step.upper,
            "before": step.before,
            "reach": step.before + step.ln_lr,
            "after": step.after,
            "part": "Stops" if order.stops_for and step.position == order.read else "Datum",
            "opacity": 1 if step.position <= order.read else 0.35,
        }
        for step in steps
    ]
    reach = [step.before + offset for step in steps for offset in (step.lower, step.upper, step.ln_lr)] or [0.0]
    title = f"{shorten(orders.leader, 18)} : {shorten(orders.rival, 18)}"
    parts = _PARTS | ({"Stops": stop} if order.stops_for else {})
    colours = {"scale": {"domain": list(parts), "range": list(parts.values())}, "legend": _LEGEND}

    faded = {"field": "opacity", "type": "quantitative", "scale": None}

    def y(field: str) -> Spec:
        return odds_axis(field, min(reach), max(reach), title)

    def bar(width: float, start: str, end: str, colour: Spec) -> Spec:
        encoding = {"y": y(start), "y2": {"field": end}, "color": colour | colours, "opacity": faded}
        return {"mark": {"type": "bar", "width": {"band": width}}, "encoding": encoding}

    x = {"field": "position", "type": "ordinal", "title": "Position", "axis": {"labelAngle": 0}}
    belief = {"y": y("after"), "color": {"datum": "Belief"} | colours}
    return {
        "height": 240,
        "width": 340 + 50 * len(steps),
        "data": {"values": rows},
        "encoding": {"x": x},
        "layer": [
            bar(1, "low", "high", {"datum": "Reads on"}),
            bar(0.3, "before", "reach", {"field": "part", "title": None}),
            {"mark": {"type": "line", "point": True}, "encoding": belief},
        ],
    }
