"""The rows that people enter, data and estimates, and how to read them as of a scenario's head."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, select

from pipserver.db.bulk import fetch
from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import data, estimates
from pipserver.errors import Invalid, NotFound
from pipserver.ledger.format import INTERVAL
from pipserver.ledger.renamings import renamed
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, ranges
from pipserver.notation.names import clean_name, name_key

_RATIO = struct.Struct("<HHd")  # one record of RATIO


class Kind(StrEnum):
    FIRST = "first"
    REPEAT = "repeat"  # judged afresh, and averaged with the earlier ones
    CORRECTION = "correction"  # replaces the estimate with the same repeat number
    REVISION = "revision"  # replaces all earlier ones
    COMPLETION = "completion"  # like a correction, but it only adds ratios that were missing
    KNOWN = "known"  # the true ratios. It has no analyst, and one without ratios takes them back


class Ratio(NamedTuple):
    """P(datum | hypothesis) / P(datum | versus)."""

    hypothesis: int
    versus: int
    ln: float
    typed: str


class DatumRow(NamedTuple):
    """One wording of a datum. The latest is in force."""

    datum: int
    batch: int
    entry: int
    name: str
    key: str
    description: str = ""
    source: str = ""
    time: str | None = None


class EstimateRow(NamedTuple):
    datum: int
    batch: int
    entry: int
    analyst: str | None
    repeat: int  # counts this analyst's sittings on this datum from 1, across revisions
    kind: str
    blind: int
    ratios: bytes  # records of RATIO
    intervals: bytes | None  # for a known answer, each ratio's 95% interval, as records of INTERVAL
    typed: str  # the same ratios as they were typed, joined by tabs
    note: str = ""
    reason: str = ""
    time: str | None = None
    submission: str | None = None  # the ticket that it came with, by which a double submit is known

    def unpacked(self) -> list[Ratio]:
        numbers = _RATIO.iter_unpack(self.ratios)
        return [
            Ratio(h, versus, ln, typed) for (h, versus, ln), typed in zip(numbers, self.typed.split("\t"), strict=False)
        ]


class Packed(NamedTuple):
    """The fields of an EstimateRow that hold its ratios."""

    ratios: bytes
    intervals: bytes | None
    typed: str


def pack(ratios: Sequence[Ratio], intervals: Sequence[tuple[float, float] | None] = ()) -> Packed:
    """`intervals` are the logs of each ratio's bounds, where it has any."""
    bounds = [interval or (np.nan, np.nan) for interval in intervals]
    return Packed(
        ratios=b"".join(_RATIO.pack(ratio.hypothesis, ratio.versus, ratio.ln) for ratio in ratios),
        intervals=np.array(bounds, INTERVAL).tobytes() if any(intervals) else None,
        typed="\t".join(ratio.typed for ratio in ratios),
    )


# The leading fields of EstimateRow, which are all that the arithmetic needs.
NUMBERS = EstimateRow._fields[: EstimateRow._fields.index("typed")]


def visible(table: Table) -> ColumnElement[bool]:
    """Rows of `data` or `estimates` that the trail has reached. Bind it with `bounds`."""
    return (
        (table.c.scenario_id == bindparam("scenario"))
        & (table.c.entry <= bindparam("head"))
        & (table.c.batch <= bindparam("imports"))
    )


def bounds(scenario: Scenario, **others: Any) -> dict[str, Any]:
    return {"scenario": scenario.id, "head": scenario.head, "imports": scenario.setup.imports, **others}


def _between(table: Table, fields: Sequence[str]) -> RawStatement:
    wanted = table.c.datum.between(bindparam("first"), bindparam("last"))
    return RawStatement(
        select(*(table.c[field] for field in fields)).where(visible(table), wanted).order_by(table.c.datum, table.c.id)
    )


_DATA = _between(data, DatumRow._fields)
_ESTIMATES = _between(estimates, EstimateRow._fields)
_NUMBERS = _between(estimates, NUMBERS)
_NAMED = RawStatement(select(data.c.datum).where(visible(data), data.c.key == bindparam("key")))


def _read(conn: Connection, query: RawStatement, scenario: Scenario, numbers: Iterable[int] | None) -> list[Any]:
    spans = [(0, scenario.setup.size)] if numbers is None else ranges(sorted(set(numbers)))
    found = []
    for start, stop in spans:
        found += query.rows(conn, bounds(scenario, first=start, last=stop - 1))
    return found


