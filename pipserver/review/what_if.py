"""The scenario under other assumptions. Nothing is stored, and nothing is refitted."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from pipserver.calibration.pins import check_pins
from pipserver.db.tables.ledger import estimates
from pipserver.errors import Invalid
from pipserver.ledger.rows import bounds, visible
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_some_terms, recompute, with_their_groups
from pipserver.ledger.totals import Totals
from pipserver.notation.names import LONGEST_NAME
from pipserver.scenarios.hypotheses import clean_prior

MOST_LEFT_OUT = 1000


class Supposition(NamedTuple):
    priors: Mapping[int, float] = MappingProxyType({})  # weights, by hypothesis number
    sigma_l2: float | None = None
    sigma_h2: float | None = None
    without_data: Collection[int] = ()
    without_analysts: Collection[str] = ()


def suppose(conn: Connection, scenario: Scenario, supposition: Supposition) -> Scenario:
    """A scenario that exists only in memory, for `review.result` to read."""
    setup = _supposed_setup(scenario.setup, supposition)
    if supposition.without_analysts:
        for name in set(supposition.without_analysts).difference(analysts_in(conn, scenario)):
            raise Invalid({"without_analysts": f"Nobody called “{name[:LONGEST_NAME]}” has made an estimate here."})
    supposed = scenario._replace(setup=setup)
    if (setup.pins, setup.excluded_analysts) != (scenario.setup.pins, scenario.setup.excluded_analysts):
        return supposed._replace(totals=Totals.of(recompute(conn, supposed)))
    if numbers := with_their_groups(setup, supposition.without_data):
        old, new = read_some_terms(conn, scenario, numbers), recompute(conn, supposed, numbers)
        return supposed._replace(totals=scenario.totals.replacing(old, new))
    return supposed


def analysts_in(conn: Connection, scenario: Scenario) -> list[str]:
    """Everyone with an estimate here, whether or not they are still a member."""
    query = select(estimates.c.analyst).distinct().where(visible(estimates), estimates.c.analyst.is_not(None))
    return sorted(conn.scalars(query, bounds(scenario)))


def _supposed_setup(setup: Setup, supposition: Supposition) -> Setup:
    pinned = {name: value for name in ("sigma_l2", "sigma_h2") if (value := getattr(supposition, name)) is not None}
    pins = replace(setup.pins, **pinned)
    check_pins(pins, len(setup.active))
    if len(supposition.without_data) > MOST_LEFT_OUT:
        raise Invalid({"without_data": f"Leave out at most {MOST_LEFT_OUT:,} data at once."})
    if not all(0 <= number < setup.size for number in supposition.without_data):
        raise Invalid({"without_data": "This scenario has no such datum."})
    return setup.but(
        hypotheses=[
            msgspec.structs.replace(
                hypothesis, prior=clean_prior(supposition.priors.get(number, hypothesis.prior), f"priors.{number}")
            )
            for number, hypothesis in enumerate(setup.hypotheses)
        ],
        pins=pins,
        excluded_data=dict.fromkeys(supposition.without_data, "") | setup.excluded_data,
        excluded_analysts=dict.fromkeys(supposition.without_analysts, "") | setup.excluded_analysts,
    )
