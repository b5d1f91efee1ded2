"""A scenario's results as tables: datum by datum, and entry by entry."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Connection

from pipserver.db.tables.ledger import entries
from pipserver.exports.formats import Table
from pipserver.inference.overlap import with_overlap
from pipserver.inference.panel import Floats
from pipserver.ledger.events import Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import posterior_after, read_entries
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_contributions, read_terms

_PAGE = 1_024
_POSTERIORS = ("naive", "adjusted", "ln_naive", "ln_adjusted")


def _for_each(quantities: tuple[str, ...], names: list[str]) -> list[str]:
    return [f"{quantity}[{name}]" for quantity in quantities for name in names]


def data_table(conn: Connection, scenario: Scenario) -> Table:
    """Each datum's L′ and L″ against the last hypothesis, and both posteriors after it.

    `counted_ln_lr` is what the datum adds once its group and its source are allowed for. The prior, that column's sum
    so far and the row's `overlap_ln_lr` add up to the adjusted log odds after it.
    """
    setup = scenario.setup

    def chunks() -> Iterator[list[tuple[Any, ...]]]:
        added = read_contributions(conn, scenario)
        sums = added.cumsum(axis=0)
        running = setup.log_posteriors(sums)
        overlap = with_overlap(setup.log_prior, sums[:, 1], setup.overlap) - sums[:, 1]
        parts = np.hstack([_against_the_last(part) for part in (added[:, 0], added[:, 1], overlap)])
        reliability = np.append(setup.reliabilities, 1)[setup.source_of].tolist()
        for start in range(0, setup.size, _PAGE):
            stop = min(setup.size, start + _PAGE)
            terms, data = read_terms(conn, scenario, start, stop), read_data(conn, scenario, range(start, stop))
            ln = running[start:stop].reshape(len(terms), -1)
            ratios = np.hstack([_against_the_last(terms[which]) for which in ("naive", "adjusted")])
            figures = np.column_stack([terms["variance"], ratios]).tolist()
            columns = terms["share"].tolist(), terms["raters"].tolist(), figures, np.hstack([np.exp(ln), ln]).tolist()
            yield [
                (
                    *(row.datum + 1, row.name, _standing(setup, row.datum, share), setup.groups.get(row.datum)),
                    *(share, raters, setup.names[-1], *(own if raters or share else [None] * len(own)), *after),
                    *(row.description or None, row.source or None, row.time),
                    *(reliability[row.datum], *parts[row.datum].tolist()),
                )
                for row, share, raters, own, after in zip(data.values(), *columns, strict=True)
            ]

    headings = (
        *("no", "datum", "standing", "group", "share", "raters", "versus", "error_variance"),
        *_for_each(("estimated_ln_lr", "adjusted_ln_lr"), setup.names[:-1]),
        *_for_each(_POSTERIORS, setup.names),
        *("description", "source", "datum_time", "source_reliability"),
        *_for_each(("naive_counted_ln_lr", "counted_ln_lr", "overlap_ln_lr"), setup.names[:-1]),
    )
    return Table(headings, chunks())


def _against_the_last(vectors: Floats) -> Floats:
    return vectors[:, :-1] - vectors[:, -1:]


def _standing(setup: Setup, datum: int, share: float) -> str:
    if share:
        return "counted"
    return "withdrawn" if setup.is_withdrawn(datum) else "excluded" if datum in setup.excluded_data else "waiting"


def trail_table(conn: Connection, scenario: Scenario) -> Table:
    """Data and hypotheses go by their present names. A summary keeps those of its time."""
    names = [hypothesis.name for hypothesis in scenario.setup.hypotheses]

    def chunks() -> Iterator[list[tuple[Any, ...]]]:
        for start in range(1, scenario.head + 1, _PAGE):
            page = read_entries(conn, scenario, entries.c.seq.between(start, start + _PAGE - 1))
            data = read_data(conn, scenario, (entry.datum for entry in page if entry.datum is not None))
            yield [
                (
                    *(entry.seq, entry.time, entry.actor, entry.event, Event(entry.event).cause.value),
                    *(None if entry.datum is None else data[entry.datum].name, entry.analyst),
                    *(entry.summary, entry.reason or None, *_posteriors(entry, len(names)), entry.hash),
                )
                for entry in page
            ]

    about = "entry", "time", "actor", "event", "cause", "datum", "analyst", "summary", "reason"
    return Table((*about, *_for_each(_POSTERIORS, names), "hash"), chunks())


def _posteriors(entry: Entry, hypotheses: int) -> list[float | None]:
    """Blank for a hypothesis that did not count at the time."""
    after = posterior_after(entry)
    both = (dict(zip(after.hypotheses, logs, strict=True)) for logs in (after.naive, after.adjusted))
    logs = [by_number.get(number) for by_number in both for number in range(hypotheses)]
    return [None if ln is None else math.exp(ln) for ln in logs] + logs
