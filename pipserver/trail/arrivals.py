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
from pipserver.ledger.rows import DatumRow, EstimateRow, Kind, read_data, read_estimates, read_wordings
from pipserver.ledger.scenario import Posterior, Scenario
from pipserver.ledger.terms import read_contributions
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.trail.steps import Step

_Histories = dict[tuple[int, str | None], list[EstimateRow]]  # by datum and analyst


class Arrival(NamedTuple):
    datum: DatumRow
    worded: bool  # whether this entry gave it its wording
    former: DatumRow | None  # the wording that this one replaced
    estimates: list[EstimateRow]
    replaced: list[list[EstimateRow]]  # for each of those, the ones that it took the place of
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
    estimates, replaced = defaultdict(list), defaultdict(list)
    earlier: _Histories = defaultdict(list)
    for row in not_withdrawn(new.setup, read_estimates(conn, new, numbers)):
        theirs = earlier[row.datum, row.analyst]
        if (0 if row.entry else row.batch, row.entry) == owner:
            estimates[row.datum].append(row)
            replaced[row.datum].append(_replaced_by(row, theirs))
        theirs.append(row)
    worded = {row.datum for row in read_wordings(conn, new, numbers) if (row.batch, row.entry) == owner}
    data, former = read_data(conn, new, numbers), read_data(conn, old, worded)
    course = _course(conn, old, new, step, numbers) if imported else [(step.before, step.after)] * len(numbers)
    return [
        Arrival(data[number], number in worded, former.get(number), estimates[number], replaced[number], *ends)
        for number, ends in zip(numbers, course, strict=True)
    ]


def replaced_in(conn: Connection, scenario: Scenario, steps: list[Step]) -> dict[int, list[EstimateRow]]:
    """What each correction, revision or changed known ratio among these steps took the place of, by entry."""
    replacing = [step.entry for step in steps if step.event in (Event.CORRECTION, Event.REVISION, Event.KNOWN)]
    rows = read_estimates(conn, scenario, {entry.datum for entry in replacing if entry.datum is not None})
    found = {}
    earlier: _Histories = defaultdict(list)
    for row in rows:
        theirs = earlier[row.datum, row.analyst]
        gone = {batch for batch, (head, _) in scenario.setup.withdrawn_at.items() if head < row.entry}
        found[row.entry] = _replaced_by(row, [one for one in theirs if one.batch not in gone])
        theirs.append(row)
    return {entry.seq: found.get(entry.seq, []) for entry in replacing}


def _replaced_by(row: EstimateRow, earlier: list[EstimateRow]) -> list[EstimateRow]:
    """`earlier` are the same analyst's rows on the same datum, in order of entry."""
    latest = {one.repeat: one for one in earlier}
    if row.repeat in latest:
        return [latest[row.repeat]] if latest[row.repeat].ratios else []
    if row.kind != Kind.REVISION:
        return []
    last_revision = max((one.repeat for one in earlier if one.kind == Kind.REVISION), default=0)
    return [one for repeat, one in latest.items() if repeat >= last_revision]


def _course(
    conn: Connection, old: Scenario, new: Scenario, step: Step, numbers: list[int]
) -> list[tuple[Posterior, Posterior]]:
    """The posteriors before and after each datum, had the import's data come one at a time in order."""

    def parts(scenario: Scenario, start: int, stop: int) -> Floats:
        return read_contributions(conn, scenario._replace(setup=scenario.setup.but(size=size)), start, stop)

    size, places = new.setup.size, np.array(numbers)
    same = old.setup.active == new.setup.active
    if old.setup.overlap.tau < 1 or new.setup.overlap.tau < 1:
        # The posterior is then no plain sum, so it takes the whole of the sums at each point.
        had = parts(old, 0, size) if same else np.zeros((1, 1, 1))
        gains: Floats = parts(new, 0, size) - had
        sums: Floats = had.sum(axis=0) + gains.cumsum(axis=0)
        posteriors = new.setup.log_posteriors
    else:
        # Count from the nearer end. Only the far one is right if the import also changed the priors.
        forwards = old.setup.hypotheses == new.setup.hypotheses and numbers[0] < size - numbers[-1]
        start, stop = (0, numbers[-1] + 1) if forwards else (numbers[0], size)
        gains = parts(new, start, stop) - (parts(old, start, stop) if same else 0)
        sums, known = gains.cumsum(axis=0), step.before if forwards else step.after
        origin = np.array([known.naive, known.adjusted]) - (0 if forwards else sums[-1])
        posteriors, places = lambda sums: log_posterior(origin, sums), places - start
    before, after = (posteriors(total).tolist() for total in (sums[places] - gains[places], sums[places]))
    active = new.setup.active
    return [(Posterior(active, *one), Posterior(active, *other)) for one, other in zip(before, after, strict=True)]
