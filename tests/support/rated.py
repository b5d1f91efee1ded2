"""Scenarios that are already rated, with figures that can be checked by hand."""

from pipserver.fitting.pins import pin
from pipserver.inference.panel import Pins
from tests.support.scenarios import Case

EXACT = Pins(sigma_l2=0, sigma_h2=1)


def rated(db, ratios, pins=EXACT, **options):
    """Ann gives each datum its ratios against the last hypothesis. By default L″ is just what she said."""
    case = Case(db, data=len(ratios), **options)
    case.do(pin, pins, "To check by hand.")
    for datum, ratio in enumerate(ratios):
        case.rate("ann", datum, *(ratio if isinstance(ratio, tuple) else [ratio]))
    return case
