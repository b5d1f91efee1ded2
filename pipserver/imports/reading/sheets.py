"""A sheet: the cells of one table, by column, as any format gives them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np

from pipserver.imports import limits
from pipserver.imports.columns import Column, ColumnBuilder, Indices, Mask
from pipserver.imports.findings import MOST_ERRORS, Findings, Origin
from pipserver.imports.reading.headings import RATIO_UNITS, find_headings, meanings

# A cell that its format holds as a number keeps its digits, as bytes. Its point is a decimal point whatever the
# writer's habits, and 1e-400 does not become 0. None is a cell that a short line of text lacks.
Cell = str | bytes | date | time | timedelta | None
Chunk = tuple[list[Any], Indices]  # some rows, and the line on which each starts

CHUNK_ROWS = 1_000  # few enough to stay in the processor's cache while they are turned into columns


def text_of(cell: Cell) -> str:
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


class Sheet:
    def __init__(
        self, origin: Origin, headings: Sequence[str], columns: Sequence[Column], lines: Indices, findings: Findings
    ) -> None:
        self.lines, self.findings = lines, findings
        self.heading_line: int | None = None
        self.semicolons = False  # between cells, as spreadsheets write where a point groups thousands
        self.named: dict[str, Column] = {}
        self.others: list[tuple[str, Column]] = []
        self.doubled: list[str] = []
        self.sound = np.ones(len(lines), bool)  # rows with no error so far
        spellings: dict[str, str] = {}
        for heading, name, column in zip(headings, meanings(headings), columns, strict=True):
            if name in self.named:
                self.doubled.append(heading)
            elif name:
                self.named[name], spellings[name] = column, heading
            else:
                self.others.append((heading, column))
        spellings.setdefault("lr", next((spellings[name] for name in RATIO_UNITS if name in spellings), "lr"))
        self.origin = replace(origin, headings=spellings)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Column:
        return self.named[name] if name in self.named else Column.repeating("", len(self))

    def heading_error(self, column: str, message: str) -> None:
        self.findings.error(self.origin, self.heading_line, column, message)
        self.sound[:] = False

    def errors(self, at_fault: Mask, column: str, explain: str | Callable[[int], str]) -> None:
        rows = np.flatnonzero(at_fault)
        self.sound[rows] = False
        for row in rows[:MOST_ERRORS].tolist():
            message = explain if isinstance(explain, str) else explain(row)
            self.findings.error(self.origin, int(self.lines[row]), column, message)
        self.findings.unlisted(len(rows) - MOST_ERRORS)


@dataclass
class Budget:
    """What the sheets of one import have used of its limits."""

    rows: int = 0
    cells: int = 0

    def spend(self, rows: int, width: int) -> None:
        self.rows += rows
        self.cells += rows * width
        limits.check(self.rows, limits.ROWS, "rows")
        limits.check(self.cells, limits.CELLS, "cells")


def gather(
    chunks: Iterator[Chunk], origin: Origin, findings: Findings, budget: Budget, *, delimited: bool
) -> Sheet | None:
    """The table under the headings, without its empty rows; None if there are no headings."""
    top, top_lines = next(chunks, ([], np.empty(0, int)))
    start = find_headings(top[: limits.LINES_ABOVE_HEADINGS + 1])
    if start is None:
        return None
    headings = [" ".join(text_of(cell).split()) for cell in top[start]]
    width = len(headings)
    limits.check(width, limits.COLUMNS, "columns", "Delete those that are not needed.")
    ratio_at = next((at for at, name in enumerate(meanings(headings)) if name in RATIO_UNITS), None)

    def fitted(row: list[Cell], line: int) -> list[Cell]:
        if len(row) <= width:
            return row + [None if delimited else ""] * (width - len(row))
        if delimited and _spills_over(row, width, ratio_at):
            cause = f"This line has {len(row)} cells under {width} headings."
            findings.error(origin, line, "", f"{cause} Put quotes round any value that holds the separator, like 2,5.")
            return [""] * width
        return row[:width]

    builders = [ColumnBuilder() for _ in headings]
    lines = []
    for rows, numbers in chain([(top[start + 1 :], top_lines[start + 1 :])], chunks):
        budget.spend(len(rows), width)
        if set(map(len, rows)) != {width}:
            rows = list(map(fitted, rows, numbers.tolist()))
        for builder, cells in zip(builders, zip(*rows, strict=True), strict=False):
            builder.extend(cells)
        lines.append(numbers)

    columns = [builder.column() for builder in builders]
    used = _used_rows(columns)
    sheet = Sheet(origin, headings, [column.take(used) for column in columns], np.concatenate(lines)[used], findings)
    sheet.heading_line = int(top_lines[start])
    return sheet


def _spills_over(row: list[Any], width: int, ratio_at: int | None) -> bool:
    """Spare separators at the end are harmless, unless an unquoted 2,5 has pushed an empty cell out there."""
    split = ratio_at is not None and row[ratio_at].strip().lstrip("-").isdigit() and row[ratio_at + 1].isdigit()
    return split or any(cell.strip() for cell in row[width:])


def _used_rows(columns: Iterable[Column]) -> Mask:
    used: Any = False
    for column in sorted(columns, key=lambda column: len(column.values)):
        used = used | np.array([bool(text_of(value).strip()) for value in column.values])[column.codes]
        if used.all():
            break
    return used
