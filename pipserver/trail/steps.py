"""Entries together with what they did to both posteriors."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
from pipserver.ledger.events import Cause, Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import outline_at, posterior_after, read_entry, read_numbered
from pipserver.ledger.scenario import Posterior, Scenario

CAUSES = {Cause.EVIDENCE: "Evidence", Cause.REFITTING: "Refitting", Cause.REVIEW: "Supervisors' judgments"}


class Step(NamedTuple):
    entry: Entry
    before: Posterior
    after: Posterior

    @property
    def event(self) -> Event:
        return Event(self.entry.event)


class Shift(NamedTuple):
    """One hypothesis's log odds at two points. None where it was not among those that counted."""

    naive_before: float | None
    adjusted_before: float | None
    naive: float | None
    adjusted: float | None

    @property
    def counted(self) -> bool:
        """At either point."""
        return self.adjusted is not None or self.adjusted_before is not None

    @property
    def moved(self) -> float | None:
        """The change in the adjusted log odds."""
        return None if self.adjusted is None or self.adjusted_before is None else self.adjusted - self.adjusted_before


def posterior_at(conn: Connection, scenario: Scenario, seq: int) -> Posterior:
    if seq:
        return posterior_after(read_entry(conn, scenario, seq))
    setup = outline_at(conn, scenario, 0).setup
    return Posterior(setup.active, setup.log_prior.tolist(), setup.log_prior.tolist())


def read_steps(conn: Connection, scenario: Scenario, seqs: Collection[int]) -> list[Step]:
    """In the order given."""
    wanted = {seq - back for seq in seqs for back in (0, 1)}
    found = {entry.seq: entry for entry in read_numbered(conn, scenario, wanted)}
    after = {seq: posterior_after(entry) for seq, entry in found.items()}
    if 1 in seqs:
        after[0] = posterior_at(conn, scenario, 0)
    return [Step(found[seq], after[seq - 1], after[seq]) for seq in seqs]


def read_step(conn: Connection, scenario: Scenario, seq: int) -> Step:
    entry = read_entry(conn, scenario, seq)
    return Step(entry, posterior_at(conn, scenario, seq - 1), posterior_after(entry))


def odds_by_number(scenario: Scenario, posteriors: Sequence[Posterior]) -> Floats:
    """Log odds as (posterior, naive or adjusted, hypothesis number), with NaN where a hypothesis did not count."""
    table = np.full((len(posteriors), 2, len(scenario.setup.hypotheses)), np.nan)
    alike = defaultdict(list)
    for place, posterior in enumerate(posteriors):
        alike[tuple(posterior.hypotheses)].append(place)
    for numbers, places in alike.items():
        both = np.array([(posteriors[place].naive, posteriors[place].adjusted) for place in places])
        table[np.ix_(places, (0, 1), numbers)] = log_odds(both)
    return table


def shifts(scenario: Scenario, pairs: Sequence[tuple[Posterior, Posterior]]) -> list[list[Shift]]:
    """For each pair of a posterior before and one after, a shift for each hypothesis by its number."""
    table = odds_by_number(scenario, [posterior for pair in pairs for posterior in pair])
    table = table.reshape(len(pairs), 4, table.shape[2]).transpose(0, 2, 1)
    return [list(map(Shift._make, each)) for each in np.where(np.isnan(table), np.array(None), table).tolist()]


def shifts_of(scenario: Scenario, steps: Sequence[Step], hypothesis: int) -> list[tuple[Step, Shift]]:
    """Each step beside what it did to one hypothesis."""
    moved = shifts(scenario, [(step.before, step.after) for step in steps])
    return [(step, each[hypothesis]) for step, each in zip(steps, moved, strict=True)]
