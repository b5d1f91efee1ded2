"""An analyst's own estimates."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.estimates.sightings import saw_own_answer
from pipserver.inference.vectors import connected_parts
from pipserver.ledger.format import RATIO
from pipserver.ledger.rows import EstimateRow, Kind, read_datum, read_estimates
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.ledger.setup import MOST_HYPOTHESES
from pipserver.ledger.withdrawals import not_withdrawn


def own_rows(conn: Connection, scenario: Scenario, name: str, datum: int) -> list[EstimateRow]:
    """For the server's own use. To show them, use `look_at_own`."""
    return [
        row for row in not_withdrawn(scenario.setup, read_estimates(conn, scenario, [datum])) if row.analyst == name
    ]


def look_at_own(tx: Connection, actor: Actor, scenario_id: int, datum: int) -> list[EstimateRow]:
    """Having looked, the analyst cannot repeat this datum blind for some days."""
    scenario = load_as_member(tx, actor, scenario_id)
    read_datum(tx, scenario, datum)
    if rows := own_rows(tx, scenario, actor.name, datum):
        saw_own_answer(tx, actor.name, scenario, datum)
    return rows


def sittings(rows: Iterable[EstimateRow]) -> dict[int, EstimateRow]:
    """One analyst's estimates of one datum by their repeat number, each as last corrected."""
    return {row.repeat: row for row in rows}


def in_force(rows: Sequence[EstimateRow]) -> list[EstimateRow]:
    """Those that the analyst has not replaced by a correction or a revision. They are not told of exclusions."""
    revised = max((row.repeat for row in rows if row.kind == Kind.REVISION), default=0)
    return [row for repeat, row in sorted(sittings(rows).items()) if repeat >= revised]


def unlinked(ratios: bytes, hypotheses: Sequence[int]) -> list[list[int]]:
    """These hypotheses, in the sets that stored ratios join. An estimate is complete if there is one set."""
    return _unlinked(ratios[:: RATIO.itemsize], ratios[2 :: RATIO.itemsize], tuple(hypotheses))


@lru_cache(maxsize=4096)
def _unlinked(left: bytes, right: bytes, hypotheses: tuple[int, ...]) -> list[list[int]]:
    """A hypothesis's number fits in its low byte."""
    part = connected_parts(np.array(list(left), np.intp), np.array(list(right), np.intp), MOST_HYPOTHESES)
    sets: dict[int, list[int]] = {}
    for number in hypotheses:
        sets.setdefault(part[number], []).append(number)
    return list(sets.values())
