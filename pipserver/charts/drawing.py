"""Vega-Lite charts as SVG, in one style.

Users' text goes into a chart as data or as a title, never into an expression.
"""

import json
import math
from functools import lru_cache
from typing import Any

from pipserver.notation.display import odds

Spec = dict[str, Any]

NAIVE, ADJUSTED = "#6b7280", "#1d4ed8"
INK, MUTED, LINE, WARNING = "#172033", "#535d6e", "#e7e5df", "#b45309"
WIDE, NARROW = 820, 330
_FINER: list[list[float]] = [
    [1],
    [1, 3],
    [1, 2, 5],
    [1, 1.5, 2, 3, 5, 7],
    *([n / 100 for n in range(100, 1000, by)] for by in (50, 20, 10, 5)),
]

_TEXT = {"labelFontSize": 12, "titleFontSize": 12, "labelColor": MUTED, "titleColor": INK, "titleFontWeight": "normal"}
_THEME = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": _TEXT
    | {"gridColor": LINE, "domainColor": MUTED, "tickColor": MUTED, "labelOverlap": True, "titlePadding": 8},
    "legend": _TEXT | {"orient": "top", "title": None, "symbolStrokeWidth": 2.5, "symbolSize": 300},
    "text": {"fontSize": 12, "color": INK},
}

# Encodings for a field "posterior". The dashes tell the two apart in print, and for readers who see no blue.
_BOTH = ["Adjusted", "Naive"]
BY_POSTERIOR = {
    "color": {"field": "posterior", "scale": {"domain": _BOTH, "range": [ADJUSTED, NAIVE]}, "title": None},
    "strokeDash": {"field": "posterior", "scale": {"domain": _BOTH, "range": [[1, 0], [5, 3]]}, "title": None},
}


def render(spec: Spec, width: int = WIDE) -> str:
    """`width` includes the axes. A spec may cap it with a `width` of its own."""
    sized = {"height": 280, "autosize": {"type": "fit-x", "contains": "padding"}} | spec
    return _render(json.dumps(sized | {"width": min(width, spec.get("width", width))}, allow_nan=False))


@lru_cache(maxsize=128)
def _render(spec: str) -> str:
    # Imported late: it is slow to load, and a process that has rendered must not fork.
    import vl_convert

    return vl_convert.vegalite_to_svg(spec, config=_THEME, allowed_base_urls=[])


def odds_axis(field: str, low: float, high: float, title: str | None) -> Spec:
    """An encoding for natural log odds from `low` to `high`, with ticks at round odds."""
    margin = max(high - low, 0.2) * 0.05
    low, high = low - margin, high + margin
    ticks = _round_odds(low, high)
    # Rounded, so that they are still equal to themselves after the renderer has parsed them.
    values = [round(tick, 6) for tick in ticks]
    labels = json.dumps([odds(tick) for tick in ticks])
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": {"domain": [low, high], "nice": False, "zero": False},
        "axis": {"values": values, "labelExpr": f"{labels}[indexof({json.dumps(values)}, datum.value)]"},
    }


def _round_odds(low: float, high: float) -> list[float]:
    """The logs of a few round odds between the two."""
    decade = math.log(10)
    if (decades := (high - low) / decade) > 4:
        unit = 10 ** math.floor(math.log10(decades / 4))
        step = next(unit * n for n in (1, 2, 5, 10) if decades / (unit * n) <= 7) * decade
        return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    nearest = 0 if low < 0 < high else math.floor(min(abs(low), abs(high)) / decade)
    for steps in _FINER:
        sizes = [math.log(step) + power * decade for power in range(nearest, nearest + 6) for step in steps]
        ticks = sorted({sign * size + 0.0 for size in sizes for sign in (1, -1) if low <= sign * size <= high})
        if len(ticks) >= 4:
            break
    return ticks
