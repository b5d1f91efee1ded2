"""Walks one scenario's trail from its first entry, and stops at the first thing that differs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np

from pipserver.inference.panel import Bools
from pipserver.ledger.evidence import Part
from pipserver.ledger.history import posterior_after, replay_setup
from pipserver.ledger.posting import running_columns, setup_columns
from pipserver.ledger.rows import EstimateRow
from pipserver.ledger.scenario import BLANK, Scenario
from pipserver.ledger.setup import read_setup
from pipserver.ledger.terms import BLOCK, Run
from pipserver.ledger.totals import TermArray, Totals, term_type
from pipserver.trail.chain import MARK, Entry, link, seal_rows, seal_terms
from pipserver.trail.events import Event

_OWNER = itemgetter(EstimateRow._fields.index("batch"), EstimateRow._fields.index("entry"))


@dataclass
class Discrepancy(Exception):
    problem: str
    entry: int | None = None
    datum: int | None = None


def close(a: Any, b: Any) -> Bools:
    """Floats may differ in their last digits from one machine or one order of summing to the next."""
    return np.abs(np.subtract(a, b)) <= 1e-6 * (1 + np.abs(b))


@dataclass
class Audit:
    """All that is stored of one scenario."""

    row: Any
    entries: list[Entry]
    data: list[Any]
    estimates: list[Any]
    members: dict[str, str]
    runs: Iterator[Any]  # of terms, in the order of their key

    def run(self, sound_fits: Collection[str]) -> tuple[Part, TermArray]:
        """Returns the estimates and the terms in force, for the caller to compare."""
        self._check_chain()
        estimates = self._check_rows()
        scenario, terms = self._replay(sound_fits)
        self._check_present(scenario)
        return Part(scenario.setup, estimates), terms

    def _check_chain(self) -> None:
        previous = ""
        for seq, entry in enumerate(self.entries, 1):
            if entry.seq != seq:
                raise Discrepancy("This entry is missing from the trail.", seq)
            if link(previous, entry) != entry.hash:
                raise Discrepancy(
                    "This entry was changed, moved or inserted: its hash does not follow.", seq, entry.datum
                )
            previous = entry.hash
        if not self.entries or (self.row.head, self.row.head_hash) != (len(self.entries), previous):
            raise Discrepancy(f"The trail ends at entry {len(self.entries)}, which is not the last one recorded.")

    def _check_rows(self) -> list[Any]:
        owned: dict[tuple[int, int], list[Any]] = defaultdict(list)
        for rows in (self.data, self.estimates):
            for owner, own in groupby(rows, _OWNER):
                owned[owner] += own
        seq_of = {}
        for entry in self.entries:
            imported = entry.event == Event.IMPORTED
            owner = (msgspec.json.decode(entry.details or "")["batch"], 0) if imported else (0, entry.seq)
            seq_of[owner] = entry.seq
            digest, marks = seal_rows(owned.pop(owner, ()))
            if (digest, marks) != (entry.rows_digest, entry.marks):
                raise _name_the_row(entry, marks)
        staged = (1 + max(batch for batch, _ in seq_of), 0) if self.row.staging else None
        if strays := [rows[0][0] for owner, rows in owned.items() if owner != staged]:
            raise Discrepancy("A row was inserted that no entry accounts for.", datum=strays[0])

        # Later rows overtake earlier ones, so their order matters too.
        subjects = (self.data, itemgetter(0)), (self.estimates, itemgetter(0, EstimateRow._fields.index("analyst")))
        for rows, subject in subjects if len(self.entries) > 1 else ():
            latest: dict[Any, int] = {}
            for row in rows:
                if seq := seq_of.get(_OWNER(row)):
                    if seq < latest.get(subject(row), 0):
                        raise Discrepancy("Its rows were put in another order.", seq, row[0])
                    latest[subject(row)] = seq
        return [row for row in self.estimates if _OWNER(row) != staged] if staged else self.estimates

    def _replay(self, sound_fits: Collection[str]) -> tuple[Scenario, TermArray]:
        """Adds the stored terms up again, entry by entry."""
        setup, totals, terms = BLANK.setup, BLANK.totals, np.empty(0)
        document: dict[str, Any] = {}
        for entry, runs in self._with_runs():
            if (seal_terms(runs) if runs else None) != entry.terms_digest:
                raise Discrepancy("The values stored with this entry were changed.", entry.seq, entry.datum)
            if entry.change:
                setup = replay_setup([entry.change], document)
                if setup.fit and setup.fit.team not in sound_fits:
                    raise Discrepancy("The fit that this entry relies on was changed or deleted.", entry.seq)
            dtype = term_type(len(setup.active))
            if entry.base == entry.seq:
                terms = np.frombuffer(bytearray().join(run.packed for run in runs), dtype)
                totals, runs = Totals.of(terms), []
            if len(terms) < setup.size:
                terms = np.concatenate([terms, np.zeros(max(setup.size - len(terms), len(terms)), dtype)])
            for start, stop, packed in runs:
                new = np.frombuffer(packed, dtype)
                totals = totals.replacing(terms[start:stop], new)
                terms[start:stop] = new
            scenario = Scenario(
                self.row.id, setup, totals, entry.seq, entry.hash, entry.base, self.row.edits, entry.time
            )
            told, found = posterior_after(entry), scenario.posterior()
            if not close(found.naive + found.adjusted, told.naive + told.adjusted).all():
                raise Discrepancy(
                    "The posterior in this entry does not follow from its values.", entry.seq, entry.datum
                )
        return scenario, terms[: setup.size]

    def _with_runs(self) -> Iterator[tuple[Entry, list[Run]]]:
        stray = Discrepancy("Values were stored that no entry accounts for.")
        bases = groupby(self.runs, attrgetter("base"))
        for base, entries in groupby(self.entries, attrgetter("base")):
            epoch, by_seq = list(entries), defaultdict(list)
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

    def _check_present(self, scenario: Scenario) -> None:
        """The caches that pages read."""
        row, expected = self.row, running_columns(scenario) | setup_columns(scenario.setup) | {"visible": True}
        del expected["totals"], expected["setup"]
        if read_setup(row.setup) != scenario.setup or any(
            getattr(row, key) != value for key, value in expected.items()
        ):
            raise Discrepancy("Its name, hypotheses, priors or other settings are not those that the trail leads to.")
        if self.members != scenario.setup.members:
            raise Discrepancy("Its members are not those that the trail leads to.")
        if not close(np.frombuffer(row.totals), scenario.totals.sums).all():
            raise Discrepancy("Its running posterior is not the one that the trail leads to.")


def _name_the_row(entry: Entry, marks: bytes | None) -> Discrepancy:
    told, found = (np.frombuffer(packed or b"", MARK).tolist() for packed in (entry.marks, marks))
    gone, new = Counter(told) - Counter(found), Counter(found) - Counter(told)
    if gone or new:
        problem = "changed" if gone and new else "deleted" if gone else "inserted"
        return Discrepancy(f"One of its stored rows was {problem}.", entry.seq, next(iter(gone or new))[0])
    moved = next((a[0] for a, b in zip_longest(told, found) if a != b), entry.datum)
    return Discrepancy("Its stored rows were changed or put in another order.", entry.seq, moved)
