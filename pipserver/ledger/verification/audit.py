"""Walks one scenario's trail from its first entry, and stops at the first thing that differs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import groupby, repeat, zip_longest
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part
from pipserver.ledger.format import FORMATS, MARK, Entry, entry_hash, in_format, seal_rows
from pipserver.ledger.posting import running_columns, setup_columns
from pipserver.ledger.rows import DatumRow, EstimateRow
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import read_setup
from pipserver.ledger.totals import TermArray, Totals
from pipserver.ledger.verification.replaying import Discrepancy, close, replay

__all__ = ["Audit", "Discrepancy"]

_OWNER = itemgetter(EstimateRow._fields.index("batch"), EstimateRow._fields.index("entry"))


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
        setup, terms = replay(self.entries, self.runs, sound_fits)
        last = self.entries[-1]
        self._check_present(
            Scenario(self.row.id, setup, Totals.of(terms), last.seq, last.hash, last.base, self.row.edits, last.time)
        )
        return Part(setup, estimates), terms

    def _check_chain(self) -> None:
        previous = ""
        for seq, entry in enumerate(self.entries, 1):
            if entry.seq != seq:
                raise Discrepancy("This entry is missing from the trail.", seq, self._datum_under(seq))
            if entry_hash(previous, entry) != entry.hash:
                raise Discrepancy(
                    "This entry was changed, moved or inserted: its hash does not follow.", seq, entry.datum
                )
            previous = entry.hash
        if not self.entries or (self.row.head, self.row.head_hash) != (len(self.entries), previous):
            problem = f"The trail ends at entry {len(self.entries)}, which is not the last one recorded."
            raise Discrepancy(problem, datum=self._datum_under(len(self.entries) + 1))

    def _datum_under(self, seq: int) -> int | None:
        """What a lost entry was about, if it left rows behind."""
        return next((row[0] for row in (*self.data, *self.estimates) if _OWNER(row) == (0, seq)), None)

    def _check_rows(self) -> list[Any]:
        owned: dict[tuple[int, int], list[Any]] = defaultdict(list)
        for rows in (self.data, self.estimates):
            for owner, own in groupby(rows, _OWNER):
                owned[owner] += own
        seq_of, stored = {}, list(owned)
        for entry in self.entries:
            imported = entry.event == Event.IMPORTED
            owner = (msgspec.json.decode(entry.details or "")["batch"], 0) if imported else (0, entry.seq)
            seq_of[owner] = entry.seq
            held, hashed = owned.pop(owner, []), FORMATS[entry.format]
            data = [row for row in held if len(row) == len(DatumRow._fields)]
            digest, marks = seal_rows(
                in_format(data, DatumRow._fields, hashed.datum)
                + in_format(held[len(data) :], EstimateRow._fields, hashed.estimate)
            )
            if (digest, marks) != (entry.rows_digest, entry.marks):
                raise _name_the_row(entry, marks)
        staged = (1 + max(batch for batch, _ in seq_of), 0) if self.row.staging else None
        if strays := [rows[0][0] for owner, rows in owned.items() if owner != staged]:
            raise Discrepancy("A row was inserted that no entry accounts for.", datum=strays[0])

        if len(stored) > 1:
            _check_order(self.data, itemgetter(0), seq_of)
            _check_order(self.estimates, itemgetter(0, EstimateRow._fields.index("analyst")), seq_of)
        return [row for row in self.estimates if _OWNER(row) != staged] if staged else self.estimates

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


def _check_order(rows: list[Any], subject: Callable[[Any], Any], seq_of: dict[Any, int]) -> None:
    """Later rows overtake earlier ones on the same subject, so their order matters too."""
    seqs = np.fromiter(map(seq_of.get, map(_OWNER, rows), repeat(0)), np.intp, len(rows))
    data = np.fromiter(map(itemgetter(0), rows), np.intp, len(rows))
    # Rows of different analysts may rightly be out of order: an import is stored before its entry is made.
    doubtful = data[1:][(data[1:] == data[:-1]) & (seqs[1:] < seqs[:-1])]
    latest: dict[Any, int] = {}
    for place in np.flatnonzero(np.isin(data, doubtful) & (seqs > 0)):
        row, seq = rows[place], int(seqs[place])
        if seq < latest.get(subject(row), 0):
            raise Discrepancy("Its rows were put in another order.", seq, row[0])
        latest[subject(row)] = seq


def _name_the_row(entry: Entry, marks: bytes | None) -> Discrepancy:
    told, found = (np.frombuffer(packed or b"", MARK).tolist() for packed in (entry.marks, marks))
    gone, new = Counter(told) - Counter(found), Counter(found) - Counter(told)
    if gone or new:
        problem = "changed" if gone and new else "deleted" if gone else "inserted"
        return Discrepancy(f"One of its stored rows was {problem}.", entry.seq, next(iter(gone or new))[0])
    moved = next((a[0] for a, b in zip_longest(told, found) if a != b), entry.datum)
    return Discrepancy("Its stored rows were changed or put in another order.", entry.seq, moved)
