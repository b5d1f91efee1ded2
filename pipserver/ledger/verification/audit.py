"""The one check of a record, whether it comes from the database or from an exported document."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.model.parameters import Team
from pipserver.ledger.consequences import reports_in
from pipserver.ledger.events import Event
from pipserver.ledger.evidence import Part, gather_all
from pipserver.ledger.fits import Fit
from pipserver.ledger.format import FORMATS, MARK, Entry, entry_hash, in_format, seal_rows
from pipserver.ledger.indicators import catalogue_cited
from pipserver.ledger.renamings import renamed
from pipserver.ledger.rows import DatumRow, EstimateRow, in_force
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import work_out
from pipserver.ledger.totals import TermArray
from pipserver.ledger.verification.replaying import Discrepancy, close, replay

_PLACE = itemgetter(EstimateRow._fields.index("batch"), EstimateRow._fields.index("entry"))
_SITTER = itemgetter(0, EstimateRow._fields.index("analyst"))


class Record(NamedTuple):
    """All that is stored of one scenario."""

    head_hash: str
    entries: list[Entry]
    data: list[Any]
    estimates: list[Any]
    runs: Iterable[Any]  # of terms, in the order of their key


class Audited(NamedTuple):
    """What a sound record leads to."""

    scenario: Scenario  # without an id
    estimates: list[Any]
    terms: TermArray


def audit(record: Record, fits: Mapping[str, str], catalogues: Collection[str]) -> Audited:
    """Checks the chain, the rows and the sums, and raises the first Discrepancy.

    `fits` are texts by their digests, and `catalogues` are the digests of those that are sound.
    """
    _check_chain(record)
    for entry in record.entries:
        if (digest := catalogue_cited(entry.change)) and digest not in catalogues:
            raise Discrepancy("The indicators that it cites were changed or deleted.", entry.seq)
    _check_rows(record)
    scenario, terms = replay(record.entries, record.runs, fits)
    setup = scenario.setup
    if setup.sources and setup.reports != reports_in(setup, in_force(setup, map(DatumRow._make, record.data)).values()):
        raise Discrepancy("Its sources' reports are not the data that name them.")
    return Audited(scenario, renamed(setup, record.estimates), terms)


def recompute_all(audited: Sequence[Audited], fits: Mapping[str, str]) -> Iterator[tuple[int, Discrepancy]]:
    """Works each datum's terms out again from its estimates. Yields the places of the records where any differ."""
    by_fit = defaultdict(list)
    for place, one in enumerate(audited):
        setup = one.scenario.setup
        by_fit[setup.fit.team if setup.fit and setup.follows(METHOD) else None].append(place)
    for digest, places in by_fit.items():
        team = Fit.read(fits[digest]).team if digest else Team()
        setups = [audited[place].scenario.setup for place in places]
        parts = [
            Part(setup if digest else setup.but(fit=None), audited[place].estimates)
            for place, setup in zip(places, setups, strict=True)
        ]
        for among, evidence in gather_all(parts):
            for at, terms in zip(among, work_out(evidence, team), strict=True):
                same = _agree(terms, audited[places[at]].terms, same_method=setups[at].follows(METHOD))
                if not same.all():
                    problem = "Its estimates do not give the values that the posterior was built from."
                    yield places[at], Discrepancy(problem, datum=int(np.argmin(same)))


def _agree(found: TermArray, stored: TermArray, *, same_method: bool) -> Any:
    """For each datum. Another version of the method gave other adjusted values, but the same mean of the estimates."""
    if not same_method:
        return close(found["naive"], stored["naive"]).all(axis=1) | (stored["raters"] == 0)
    compared = ("naive", "adjusted", "share", "variance", "dilution")
    return close(*(np.column_stack([terms[name] for name in compared]) for terms in (found, stored))).all(axis=1)


def _owner(place: tuple[int, int]) -> tuple[int, int]:
    """A row belongs to the entry that it names, or else to its import."""
    batch, entry = place
    return (0, entry) if entry else (batch, 0)


def _check_chain(record: Record) -> None:
    previous = ""
    for seq, entry in enumerate(record.entries, 1):
        if entry.seq != seq:
            raise Discrepancy("This entry is missing from the trail.", seq, _datum_under(record, seq))
        if entry.format not in FORMATS or entry_hash(previous, entry) != entry.hash:
            raise Discrepancy("This entry was changed, moved or inserted: its hash does not follow.", seq, entry.datum)
        previous = entry.hash
    if not record.entries or record.head_hash != previous:
        problem = f"The trail ends at entry {len(record.entries)}, which is not the last one recorded."
        raise Discrepancy(problem, datum=_datum_under(record, len(record.entries) + 1))


def _datum_under(record: Record, seq: int) -> int | None:
    """What a lost entry was about, if it left rows behind."""
    return next((row[0] for row in (*record.data, *record.estimates) if _owner(_PLACE(row)) == (0, seq)), None)


def _check_rows(record: Record) -> None:
    data, estimates = _by_owner(record.data), _by_owner(record.estimates)
    seq_of, several = {}, len(data.keys() | estimates.keys()) > 1
    for entry in record.entries:
        imported, hashed = entry.event == Event.IMPORTED, FORMATS[entry.format]
        owner = (msgspec.json.decode(entry.details or "")["batch"], 0) if imported else (0, entry.seq)
        seq_of[owner] = entry.seq
        seal = seal_rows(
            in_format(data.pop(owner, []), DatumRow._fields, hashed.datum)
            + in_format(estimates.pop(owner, []), EstimateRow._fields, hashed.estimate)
        )
        if seal != (entry.rows_digest, entry.marks):
            raise _name_the_row(entry, seal.marks)
    for [stray, *_] in (*data.values(), *estimates.values()):
        raise Discrepancy("A row was inserted that no entry accounts for.", datum=stray[0])
    if several:
        _check_order(record.data, itemgetter(0), seq_of)
        _check_order(record.estimates, _SITTER, seq_of)


def _by_owner(rows: list[Any]) -> dict[tuple[int, int], list[Any]]:
    owned: dict[tuple[int, int], list[Any]] = defaultdict(list)
    for place, own in groupby(rows, _PLACE):
        owned[_owner(place)] += own
    return owned


def _check_order(rows: list[Any], subject: Callable[[Any], Any], seq_of: dict[Any, int]) -> None:
    """Later rows overtake earlier ones on the same subject, so their order matters too."""
    seq_at = {place: seq_of[_owner(place)] for place in set(map(_PLACE, rows))}
    seqs = np.fromiter(map(seq_at.__getitem__, map(_PLACE, rows)), np.intp, len(rows))
    data = np.fromiter(map(itemgetter(0), rows), np.intp, len(rows))
    # Rows of different analysts may rightly be out of order: an import is stored before its entry is made.
    doubtful = data[1:][(data[1:] == data[:-1]) & (seqs[1:] < seqs[:-1])]
    latest: dict[Any, int] = {}
    for place in np.flatnonzero(np.isin(data, doubtful)):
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
