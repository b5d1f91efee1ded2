"""Adds a scenario's stored terms up again, entry by entry, and compares each sum with what the entry says."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from pipserver.inference.panel import Bools, Floats
from pipserver.inference.posterior import log_posterior
from pipserver.ledger.format import Entry, seal_terms
from pipserver.ledger.history import posterior_after, replay_setup
from pipserver.ledger.scenario import BLANK
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import BLOCK, Run
from pipserver.ledger.totals import TermArray, Totals, contributions, term_type


@dataclass
class Discrepancy(Exception):
    problem: str
    entry: int | None = None
    datum: int | None = None


def close(a: Any, b: Any) -> Bools:
    """Floats may differ in their last digits from one machine or one order of summing to the next."""
    return np.abs(np.subtract(a, b)) <= 1e-6 * (1 + np.abs(b))


def replay(entries: Sequence[Entry], rows: Iterable[Any], sound_fits: Collection[str]) -> tuple[Setup, TermArray]:
    """The setup and the terms that the trail leads to. `rows` are those of `terms`, in the order of their key."""
    stretch = _Stretch(BLANK.setup, bytearray(), np.empty(0))
    document: dict[str, Any] = {}
    for entry, runs in _with_runs(entries, rows):
        if (seal_terms(runs) if runs else None) != entry.terms_digest:
            raise Discrepancy("The values stored with this entry were changed.", entry.seq, entry.datum)
        if entry.change or entry.base == entry.seq:
            terms, sums = stretch.terms, stretch.check()
            setup = replay_setup([entry.change], document) if entry.change else stretch.setup
            if setup.fit and setup.fit.team not in sound_fits:
                raise Discrepancy("The fit that this entry relies on was changed or deleted.", entry.seq)
            if entry.base == entry.seq:
                terms, runs = bytearray().join(run.packed for run in runs), []
                sums = Totals.of(np.frombuffer(terms, term_type(len(setup.active)))).both
            stretch = _Stretch(setup, terms, sums)
        stretch.take(entry, runs)
    stretch.check()
    return stretch.setup, np.frombuffer(stretch.terms, stretch.dtype)


class _Stretch:
    """Entries under one setup. Their sums are checked together, which is far quicker than one by one."""

    def __init__(self, setup: Setup, terms: bytearray, sums: Floats) -> None:
        self.setup, self.terms, self.sums = setup, terms, sums
        self.dtype = term_type(len(setup.active))
        terms.extend(bytes(setup.size * self.dtype.itemsize - len(terms)))
        self.entries: list[Entry] = []
        self.ends: list[int] = []  # how many terms had been replaced after each entry
        self.old, self.new = bytearray(), bytearray()

    def take(self, entry: Entry, runs: list[Run]) -> None:
        width = self.dtype.itemsize
        for start, stop, packed in runs:
            self.old += self.terms[start * width : stop * width]
            self.new += packed
            self.terms[start * width : stop * width] = packed
        self.entries.append(entry)
        self.ends.append(len(self.new) // width)

    def check(self) -> Floats:
        """Returns the naive and adjusted sums after the last entry."""
        if not self.entries:
            return self.sums
        gains = contributions(np.frombuffer(self.new, self.dtype)) - contributions(np.frombuffer(self.old, self.dtype))
        sums = np.concatenate([self.sums[None], gains]).cumsum(axis=0)[self.ends]
        told = list(map(posterior_after, self.entries))
        same = [posterior.hypotheses == self.setup.active for posterior in told]
        if all(same):
            stated = [(posterior.naive, posterior.adjusted) for posterior in told]
            same = list(np.ravel(close(log_posterior(self.setup.log_prior, sums), stated).all(axis=(1, 2))))
        if not all(same):
            entry = self.entries[same.index(False)]
            raise Discrepancy("The posterior in this entry does not follow from its values.", entry.seq, entry.datum)
        return sums[-1]


def _with_runs(entries: Sequence[Entry], rows: Iterable[Any]) -> Iterator[tuple[Entry, list[Run]]]:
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
