"""What somebody looking at a worksheet sees, where that differs from the values that it stores."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from xml.etree import ElementTree

from python_calamine import CellError

from pipserver.imports import limits
from pipserver.imports.messages import quoted
from pipserver.imports.reading.archive import column_number
from pipserver.imports.reading.sheets import Cell, Unusable
from pipserver.notation.ratios import parse_ratio

Format = Callable[[Cell], Cell]

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_WORDS = r'(?:"[^"]*"|\\.| )*+'
_DIGITS_AMONG_WORDS = re.compile(rf"(?P<before>{_WORDS})(?:General|[#0?,.]*[#0?])(?P<after>{_WORDS})")
_STRUCK = Unusable("This is struck through. Delete it, take the line off it, or leave the row out.")
_ATTRIBUTE = re.compile(rb"""([\w:]+)\s*=\s*["']([^"']*)""")
_ADDRESS = re.compile(rb"\$?([A-Za-z]{1,3})\$?(\d{1,7})")
_TOTAL = re.compile(
    rb"(?:(?:SUM|PRODUCT|GEOMEAN|AVERAGE|COUNTIF)\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+:\$?\1\$?(\d+)[^()]*\)$"
)
_FORMULA = re.compile(
    rb"<(?:\w+:)?c(\s[^<>]*+)>\s*<(?:\w+:)?f\b[^<>]*?(?:/>|>([^<]*+)</[^<>]*+>)\s*(?:<(?:\w+:)?v\b[^<>/]*+>([^<]*+))?"
)


def cell_formats(styles: bytes) -> dict[bytes, Format]:
    """By style number, the formats that change what a cell says: 80%, 007, 6 dB, or a line through it."""
    root = ElementTree.fromstring(styles)
    codes = _BUILT_IN | {each.get("numFmtId"): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/*")}
    struck = {
        str(number)
        for number, font in enumerate(root.iterfind("{*}fonts/*"))
        if any(line.get("val", "1") in ("1", "true") for line in font.iterfind("{*}strike"))
    }
    formats: dict[bytes, Format] = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
        if style.get("fontId") in struck:
            formats[b"%d" % number] = lambda value: value if value == "" else _STRUCK
        elif shown := _number_format(codes.get(style.get("numFmtId", ""), "").partition(";")[0]):
            formats[b"%d" % number] = shown
    return formats


def _number_format(code: str) -> Format | None:
    bare = _LITERAL.sub("", code).strip()
    if "%" in bare:
        return partial(_shown, "", ".15g", "%", 100)
    if not (found := _DIGITS_AMONG_WORDS.fullmatch(code)):
        return None
    before, after = (_LITERAL.sub(r"\1\2", part) for part in (found["before"], found["after"]))
    if re.fullmatch("00+", bare):
        return partial(_shown, before, f"0{len(bare)}.15g", after, 1)
    if (before + after).strip():
        with suppress(ValueError):  # a unit such as kg changes nothing
            parse_ratio(f"{before}2{after}".removesuffix("%"))
            return partial(_shown, before, ".15g", after, 1)
    return None


def _shown(before: str, digits: str, after: str, times: int, value: Cell) -> Cell:
    return f"{before}{times * value:{digits}}{after}".encode() if isinstance(value, float | int) else value


class Appearance:
    """Changes `rows` in place, and notes what is hidden."""

    def __init__(
        self, xml: bytes, rows: list[list[Any]], formats: dict[bytes, Format], never_calculated: bool, addressed: bool
    ) -> None:
        self._xml, self._rows, self._addressed = xml, rows, addressed
        self.unseen_rows = {int(row[b"r"]): "It is hidden." for row in self._hidden(b"row", b"ht")}
        self.merged_from_above: dict[int, set[int]] = defaultdict(set)
        self._hidden_columns = [range(int(col[b"min"]) - 1, int(col[b"max"])) for col in self._hidden(b"col", b"width")]
        self._spell_out_errors_and_truths()
        self._apply(formats)
        self._read_formulas(never_calculated)
        self._fill_merged_cells()

    def hides_column(self, at: int) -> bool:
        return any(at in columns for columns in self._hidden_columns)

    def _hidden(self, tag: bytes, size: bytes) -> Iterator[dict[bytes, bytes]]:
        marks = [b"hidden=" + quote + yes for quote in (b'"', b"'") for yes in (b"1", b"true")] + [size + b'="0"']
        if b"hidden=" in self._xml or marks[-1] in self._xml:
            for found in re.finditer(rb"<(?:\w+:)?%b(\s[^<>]*+)>" % tag, self._xml):
                if any(mark in found[1] for mark in marks):
                    yield dict(_ATTRIBUTE.findall(found[1]))

    def _spell_out_errors_and_truths(self) -> None:
        """TRUE must not pass for the number 1."""
        if re.search(rb"""t=["'][be]["']""", self._xml):
            for row in self._rows:
                for at, cell in enumerate(row):
                    if isinstance(cell, CellError | bool):
                        row[at] = cell.value if isinstance(cell, CellError) else str(cell)

    def _apply(self, formats: dict[bytes, Format]) -> None:
        if not formats:
            return
        shown: dict[int, dict[int, Cell]] = defaultdict(dict)
        for attributes, style in re.findall(rb"""<(?:\w+:)?c((?=[^<>]*?\ss=["'](\d+))\s[^<>]*+)(?<!/)>""", self._xml):
            if style in formats:
                row, at = self._place(attributes)
                if self._holds(row, at):
                    shown[row][at] = formats[style](self._rows[row][at])
        for row, changed in shown.items():
            cells = [changed.get(at, cell) for at, cell in enumerate(self._rows[row])]
            if set(cells) - {""} == {_STRUCK}:
                self.unseen_rows.setdefault(row + 1, "It is struck through.")
            else:
                self._rows[row] = cells

    def _read_formulas(self, never_calculated: bool) -> None:
        """Marks those without a result, and the rows of totals, in whatever language they are labelled."""
        if not re.search(rb"f[\s/>]", self._xml):  # a quick way out
            return
        for attributes, formula, result in _FORMULA.findall(self._xml):
            if (summed := _TOTAL.match(formula)) and self._addressed:
                row, at = self._place(attributes)
                if column_number(summed[1]) - 1 == at and int(summed[2]) <= row:
                    self.unseen_rows.setdefault(row + 1, "Its formula sums up the rows above.")
            is_empty_text = b'"str"' in attributes and not never_calculated
            if (not result and not is_empty_text) or (never_calculated and result == b"0"):
                row, at = self._place(attributes)
                address = dict(_ATTRIBUTE.findall(attributes))[b"r"].decode()
                self._reach(row, at)
                self._rows[row][at] = Unusable(
                    f"Cell {address} holds the formula {quoted('=' + html.unescape(formula.decode()))} with no saved "
                    "result. Recalculate the workbook in a spreadsheet and save it, or type the value."
                )

    def _fill_merged_cells(self) -> None:
        """Each gets the value that spans it. A banner across a row of its own is a title, and no datum."""
        filled = 0
        for span in re.findall(rb"""mergeCell\s+ref=["']([\w$]+):([\w$]+)""", self._xml):
            (top, left), (bottom, right) = map(_row_and_column, span)
            if not self._holds(top, left):
                continue
            value = self._rows[top][left]
            is_alone = all(cell == "" for at, cell in enumerate(self._rows[top]) if at != left)
            if is_alone and top == bottom and right - left > 1:
                self.unseen_rows.setdefault(top + 1, "It is a title across the table.")
                continue
            for row in self._rows[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])
                filled += len(row)
            limits.check(filled, limits.CELLS, "merged cells")
            for line, row in enumerate(self._rows[top + 1 : bottom + 1], top + 2):
                self.merged_from_above[line].update(range(left, min(right + 1, len(row))))

    def _place(self, attributes: bytes) -> tuple[int, int]:
        if not self._addressed:
            raise ValueError("The cells do not say where they are, so their formats cannot be found.")
        return _row_and_column(dict(_ATTRIBUTE.findall(attributes))[b"r"])

    def _holds(self, row: int, at: int) -> bool:
        return row < len(self._rows) and at < len(self._rows[row])

    def _reach(self, row: int, at: int) -> None:
        """calamine stops at the last value, and a formula without a result may lie beyond it."""
        self._rows.extend([] for _ in range(row + 1 - len(self._rows)))
        self._rows[row].extend([""] * (at + 1 - len(self._rows[row])))


def _row_and_column(address: bytes) -> tuple[int, int]:
    """Counted from 0."""
    if not (found := _ADDRESS.fullmatch(address)):
        raise ValueError("This is no cell's address.")
    return int(found[2]) - 1, column_number(found[1]) - 1
