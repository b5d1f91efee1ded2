"""The exported scenario document: an ordinary one that anybody can read, and under `record`, all that is stored.

The record is what an import uses. It carries digests of the readable part, so that an edit there is noticed. They are
taken of these structs as they encode, and so outlast a change of spacing, key order or number format.
"""

import zlib
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from pipserver.ledger.format import Entry


class _Exact(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class Hypothesis(_Exact):
    name: str
    prior: float
    description: str = ""


class Model(_Exact):
    mu: float | None = None
    sigma_h2: float | None = None
    sigma_l2: float | None = None
    overlap: float | None = None


class Decision(_Exact):
    hypothesis: str
    odds: float
    action: str


class Group(_Exact):
    label: str
    data: list[str]


class Source(_Exact):
    name: str
    reliability: float
    description: str = ""


class Indicator(_Exact):
    """A figure with an interval is text."""

    name: str
    sensitivity: float | str | None = None
    specificity: float | str | None = None
    lr_positive: float | str | None = None
    lr_negative: float | str | None = None
    results: dict[str, dict[str, float | str]] = {}
    description: str = ""
    cost: float | None = None
    source: str = ""
    group: str = ""
    repeats: dict[str, float] = {}


class Head(Struct, omit_defaults=True):
    name: str
    description: str
    hypotheses: list[Hypothesis]
    model: Model
    decisions: list[Decision]
    members: list[str]
    # Left out where they say nothing.
    groups: list[Group] = []
    sources: list[Source] = []
    stands_alone: bool = False
    outcome: str | None = None
    indicators: list[Indicator] = []
    findings: dict[str, str] = {}


class Datum(_Exact):
    name: str
    description: str = ""
    source: str = ""
    time: str | None = None


class Estimate(_Exact):
    """One ratio in force. A known one has `true_lr` in the place of `lr`, and no analyst."""

    datum: str
    analyst: str | None = None
    hypothesis: str | None = None
    versus: str | None = None
    lr: float | None = None
    repeat: int | None = None
    blind: str | None = None
    time: str | None = None
    note: str | None = None
    true_lr: float | None = None
    true_lr_low: float | None = None
    true_lr_high: float | None = None


TrailEntry = msgspec.defstruct(
    "TrailEntry",
    [(name, kind, Entry._field_defaults.get(name, msgspec.NODEFAULT)) for name, kind in Entry.__annotations__.items()],
    forbid_unknown_fields=True,
    gc=False,
)


class StoredRun(NamedTuple):
    base: int
    block: int
    seq: int
    start: int
    stop: int
    packed: bytes


class Record(Struct, forbid_unknown_fields=True):
    """Each list of bytes holds a table's rows in chunks, as `pack` leaves them."""

    format: int  # whose fields its rows have, whichever format each entry was made in
    name: str
    head_hash: str
    digests: dict[str, str]
    data: list[bytes]
    estimates: list[bytes]
    terms: list[bytes]
    trail: list[Raw]
    fits: list[bytes]
    catalogues: list[bytes] = []
    files: list[bytes] = []


def pack(rows: list[Any]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(rows), 1)


def head_digest(head: Head) -> str:
    """The name is left out: a document under another name is a copy, not a forgery."""
    _, *said = msgspec.to_builtins(head, order="deterministic").values()
    return sha256(msgspec.json.encode(said)).hexdigest()
