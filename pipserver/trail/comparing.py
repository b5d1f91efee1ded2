"""Two points in a trail: how far the odds moved between them, and for which cause."""

from collections import Counter
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, func, select

from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import entries
from pipserver.inference.panel import Floats
from pipserver.ledger.events import Cause, Event
from pipserver.ledger.history import outline_at
from pipserver.ledger.scenario import Posterior, Scenario
from pipserver.trail.differences import Difference, differences
from pipserver.trail.steps import CAUSES, Shift, Step, odds_by_number, posterior_at, read_steps, shifts

MOST_SHOWN = 10
_ROUNDING = 1e-9
_NOT_EVIDENCE = [event.value for event in Event if event.cause in (Cause.REFITTING, Cause.REVIEW)]
_decode = msgspec.json.Decoder(Posterior).decode


class Movement(NamedTuple):
    number: int
    name: str
    shift: Shift
    # For each cause, the naive and the adjusted change in log odds. Empty unless it counted at both points.
    causes: dict[Cause, tuple[float, float]]


class Comparison(NamedTuple):
    old: Scenario  # these two are outlines: they have no totals
    new: Scenario
    movements: list[Movement]
    events: Counter[Event]
    interventions: list[Step]  # the refits and judgments that moved the odds most, in order
    differences: list[Difference]

    def pair(self, chosen: int | None = None) -> list[Movement]:
        """The hypothesis to follow, by default the likeliest, and its nearest rival."""
        return sorted(self.movements, key=lambda m: (not m.causes, m.number != chosen, -(m.shift.adjusted or 0)))[:2]


def compare(conn: Connection, scenario: Scenario, first: int, last: int) -> Comparison:
    """Each entry's movement goes to its cause, so the parts add up to the whole, in log odds."""
    first, last = sorted((first, last))
    old, new = outline_at(conn, scenario, first), outline_at(conn, scenario, last)
    ends = posterior_at(conn, scenario, first), posterior_at(conn, scenario, last)
    between = entries.c.scenario_id == scenario.id, entries.c.seq.between(first + 1, last)

    # Evidence is what remains, so the many entries that bring it need not be read.
    earlier = entries.alias()
    pairs = entries.join(
        earlier, (earlier.c.scenario_id == entries.c.scenario_id) & (earlier.c.seq == entries.c.seq - 1)
    )
    query = select(entries.c.seq, entries.c.event, earlier.c.posterior, entries.c.posterior).select_from(pairs)
    rows = fetch(conn, query.where(*between, entries.c.event.in_(_NOT_EVIDENCE)))
    moves = _moves(new, [_decode(text) for row in rows for text in row[2:]])
    refits = np.array([Event(row[1]).cause is Cause.REFITTING for row in rows], bool)
    parts = {Cause.REFITTING: moves[refits].sum(axis=0), Cause.REVIEW: moves[~refits].sum(axis=0)}
    parts[Cause.EVIDENCE] = _moves(new, list(ends))[0] - moves.sum(axis=0)

    movements = [
        Movement(
            number,
            new.setup.hypotheses[number].name,
            shift,
            {} if shift.moved is None else {cause: tuple(parts[cause][:, number].tolist()) for cause in CAUSES},
        )
        for number, shift in enumerate(shifts(new, [ends])[0])
        if shift.counted
    ]
    largest = sorted(rows[place][0] for place in largest_few(np.abs(moves).max(axis=(1, 2))))
    counts = fetch(conn, select(entries.c.event, func.count()).where(*between).group_by(entries.c.event))
    events = Counter({Event(event): count for event, count in counts})
    return Comparison(old, new, movements, events, read_steps(conn, scenario, largest), differences(conn, old, new))


def _moves(scenario: Scenario, posteriors: list[Posterior]) -> Floats:
    """From each even-numbered posterior to the next.

    While a hypothesis is retired it stands at 0, so all that it moved meanwhile goes to retiring and readmitting it.
    """
    odds = np.nan_to_num(odds_by_number(scenario, posteriors))
    return odds[1::2] - odds[::2]


def largest_few(sizes: Floats) -> list[int]:
    order = np.argsort(-sizes, kind="stable")[:MOST_SHOWN]
    return order[sizes[order] > _ROUNDING].tolist()
