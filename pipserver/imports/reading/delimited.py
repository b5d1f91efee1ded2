"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TextIO

import numpy as np

from pipserver.exports.escaping import unescape
from pipserver.imports import limits
from pipserver.imports.columns import Column
from pipserver.imports.messages import Messages, Origin
from pipserver.imports.reading.headings import Heading, likeness
from pipserver.imports.reading.sheets import CHUNK_ROWS, Budget, Chunk, HeadingTest, Sheet, gather

_SEPARATORS = ",;\t|"
_LONGEST_LINE = 2**20
_LINE_END = re.compile(r"\r\n?|\n")
_DECLARED_SEPARATOR = re.compile(r'(?i)"?sep=([^\w\r\n"])')


def read_delimited(
    content: bytes,
    encoding: str,
    origin: Origin,
    messages: Messages,
    budget: Budget,
    advance: Callable[[int], None],
    is_headings: HeadingTest | None = None,
) -> Sheet | None:
    # A line is split before its cells can be counted, so one endless line has to be caught first.
    for start in range(0, len(content) - _LONGEST_LINE, _LONGEST_LINE):
        if all(content.find(end, start, start + _LONGEST_LINE) < 0 for end in (b"\n", b"\r")):
            limits.check(_LONGEST_LINE + 1, _LONGEST_LINE, "characters on a line", "Is it a table?")

    stream = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    separator = _separator(list(islice(iter(stream.readline, ""), limits.LINES_ABOVE_HEADINGS + 1)), is_headings)
    stream.seek(0)
    sheet = gather(
        chunks_of(stream, separator, origin, messages, lambda: advance(stream.buffer.tell()), budget.most_columns),
        origin,
        messages,
        budget,
        delimited=True,
        is_headings=is_headings,
    )
    if sheet is None:
        return None
    sheet.semicolons = separator == ";"
    if b"'" in content:
        sheet.headings = [Heading(*map(unescape, heading)) for heading in sheet.headings]
        sheet.columns = list(map(_unescaped, sheet.columns))
    return sheet


def chunks_of(
    stream: TextIO,
    separator: str,
    origin: Origin,
    messages: Messages,
    advance: Callable[[], None],
    most_columns: int = limits.COLUMNS,
) -> Iterator[Chunk]:
    # Strict, because an unclosed quote would otherwise swallow the rest of the file without a word.
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    done = False
    while not done:
        first_line, fault = reader.line_num + 1, None
        rows: list[list[str]] = []
        try:
            for row in islice(reader, CHUNK_ROWS):
                rows.append(row)
                if len(row) > most_columns:
                    limits.check(len(row), most_columns, "columns", "Delete those that are not needed.")
        except csv.Error as error:
            fault = error
        heights = np.ones(len(rows), int)
        if fault or reader.line_num - first_line + 1 != len(rows):
            heights += np.array([len(_LINE_END.findall(" ".join(row))) for row in rows], int)
        if fault:
            advice = 'Close every quote, and double one that is part of a value: "a ""big"" deal".'
            messages.error(origin, first_line + int(heights.sum()), "", f"This cannot be read ({fault}). {advice}")
        done = bool(fault) or len(rows) < CHUNK_ROWS
        advance()
        yield rows, first_line + np.cumsum(heights) - heights


def _separator(top: list[str], is_headings: HeadingTest | None) -> str:
    """The one that makes a row of headings. The rows below are no guide, since 2,5;4,1 splits either way."""
    if top and (declared := _DECLARED_SEPARATOR.match(top[0])):
        return declared[1]

    def fit(mark: str) -> tuple[tuple[int, bool], int]:
        rows = [line.split(mark, limits.COLUMNS) for line in top]
        widths = Counter(len(row) for row in rows if row[1:])
        if is_headings:
            found = any(is_headings([cell.strip().strip('"') for cell in row]) for row in rows)
            return (found, False), max(widths.values(), default=0)
        headings = max(map(likeness, rows), default=(0, False))
        # Where no heading is one that we know, the mark that splits the most lines alike wins.
        return headings, 0 if headings[0] else max(widths.values(), default=0)

    return max(_SEPARATORS, key=fit)


def _unescaped(column: Column) -> Column:
    return column.recoded([cell and unescape(cell) for cell in column.values])