def read_estimates(conn: Connection, scenario: Scenario, numbers: Iterable[int] | None = None) -> list[EstimateRow]:
    """Every row for these data, or for all, whether or not it still counts. By datum, then in order of entry."""
    return list(map(EstimateRow._make, renamed(scenario.setup, _read(conn, _ESTIMATES, scenario, numbers))))


def read_as_stored(conn: Connection, scenario: Scenario, numbers: Iterable[int] | None = None) -> list[EstimateRow]:
    """The same rows as the trail sealed them, before anyone was renamed or merged."""
    return list(map(EstimateRow._make, _read(conn, _ESTIMATES, scenario, numbers)))


def read_numbers(conn: Connection, scenario: Scenario, numbers: Iterable[int] | None = None) -> list[Any]:
    """The same rows, as bare tuples of NUMBERS."""
    return renamed(scenario.setup, _read(conn, _NUMBERS, scenario, numbers))


def read_wordings(conn: Connection, scenario: Scenario, numbers: Iterable[int] | None = None) -> list[DatumRow]:
    """Every wording that these data have had, oldest first."""
    return list(map(DatumRow._make, _read(conn, _DATA, scenario, numbers)))


def read_data(conn: Connection, scenario: Scenario, numbers: Iterable[int] | None = None) -> dict[int, DatumRow]:
    return in_force(scenario.setup, read_wordings(conn, scenario, numbers))


def in_force(setup: Setup, wordings: Iterable[DatumRow]) -> dict[int, DatumRow]:
    """Each datum's latest wording. A withdrawn import's wording stands only where there is no other."""
    found: dict[int, DatumRow] = {}
    for row in wordings:
        if row.batch not in setup.withdrawn_imports or row.datum not in found:
            found[row.datum] = row
    return found


def read_datum(conn: Connection, scenario: Scenario, number: int) -> DatumRow:
    if not 0 <= number < scenario.setup.size:
        raise NotFound("This scenario has no such datum.")
    return read_data(conn, scenario, [number])[number]


def find_datum(conn: Connection, scenario: Scenario, name: str) -> DatumRow | None:
    key = name_key(name)
    found = read_data(conn, scenario, ever_named(conn, scenario, [key]))
    return next((row for row in found.values() if row.key == key), None)


def ever_named(conn: Connection, scenario: Scenario, keys: Iterable[str]) -> list[int]:
    """The numbers of the data whose name has one of these keys, or once had."""
    return [number for key in keys for (number,) in _NAMED.rows(conn, bounds(scenario, key=key))]


def data_holding(conn: Connection, scenario: Scenario, key: str) -> Sequence[int]:
    """The numbers of the data whose name holds this part of a `name_key`, or once did. In no order."""
    holding = select(data.c.datum).distinct().where(visible(data), data.c.key.contains(key, autoescape=True))
    return conn.scalars(holding, bounds(scenario)).all()


def datum_named(conn: Connection, scenario: Scenario, name: str, field: str) -> DatumRow:
    if datum := find_datum(conn, scenario, name := clean_name(name, field)):
        return datum
    raise Invalid({field: f"No datum is called “{name}”."})


def by_scenario(
    conn: Connection, table: Table, fields: Sequence[str], first: int, last: int, order: Sequence[str] = ("datum", "id")
) -> Iterator[tuple[int, list[Any]]]:
    """All stored rows of the scenarios with ids in this range, staged ones too, in two queries."""
    wanted, owner = table.c.scenario_id.between(first, last), table.c.scenario_id
    rows = fetch(
        conn, select(*(table.c[field] for field in fields)).where(wanted).order_by(owner, *table.c[tuple(order)])
    )
    start = 0
    for scenario_id, count in fetch(conn, select(owner, func.count()).where(wanted).group_by(owner).order_by(owner)):
        yield scenario_id, rows[start : start + count]
        start += count


def read_all_numbers(conn: Connection, scenarios: Sequence[Scenario]) -> list[list[Any]]:
    """`read_numbers` for many scenarios at their present heads. `conn` must be one snapshot."""
    ids = [scenario.id for scenario in scenarios]
    stored = dict(by_scenario(conn, estimates, NUMBERS, min(ids, default=0), max(ids, default=0)))
    batch = NUMBERS.index("batch")
    return [renamed(s.setup, [row for row in stored.get(s.id, ()) if row[batch] <= s.setup.imports]) for s in scenarios]
