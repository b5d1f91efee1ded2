"""The scenario under other assumptions. Nothing is stored, and nothing is refitted."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.challenge.previews import with_setup
from pipserver.errors import Invalid
from pipserver.fitting.pins import check_pins
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.names import LONGEST_NAME
from pipserver.scenarios.exclusions import analysts_of
from pipserver.scenarios.hypotheses import with_priors

MOST_LEFT_OUT = 1000


class Supposition(NamedTuple):
    priors: Mapping[int, float] = MappingProxyType({})  # weights, by hypothesis number
    sigma_l2: float | None = None
    sigma_h2: float | None = None
    without_data: Collection[int] = ()
    without_analysts: Collection[str] = ()


def suppose(conn: Connection, scenario: Scenario, supposition: Supposition) -> Scenario:
    """A scenario that exists only in memory, for `results.result` to read."""
    setup = _supposed_setup(scenario.setup, supposition)
    if supposition.without_analysts:
        for name in set(supposition.without_analysts).difference(analysts_of(conn, scenario)):
            raise Invalid({"without_analysts": f"Nobody called “{name[:LONGEST_NAME]}” has made an estimate here."})
    everywhere = (setup.pins, setup.excluded_analysts) != (scenario.setup.pins, scenario.setup.excluded_analysts)
    # The question is about the hypotheses that count now, so none is admitted.
    return with_setup(conn, scenario, setup, "all" if everywhere else supposition.without_data, admitting=False)


def _supposed_setup(setup: Setup, supposition: Supposition) -> Setup:
    pinned = {name: value for name in ("sigma_l2", "sigma_h2") if (value := getattr(supposition, name)) is not None}
    pins = replace(setup.pins, **pinned)
    check_pins(pins, len(setup.active))
    if len(supposition.without_data) > MOST_LEFT_OUT:
        raise Invalid({"without_data": f"Leave out at most {MOST_LEFT_OUT:,} data at once."})
    if not all(0 <= number < setup.size for number in supposition.without_data):
        raise Invalid({"without_data": "This scenario has no such datum."})
    return with_priors(setup, supposition.priors).but(
        pins=pins,
        excluded_data=dict.fromkeys(supposition.without_data, "") | setup.excluded_data,
        excluded_analysts=dict.fromkeys(supposition.without_analysts, "") | setup.excluded_analysts,
    )
