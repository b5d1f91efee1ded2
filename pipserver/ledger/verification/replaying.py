"""Adds a scenario's stored terms up again, entry by entry, and compares each sum with what the entry says."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from pipserver.inference.panel import Bools
from pipserver.ledger.events import Event
from pipserver.ledger.format import BLOCK, Entry, Run, seal_terms, term_type, widened
from pipserver.ledger.history import posterior_after, replay_setup
from pipserver.ledger.scenario import BLANK, Scenario
from pipserver.ledger.totals import TermArray, Totals, affected_data


@dataclass
class Discrepancy(Exception):
    problem: str
    entry: int | None = None
    datum: int | None = None


def close(a: Any, b: Any) -> Bools:
    """Floats may differ in their last digits from one machine or one order of summing to the next."""
    return np.abs(np.subtract(a, b)) <= 1e-6 * (1 + np.abs(b))


def replay(entries: Sequence[Entry], rows: Iterable[Any], sound_fits: Collection[str]) -> tuple[Scenario, TermArray]:
    """The scenario and the terms that the trail leads to. `rows` are those of `terms`, in the order of their key."""
    setup, totals, terms = BLANK.setup, BLANK.totals, np.zeros(0, term_type(0))
    document: dict[str, Any] = {}
    for entry, runs in _with_runs(entries, rows):
        if (seal_terms(runs) if runs else None) != entry.terms_digest:
            raise Discrepancy("The values stored with this entry were changed.", entry.seq, entry.datum)
        before, setup = setup, replay_setup([entry.change], document) if entry.change else setup
        if setup.fit and setup.fit.team not in sound_fits:
            raise Discrepancy("The fit that this entry relies on was changed or deleted.", entry.seq)
        if entry.base == entry.seq:
            terms = np.zeros(setup.size, term_type(len(setup.active)))
            _write(terms, runs)
            totals = Totals.of(terms, setup)
        elif runs or entry.change:
            if len(terms) < setup.size:  # with room to spare, or adding data one by one would be quadratic
                terms = np.concatenate([terms, np.zeros(setup.size, terms.dtype)])
            numbers = affected_data(before, setup, (n for run in runs for n in range(run.start, run.stop)))
            old = terms[numbers]
            _write(terms, runs)
            totals = totals.changed(numbers, (before, old), (setup, terms[numbers]))
        told = posterior_after(entry)
        stated = told.naive, told.adjusted
        if told.hypotheses != setup.active or not close(setup.log_posteriors(totals.both), stated).all():
            raise Discrepancy("The posterior in this entry does not follow from its values.", entry.seq, entry.datum)
    last, edits = entries[-1], sum(entry.event != Event.ADOPTED for entry in entries)
    return Scenario(0, setup, totals, last.seq, last.hash, last.base, edits, last.time), terms[: setup.size]


def _write(terms: TermArray, runs: list[Run]) -> None:
    stored, width = terms.view(np.uint8).data, terms.itemsize
    for start, stop, packed in runs:
        stored[start * width : stop * width] = widened(packed, stop - start, terms.dtype)


def _with_runs(entries: Sequence[Entry], rows: Iterable[Any]) -> Iterator[tuple[Entry, list[Run]]]:
    """Each entry with the terms that it wrote. Those of one base are in memory at a time."""
    stray = Discrepancy("Values were stored that no entry accounts for.")
    bases = groupby(rows, attrgetter("base"))
    for base, own in groupby(entries, attrgetter("base")):
        epoch, by_seq = list(own), defaultdict(list)
        if any(entry.terms_digest for entry in epoch):
            for row in next(bases, (0, ()))[1]:
                if (row.base, row.block) != (base, row.start // BLOCK):
                    raise stray
                by_seq[row.seq].append(Run(row.start, row.stop, row.packed))
        for entry in epoch:
            yield entry, by_seq.pop(entry.seq, [])
        if by_seq:
            raise stray
    if next(bases, None):
        raise stray
