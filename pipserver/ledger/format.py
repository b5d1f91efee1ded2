"""The stored format: what an entry holds, which fields its hashes cover, and how they are encoded.

Each entry names its format, and is checked by that format's rules for good. To store a new field, add it to its row
with None as the value of old rows, and add a format that lists it. Never edit a format that has been released.
docs/format.md tells an auditor the same. Nothing hashed is a row id, so a trail holds in any database.
"""

import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import sha256
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np


class Format(NamedTuple):
    """The fields that are hashed, in the order in which they are encoded."""

    entry: Sequence[str]
    datum: Sequence[str]
    estimate: Sequence[str]


_ENTRY = "seq time actor event datum analyst summary reason details change posterior base rows_digest terms_digest"
_DATUM = "datum batch entry name key description source time"
_SITTING = "datum batch entry analyst repeat kind blind"
FORMATS = {
    1: Format(
        entry=_ENTRY.split(),
        datum=_DATUM.split(),
        estimate=f"{_SITTING} ratios typed note reason time submission".split(),
    ),
    2: Format(
        entry=["format", *_ENTRY.split()],
        datum=_DATUM.split(),
        estimate=f"{_SITTING} ratios intervals typed note reason time submission".split(),
    ),
}
CURRENT = max(FORMATS)

RATIO = np.dtype([("hypothesis", "<u2"), ("versus", "<u2"), ("ln", "<f8")])
INTERVAL = np.dtype([("low", "<f8"), ("high", "<f8")])  # logs; both NaN for a ratio that has none
# One for each row under an entry, so that `verify` can say which datum was touched. The digest is the proof.
MARK = np.dtype([("datum", "<u4"), ("checksum", "<u4")])


BLOCK = 64  # no run of terms crosses a multiple of this, so one datum or one page is a short read at any size


@cache
def term_type(k: int) -> np.dtype[Any]:
    """What is kept for each datum. One that nobody has rated is all zeros. New fields go last: see `widened`."""
    return np.dtype(
        [
            ("naive", "<f8", k),  # L′
            ("adjusted", "<f8", k),  # L″
            ("share", "<f8"),  # 1 if it counts and 0 if not. Method 3 gave 1/n in a group of n
            ("variance", "<f8"),  # of the error in the pooled estimate
            ("dilution", "<f8"),  # that variance for each unit of a pinned σ_L²
            ("swing", "<f4", k),  # with `spread` and `allowance`, this datum's part in the range
            ("spread", "<f4"),
            ("sigma_h2", "<f4"),
            ("disagreement", "<f4"),  # in standard errors
            ("raters", "<u4"),
            ("excluded", "?"),  # or withdrawn
            ("uncovered", "?"),  # it counts, and still lacks ratios for a proposed hypothesis
            ("suspect", "?"),  # it counts, and one of its estimates looks inverted
            ("allowance", "<f4"),
        ]
    )


@cache
def totals_type(k: int) -> np.dtype[Any]:
    """The sums of those terms. New fields go last here too."""
    counts = ("suspect", "spread", "counted", "excluded", "uncovered", "ratings", "allowance")
    return np.dtype([("both", "<f8", (2, k)), ("swing", "<f8", k), *((name, "<f8") for name in counts)])


def widened(packed: bytes, records: int, dtype: np.dtype[Any]) -> bytes:
    """Stored records at today's width. The fields that were added since they were written are zero."""
    if len(packed) == records * dtype.itemsize:
        return packed
    stored = np.frombuffer(packed, np.uint8).reshape(records, -1)
    if stored.shape[1] not in {offset for _, offset, *_ in (dtype.fields or {}).values()}:
        raise ValueError("stored values of no known width")
    return np.pad(stored, ((0, 0), (0, dtype.itemsize - stored.shape[1]))).tobytes()


class Run(NamedTuple):
    """The terms of consecutive data."""

    start: int
    stop: int
    packed: bytes


class Entry(NamedTuple):
    seq: int  # from 1 in each scenario
    time: str
    actor: str
    event: str
    datum: int | None
    analyst: str | None
    summary: str  # a sentence, written with the names of the time
    reason: str
    details: str | None  # JSON, for events that keep more than a sentence
    change: str | None  # JSON merge patch of the scenario's setup
    posterior: str  # JSON: both posteriors after this entry
    base: int  # the last entry that started the terms afresh
    rows_digest: str | None
    terms_digest: str | None
    hash: str = ""
    marks: bytes | None = None
    format: int = 1  # of an exported entry that names none


class Seal(NamedTuple):
    """What an entry keeps of the rows that it stored."""

    digest: str | None
    marks: bytes | None


def entry_hash(previous_hash: str, entry: Entry) -> str:
    """SHA-256 of one compact JSON array: the hash before, then the entry's fields."""
    values = attrgetter(*FORMATS[entry.format].entry)(entry)
    return sha256(msgspec.json.encode((previous_hash, *values))).hexdigest()


def in_format(rows: Sequence[tuple[Any, ...]], fields: Sequence[str], hashed: Sequence[str]) -> list[tuple[Any, ...]]:
    """Rows that have today's `fields`, as a format that knows only the `hashed` ones encodes them.

    A later field must be empty. If it is not, it stays in the row, so that the digest shows that it was filled in.
    """
    if list(fields) == list(hashed):
        return list(rows)
    known = itemgetter(*map(fields.index, hashed))
    later = [place for place, field in enumerate(fields) if field not in hashed]
    return [known(row) if all(row[place] is None for place in later) else row for row in rows]


def seal_rows(rows: Sequence[tuple[Any, ...]]) -> Seal:
    """SHA-256 of the rows, data before estimates, each as one MessagePack array."""
    if not rows:
        return Seal(None, None)
    encode = msgspec.msgpack.Encoder().encode
    marks, digest = np.empty(len(rows), MARK), sha256()
    marks["datum"] = list(map(itemgetter(0), rows))
    for start in range(0, len(rows), 5_000):  # a piece at a time, to bound the memory
        encoded = list(map(encode, rows[start : start + 5_000]))
        marks["checksum"][start : start + 5_000] = list(map(zlib.crc32, encoded))
        digest.update(b"".join(encoded))
    return Seal(digest.hexdigest(), marks.tobytes())


def seal_terms(runs: Iterable[tuple[int, int, bytes]]) -> str:
    """SHA-256 of each run of terms, headed by the numbers of its first datum and of the one after its last."""
    digest = sha256()
    for start, stop, packed in runs:
        digest.update(b"%d-%d:" % (start, stop))
        digest.update(packed)
    return digest.hexdigest()


def fit_digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
