"""Estimates that may have been given the wrong way round, until somebody deals with them.

A correction, a revision or an exclusion ends the suspicion by itself. So does a supervisor's word that it was meant.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Conflict
from pipserver.inference.model.explain import inverted
from pipserver.inference.panel import Floats
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.fits import team_of
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, EstimateRow, read_data, read_datum, read_estimates
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import estimate_key
from pipserver.ledger.terms import read_terms
from pipserver.notation.names import clean_reason


class Suspicion(NamedTuple):
    datum: DatumRow
    suspects: list[EstimateRow]
    others: list[EstimateRow]  # those that count and are not in doubt, the known ratio too
    y: dict[EstimateRow, Floats]  # each of them as a vector

    def crux(self) -> tuple[int, int]:
        """The places of the two hypotheses on which the first suspect differs most from the rest."""
        gap = self.y[self.suspects[0]] - np.mean(list(self.y.values()), axis=0)
        return int(gap.argmax()), int(gap.argmin())


def count_suspect(conn: Connection, scenario: Scenario) -> int:
    return len(suspect_data(conn, scenario)) if scenario.setup.confirmed_estimates else scenario.totals.suspect


def suspect_data(conn: Connection, scenario: Scenario) -> list[int]:
    """The numbers of the data that have a suspect estimate, those that now weigh most coming first."""
    if not scenario.totals.suspect:
        return []
    terms = read_terms(conn, scenario)
    numbers = np.flatnonzero(terms["suspect"])
    numbers = numbers[np.argsort(-np.abs(terms["adjusted"][numbers]).max(axis=1), kind="stable")].tolist()
    confirmed = {int(key.partition("/")[0]) for key in scenario.setup.confirmed_estimates}.intersection(numbers)
    cleared = {one.datum.datum for one in suspicions(conn, scenario, list(confirmed)) if not one.suspects}
    return [number for number in numbers if number not in cleared]


def suspicions(conn: Connection, scenario: Scenario, numbers: Sequence[int]) -> list[Suspicion]:
    if not numbers:
        return []
    setup, rows = scenario.setup, read_estimates(conn, scenario, numbers)
    evidence = gather([Part(setup, rows, sorted(numbers))])
    flagged = set(evidence.source[inverted(evidence.panel, team_of(conn, setup), [setup.strength])].tolist())
    data = read_data(conn, scenario, numbers)
    found = {number: Suspicion(data[number], [], [], {}) for number in numbers}
    for place in np.flatnonzero(evidence.standing == Standing.COUNTED).tolist():
        row = rows[place]
        meant = estimate_key(row.datum, row.analyst or "", row.repeat) in setup.confirmed_estimates
        one = found[row.datum]
        (one.suspects if place in flagged and not meant else one.others).append(row)
        one.y[row] = evidence.y[place]
    return list(found.values())


def confirm_estimate(
    tx: Connection, actor: Actor, scenario_id: int, datum: int, analyst: str, repeat: int, reason: str
) -> Scenario:
    """Records that it was meant as given. This lifts the flag, and changes no weight."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup, name, key = scenario.setup, read_datum(tx, scenario, datum).name, estimate_key(datum, analyst, repeat)
    if key in setup.confirmed_estimates:
        return scenario
    if (analyst, repeat) not in [(row.analyst, row.repeat) for row in suspicions(tx, scenario, [datum])[0].suspects]:
        raise Conflict("That estimate is not under suspicion.")
    summary = f"Confirmed that {analyst}'s estimate {repeat} of “{name}” was meant that way round."
    act = Act(actor, Event.CONFIRMED, summary, clean_reason(reason), datum, analyst)
    return record(tx, scenario, act, setup.but(confirmed_estimates=setup.confirmed_estimates | {key: act.reason}))
