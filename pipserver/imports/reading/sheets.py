"""A sheet: the cells of one table, by column, as any format gives them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np

from pipserver.imports import limits
from pipserver.imports.columns import Column, ColumnBuilder, Indices, Mask
from pipserver.imports.mapping import RATIO_UNITS
from pipserver.imports.messages import MOST_ERRORS, Messages, Origin
from pipserver.imports.reading.headings import Heading, find_headings, is_figure, role_named, says_log


@dataclass(frozen=True)
class Unusable:
    """A cell with no value to read. It is an error, unless its column or its row is ignored."""

    why: str

    def __str__(self) -> str:
        return "?"


# A cell that its format holds as a number is a float, or its digits as bytes, so that 1e-400 does not become 0.
# Its point is a decimal point whatever the writer's habits. None is a cell that a short line of text lacks.
Cell = str | bytes | float | date | time | timedelta | Unusable | None
Chunk = tuple[list[Any], Indices]  # some rows, and the line on which each starts
HeadingTest = Callable[[list[str]], bool]

CHUNK_ROWS = 250  # few enough to stay in the processor's cache while they are turned into columns


def text_of(cell: Cell) -> str:
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


@dataclass
class Sheet:
    """The cells as they stand, before anything is known of their meaning."""

    origin: Origin
    headings: list[Heading]
    columns: list[Column]
    lines: Indices
    heading_line: int | None = None
    semicolons: bool = False  # between cells, as spreadsheets write where a point groups thousands
    hidden_columns: set[int] = field(default_factory=set)
    unseen_rows: dict[int, str] = field(default_factory=dict)  # by line: why a reader would not take it for a row
    merged_from_above: dict[int, set[int]] = field(default_factory=dict)  # by line: the places of such cells
    only_evidence: bool = False  # a program wrote its rows, so none is a total, whatever it is called
    is_offline_workbook: bool = False
    scenarios: Column | None = None  # for rows inside documents, the name of each row's document


@dataclass
class Table:
    """Some of a sheet's rows and columns, by what they mean."""

    origin: Origin
    named: dict[str, Column]
    lines: Indices
    messages: Messages
    heading_line: int | None = None
    semicolons: bool = False

    def __post_init__(self) -> None:
        self.sound = np.ones(len(self.lines), bool)  # rows with no error so far

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, role: str) -> Column:
        return self.named[role] if role in self.named else Column.repeating("", len(self))

    def heading_error(self, column: str, message: str) -> None:
        self.messages.error(self.origin, self.heading_line, column, message)
        self.sound[:] = False

    def errors(self, at_fault: Mask, column: str, explain: str | Callable[[int], str]) -> None:
        rows = np.flatnonzero(at_fault)
        self.sound[rows] = False
        for row in rows[:MOST_ERRORS].tolist():
            message = explain if isinstance(explain, str) else explain(row)
            self.messages.error(self.origin, int(self.lines[row]), column, message)
        self.messages.unlisted(len(rows) - MOST_ERRORS)


@dataclass
class Budget:
    """What the sheets of one import have used of its limits."""

    rows: int = 0
    cells: int = 0
    most_columns: int = limits.COLUMNS

    def spend(self, rows: int, width: int) -> None:
        self.rows += rows
        self.cells += rows * width
        limits.check(self.rows, limits.ROWS, "rows")
        limits.check(self.cells, limits.CELLS, "cells")


def gather(
    chunks: Iterator[Chunk],
    origin: Origin,
    messages: Messages,
    budget: Budget,
    *,
    delimited: bool,
    in_any_words: bool = True,
    is_headings: HeadingTest | None = None,
) -> Sheet | None:
    """The table under the headings, without its empty rows; None if there are no headings.

    They are the first row that passes `is_headings`, or without it, those that best suit a table of estimates.
    """
    top, top_lines = next(chunks, ([], np.empty(0, int)))
    rows = top[: limits.LINES_ABOVE_HEADINGS + 2]
    if is_headings:
        texts = ([" ".join(text_of(cell).split()) for cell in row] for row in rows)
        found = next(((at, list(map(Heading, row))) for at, row in enumerate(texts) if is_headings(row)), None)
    else:
        found = find_headings(rows, in_any_words=in_any_words)
    if not found:
        return None
    start, headings = found
    if unread := [top_lines[at] for at in range(start) if _bears_on_numbers(top[at], headings)]:
        where = origin.place(int(unread[0]))
        messages.notice(f"Numbers and units above the headings are not read, as in {where}.", origin)
    body = chain([(top[start + 1 :], top_lines[start + 1 :])], chunks)
    sheet = under_headings(headings, body, origin, messages, budget, delimited=delimited)
    sheet.heading_line = int(top_lines[start])
    return sheet


def _bears_on_numbers(row: list[Cell], headings: list[Heading]) -> bool:
    texts = set(map(text_of, row)).difference(*headings)
    return any(is_figure(text) or says_log(text) for text in texts)


def under_headings(
    headings: list[Heading],
    chunks: Iterable[Chunk],
    origin: Origin,
    messages: Messages,
    budget: Budget,
    *,
    delimited: bool,
) -> Sheet:
    width = len(headings)
    limits.check(width, budget.most_columns, "columns", "Delete those that are not needed.")
    ratio_at = next((at for at, heading in enumerate(headings) if role_named(heading.text) in RATIO_UNITS), None)

    def fitted(row: list[Cell], line: int) -> list[Cell]:
        if len(row) <= width:
            return row + [None if delimited else ""] * (width - len(row))
        if delimited and _spills_over(row, width, ratio_at):
            cause = f"This line has {len(row)} cells under {width} headings."
            messages.error(origin, line, "", f"{cause} Put quotes round any value that holds the separator, like 2,5.")
            return [""] * width
        return row[:width]

    builders = [ColumnBuilder() for _ in headings]
    lines = [np.empty(0, int)]
    for rows, numbers in chunks:
        budget.spend(len(rows), width)
        if set(map(len, rows)) != {width}:
            rows = list(map(fitted, rows, numbers.tolist()))
        for builder, cells in zip(builders, zip(*rows, strict=True), strict=False):
            builder.extend(cells)
        lines.append(numbers)

    columns = [builder.column() for builder in builders]
    used = rows_with_values(columns)
    return Sheet(origin, headings, [column.take(used) for column in columns], np.concatenate(lines)[used])


def rows_with_values(columns: Iterable[Column]) -> Mask:
    used: Any = False
    for column in sorted(columns, key=lambda column: len(column.values)):
        used = used | np.array([bool(text_of(value).strip()) for value in column.values])[column.codes]
        if used.all():
            break
    return used


def _spills_over(row: list[Any], width: int, ratio_at: int | None) -> bool:
    """Spare separators at the end are harmless, unless an unquoted 2,5 has pushed an empty cell out there."""
    split = ratio_at is not None and row[ratio_at].strip().lstrip("-").isdigit() and row[ratio_at + 1].isdigit()
    return split or any(cell.strip() for cell in row[width:])
