"""How well an analyst agrees with themselves."""

from pipserver.charts.drawing import ADJUSTED, MUTED, Spec, odds_axis


def repeats_chart(pairs: list[tuple[float, float]]) -> Spec:
    reach = max((abs(ln) for pair in pairs for ln in pair), default=0) or 1
    axes = {
        "x": odds_axis("first", -reach, reach, "First estimate"),
        "y": odds_axis("again", -reach, reach, "Blind repeat"),
    }
    diagonal = [{"first": end, "again": end} for end in (-reach, reach)]
    points = [{"first": first, "again": again} for first, again in pairs]
    return {
        "width": 440,
        "height": 320,
        "encoding": axes,
        "layer": [
            {"data": {"values": diagonal}, "mark": {"type": "line", "color": MUTED, "strokeWidth": 1}},
            {"data": {"values": points}, "mark": {"type": "circle", "color": ADJUSTED, "size": 55, "opacity": 0.55}},
        ],
    }
