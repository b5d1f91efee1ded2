"""Columns that hold each distinct value once, so that it is checked once however many rows repeat it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipserver.notation.names import name_key

Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Column:
    """Row `i` holds `values[codes[i]]`. Code 0 is the blank, and its value is the empty string."""

    codes: Indices
    values: list[Any]

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Column":
        builder = ColumnBuilder()
        builder.extend(cells)
        return builder.column()

    @classmethod
    def repeating(cls, value: Any, rows: int) -> Self:
        values = [""] if value == "" else ["", value]
        return cls(np.broadcast_to(np.int32(len(values) - 1), rows), values)

    @classmethod
    def joined(cls, columns: Sequence["Column"]) -> "Column":
        if len(columns) == 1:
            return columns[0]
        builder = ColumnBuilder()
        codes = [builder.encode(column.values)[column.codes] for column in columns]
        return cls(np.concatenate([np.empty(0, np.int32), *codes]), builder.column().values)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int | np.integer[Any]) -> Any:
        return self.values[self.codes[row]]

    @property
    def filled(self) -> Mask:
        return self.codes != 0

    def take(self, rows: Indices | Mask) -> "Column":
        return Column(self.codes[rows], self.values)

    def only(self, rows: Mask) -> "Column":
        """As `take`, but without the values that only other rows hold, so that they are not checked."""
        used, codes = np.unique(np.append(np.int32(0), self.codes[rows]), return_inverse=True)
        return Column(codes[1:].astype(np.int32), [self.values[code] for code in used.tolist()])

    def __iter__(self) -> Iterator[Any]:
        if len(self) and self.codes.min() == self.codes.max():
            return repeat(self[0], len(self))
        return iter(self.tolist())

    def tolist(self) -> list[Any]:
        return np.fromiter(self.values, object, len(self.values))[self.codes].tolist()

    def recoded(self, values: list[Any]) -> "Column":
        """With each value replaced by its counterpart in `values`. Those that become equal share a code."""
        if values == self.values and list(map(type, values)) == list(map(type, self.values)):  # 1.0 equals 1
            return self
        merged = Column.of(values)
        return Column(merged.codes[self.codes], merged.values)

    def numbers(self) -> Indices:
        """Each row's value in a column of whole numbers, or 0."""
        return np.array([0, *self.values[1:]])[self.codes]

    def holds(self, *values: Any) -> Mask:
        return np.isin(self.codes, [code for code, value in enumerate(self.values) if value in values])

    def by_name(self) -> "Column":
        """The keys of a column of clean names, under which spellings of one name are equal."""
        return self.recoded(name_keys(self.values))

    def otherwise(self, other: "Column") -> "Column":
        """With its blanks filled from `other`."""
        if len(other.values) == 1 or self.filled.all():
            return self
        if len(self.values) == 1:
            return other
        return Column.joined([self, other]).take(np.arange(len(self)) + np.where(self.filled, 0, len(self)))


class ColumnBuilder:
    def __init__(self) -> None:
        self._codes: dict[Any, int] = defaultdict(count(1).__next__, {"": 0})
        self._parts: list[Indices] = [np.empty(0, np.int32)]

    def encode(self, cells: Sequence[Any]) -> Indices:
        return np.fromiter(map(self._codes.__getitem__, cells), np.int32, len(cells))

    def extend(self, cells: Sequence[Any]) -> None:
        self._parts.append(self.encode(cells))

    def column(self) -> Column:
        return Column(np.concatenate(self._parts), list(self._codes))


class Zipped(Sequence[tuple[Any, ...]]):
    """Rows that are made from their columns whenever they are read, in a fifth of the memory."""

    def __init__(self, *columns: Sequence[Any]) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return len(self._columns[0])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self._columns, strict=True)

    def __getitem__(self, at: Any) -> Any:
        cells = tuple(column[at] for column in self._columns)
        return Zipped(*cells) if isinstance(at, slice) else cells


def name_keys(names: Sequence[str]) -> list[str]:
    """`name_key` of each clean name, in one call: no clean name holds a NUL."""
    return name_key("\0".join(names)).split("\0") if names else []


def group(*keys: Indices) -> tuple[Indices, Indices]:
    """Numbers the distinct combinations of `keys` as they first appear: each row's group, each group's first row."""
    key, rows = _combined(keys), np.arange(len(keys[0]))
    if key.max(initial=0) > 4 * len(rows):  # too sparse to index a table
        key = np.unique(key, return_inverse=True)[1]
    first = np.full(key.max(initial=0) + 1, len(rows))
    np.minimum.at(first, key, rows)
    first = first[key]
    opens = first == rows
    return (np.cumsum(opens, dtype=np.int32) - 1)[first], rows[opens].astype(np.int32)


def any_in(groups: Indices, mask: Mask) -> Mask:
    """For each row, whether `mask` holds for any row of its group."""
    found = np.zeros(groups.max(initial=0) + 1, bool)
    found[groups[mask]] = True
    return found[groups]


def rank_within(groups: Indices) -> Indices:
    """For each row, how many earlier rows are in its group."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def first_filled(column: Column, groups: Indices, size: int) -> Column:
    """For each of `size` groups, the first value that any of its rows gives."""
    codes = np.zeros(size, np.int32)
    rows = np.flatnonzero(column.filled)
    first = rows[group(groups[rows])[1]]
    codes[groups[first]] = column.codes[first]
    return Column(codes, column.values)


def _combined(keys: Iterable[Indices]) -> Indices:
    combined: Any = np.int64(0)
    for key in keys:
        span = int(key.max(initial=0)) + 1
        if int(combined.max(initial=0)) * span >= 2**62:
            combined = np.unique(combined, return_inverse=True)[1]
        combined = combined * span + key.astype(np.int64)
    return combined
