"""The hash chain. It covers what was typed and stored, and no row id, so it holds in any database."""

import zlib
from collections.abc import Iterable, Sequence
from hashlib import sha256
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

# One for each row under an entry, so that `verify` can say which datum was touched. The digest is the proof.
MARK = np.dtype([("datum", "<u4"), ("checksum", "<u4")])

_encode_row = msgspec.msgpack.Encoder().encode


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
    base: int  # the last entry that wrote every datum's terms
    rows_digest: str | None
    terms_digest: str | None
    hash: str = ""
    marks: bytes | None = None


_HASHED = Entry._fields.index("hash")


def link(previous_hash: str, entry: Entry) -> str:
    return sha256(msgspec.json.encode((previous_hash, *entry[:_HASHED]))).hexdigest()


def seal_rows(rows: Sequence[tuple[Any, ...]]) -> tuple[str | None, bytes | None]:
    """The digest and the marks of rows whose first field is the datum's number."""
    if not rows:
        return None, None
    marks, digest = np.empty(len(rows), MARK), sha256()
    marks["datum"] = list(map(itemgetter(0), rows))
    for start in range(0, len(rows), 5_000):
        encoded = list(map(_encode_row, rows[start : start + 5_000]))
        marks["checksum"][start : start + 5_000] = list(map(zlib.crc32, encoded))
        digest.update(b"".join(encoded))
    return digest.hexdigest(), marks.tobytes()


def seal_terms(runs: Iterable[tuple[int, int, bytes]]) -> str:
    digest = sha256()
    for start, stop, packed in runs:
        digest.update(b"%d-%d:" % (start, stop))
        digest.update(packed)
    return digest.hexdigest()
