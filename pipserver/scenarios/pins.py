"""Pinned parameters as people type them. `fitting.pins` checks and applies them."""

from collections.abc import Mapping
from dataclasses import fields

from pipserver.inference.panel import Pins
from pipserver.notation.ratios import parse_number
from pipserver.scenarios.faults import Faults


def parse_pins(typed: Mapping[str, str | None]) -> Pins:
    """A blank one is left to the fit."""
    faults, values = Faults(), {}
    for field in fields(Pins):
        if text := (typed.get(field.name) or "").strip():
            with faults.of(field.name):
                values[field.name] = parse_number(text)
    faults.refuse()
    return Pins(**values)
