"""What one entry stored, datum by datum. This is how an import, which is one entry, is opened up."""

from collections import defaultdict
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, select

from pipserver.db.tables.ledger import entries
from pipserver.inference.panel import Floats, Ints
from pipserver.inference.posterior import log_posterior
from pipserver.ledger.events import Event
from pipserver.ledger.format import MARK
from pipserver.ledger.rows import DatumRow, EstimateRow, read_data, read_estimates, read_wordings
from pipserver.ledger.scenario import Posterior, Scenario
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import contributions
from pipserver.trail.steps import Step


class Arrival(NamedTuple):
    datum: DatumRow
    worded: bool  # whether this entry gave it its wording
    former: DatumRow | None  # the wording that this one replaced
    estimates: list[EstimateRow]
    before: Posterior
    after: Posterior


def data_of(conn: Connection, scenario: Scenario, seq: int) -> Ints:
    """The numbers of the data for which an entry stored rows."""
    marks = conn.scalar(select(entries.c.marks).where(entries.c.scenario_id == scenario.id, entries.c.seq == seq))
    return np.flatnonzero(np.bincount(np.frombuffer(marks or b"", MARK)["datum"]))


def arrivals(conn: Connection, old: Scenario, new: Scenario, step: Step, numbers: list[int]) -> list[Arrival]:
    """For some of the entry's data, in order. `old` and `new` are the scenario on either side of it."""
    if not numbers:
        return []
    entry = step.entry
    imported = step.event is Event.IMPORTED
    owner = (msgspec.json.decode(entry.details or "")["batch"], 0) if imported else (0, entry.seq)
    estimates = defaultdict(list)
    for row in read_estimates(conn, new, numbers):
        if (row.batch, row.entry) == owner:
            estimates[row.datum].append(row)
    worded = {row.datum for row in read_wordings(conn, new, numbers) if (row.batch, row.entry) == owner}
    data, former = read_data(conn, new, numbers), read_data(conn, old, worded)
    course = _course(conn, old, new, step, numbers) if imported else [(step.before, step.after)] * len(numbers)
    return [
        Arrival(data[number], number in worded, former.get(number), estimates[number], *ends)
        for number, ends in zip(numbers, course, strict=True)
    ]


def _course(
    conn: Connection, old: Scenario, new: Scenario, step: Step, numbers: list[int]
) -> list[tuple[Posterior, Posterior]]:
    """The posteriors before and after each datum, had the import's data come one at a time in order."""

    def parts(scenario: Scenario, start: int, stop: int) -> Floats:
        return contributions(read_terms(conn, scenario, start, stop))

    # Count from the nearer end. Only the far one is right if the import also changed the priors.
    size, same = new.setup.size, old.setup.hypotheses == new.setup.hypotheses
    forwards = same and numbers[0] < size - numbers[-1]
    start, stop = (0, numbers[-1] + 1) if forwards else (numbers[0], size)
    gains = parts(new, start, stop) - (parts(old, start, stop) if old.setup.active == new.setup.active else 0)
    sums = gains.cumsum(axis=0)
    known = step.before if forwards else step.after
    origin = np.array([known.naive, known.adjusted]) - (0 if forwards else sums[-1])
    places = np.subtract(numbers, start)
    before, after = (log_posterior(origin, total).tolist() for total in (sums[places] - gains[places], sums[places]))
    active = new.setup.active
    return [(Posterior(active, *one), Posterior(active, *other)) for one, other in zip(before, after, strict=True)]
