"""Writes a table a chunk at a time. Users' text stays text in each format."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import msgspec

from pipserver.exports.escaping import escape

SHEET_ROWS = 1_048_575  # under the headings
LONGEST_CELL = 32_767  # UTF-16 units
_CUT = "… [too long for a cell; CSV and JSON have it all]"


class Table(NamedTuple):
    headings: Sequence[str]
    chunks: Iterator[list[tuple[Any, ...]]]  # of rows, whose cells are text, numbers or None


def write_delimited(table: Table, file: IO[bytes], delimiter: str) -> None:
    for rows in chain([[tuple(table.headings)]], table.chunks):
        texts = [cell for cell in set(chain.from_iterable(rows)) if type(cell) is str]
        if escaped := {text: safe for text, safe in zip(texts, map(escape, texts), strict=True) if safe != text}:
            rows = [tuple(map(escaped.get, row, row)) for row in rows]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(rows)
        file.write(text.getvalue().encode())


def write_json(table: Table, file: IO[bytes]) -> None:
    objects = ([dict(zip(table.headings, row, strict=True)) for row in rows] for rows in table.chunks)
    write_list(map(msgspec.json.Encoder().encode_lines, objects), file)
    file.write(b"\n")


def write_list(chunks: Iterable[bytes], file: IO[bytes]) -> None:
    """A JSON list with one item a line, from chunks of such lines."""
    file.write(b"[")
    separator = b"\n"
    for lines in filter(None, chunks):
        file.write(separator + lines[:-1].replace(b"\n", b",\n"))
        separator = b",\n"
    file.write(b"\n]")


def write_workbook(table: Table, file: IO[bytes], title: str) -> None:
    """What one sheet cannot hold goes on in the next, under the same headings."""
    import xlsxwriter  # slow to load
    from xlsxwriter.exceptions import FileCreateError

    rows = chain.from_iterable(table.chunks)
    with TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        bold, first = book.add_format({"bold": True}), list(islice(rows, 1))
        while first or not book.worksheets():
            sheet = book.add_worksheet(f"{title} {len(book.worksheets()) + 1}" if book.worksheets() else title)
            for column, heading in enumerate(table.headings):
                sheet.set_column(column, column, _width(heading, first[0][column] if first else None))
                sheet.write_string(0, column, heading, bold)
            sheet.freeze_panes(1, 0)
            _fill(sheet, chain(first, islice(rows, SHEET_ROWS - 1)))
            first = list(islice(rows, 1))
        try:
            book.close()
        except FileCreateError as fault:
            raise fault.args[0] from None  # the OSError that it wraps, such as a full disk


def _width(heading: str, first: object) -> int:
    return min(40, 2 + max(10, len(heading), len(first) if isinstance(first, str) else 0))


def _fill(sheet: Any, rows: Iterable[tuple[Any, ...]]) -> None:
    # `write` would guess, and make formulas and links of text.
    text, number = sheet.write_string, sheet.write_number
    for line, row in enumerate(rows, 1):
        for column, cell in enumerate(row):
            if type(cell) is str:
                if text(line, column, cell) == -2:  # it was cut short, which the reader must be told
                    text(line, column, cell[: LONGEST_CELL // 2 - len(_CUT)] + _CUT)
            elif cell is not None:
                number(line, column, cell)
