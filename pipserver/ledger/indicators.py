"""A scenario's indicators, as stored. A catalogue of them never changes, and is named by its digest.

The setup cites that digest, so the trail covers the indicators, and ten thousand cases of one playbook share one row.
"""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Literal

import msgspec
from cachetools import LRUCache
from msgspec import Struct
from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from pipserver.db.tables.indicators import catalogues
from pipserver.ledger.setup import Setup, to_json
from pipserver.notation.names import name_key

Bounds = tuple[float, float]  # of a 95% interval, as plain numbers


class Result(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One way in which an observation can turn out. Hypotheses are given by their numbers."""

    name: str
    chances: dict[int, float]  # P(result | hypothesis). A hypothesis that was added later may be missing
    intervals: dict[int, Bounds] = {}  # of those chances
    ratio_interval: Bounds | None = None  # of LR+ or LR−, where the indicator was stated by those


class Indicator(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Something that could be observed."""

    name: str
    results: list[Result]
    stated_as: Literal["table", "sensitivity", "ratios"] = "table"
    description: str = ""
    cost: float | None = None
    source: str = ""  # becomes the source of its finding's datum
    group: str = ""  # findings under one label count once
    # From past cases: the correlation of its evidence with another indicator's, among cases with the same outcome.
    # A pair need only be given on one of the two.
    repeats: dict[str, float] = {}


@dataclass(frozen=True)
class Catalogue:
    """Indicators in order. An indicator's number is its place here."""

    digest: str
    text: str
    indicators: list[Indicator]

    @classmethod
    def of(cls, indicators: Iterable[Indicator]) -> "Catalogue":
        listed = list(indicators)
        return cls(sha256((text := to_json(listed)).encode()).hexdigest(), text, listed) if listed else NO_INDICATORS

    @classmethod
    def read(cls, text: str) -> "Catalogue":
        return cls(sha256(text.encode()).hexdigest(), text, msgspec.json.decode(text, type=list[Indicator]))

    def __hash__(self) -> int:
        return hash(self.digest)

    def find(self, name: str) -> int | None:
        return self._by_key.get(name_key(name))

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {name_key(indicator.name): number for number, indicator in enumerate(self.indicators)}


NO_INDICATORS = Catalogue("", "[]", [])

_recent: LRUCache[str, Catalogue] = LRUCache(32)  # safe to share, since a digest means the same in every database
_recent_lock = threading.Lock()


def catalogue_of(conn: Connection, setup: Setup) -> Catalogue:
    return read_catalogue(conn, setup.indicators) if setup.indicators else NO_INDICATORS


def read_catalogue(conn: Connection, digest: str) -> Catalogue:
    with _recent_lock:
        if digest in _recent:
            return _recent[digest]
    catalogue = Catalogue.read(conn.scalars(select(catalogues.c.indicators).where(catalogues.c.digest == digest)).one())
    with _recent_lock:
        _recent[digest] = catalogue
    return catalogue


def keep_catalogues(tx: Connection, kept: Iterable[Catalogue | None]) -> None:
    insert = sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert
    if rows := [{"digest": one.digest, "indicators": one.text} for one in set(kept) if one and one.indicators]:
        tx.execute(insert(catalogues).on_conflict_do_nothing(), rows)


def catalogue_cited(change: str | None) -> str | None:
    """The digest that an entry's change to the setup brings in, if it brings one."""
    return msgspec.json.decode(change).get("indicators") if change and '"indicators"' in change else None
