"""Measures a workbook before calamine opens it, since a few kilobytes can unpack to gigabytes.

The XML is searched with patterns. A parser that called Python for each cell would take longer than the whole import.
"""

import re
import string
from zipfile import ZipFile

from pipserver.imports import limits

_SAVE_AS_CSV = "Save the sheet as CSV."
_LETTERS, _DIGITS = string.ascii_letters.encode(), string.digits.encode()
_ADDRESS_OF_A_VALUE = re.compile(rb"""r\s*+=\s*+["']([A-Za-z]++\d++)["'](?!(?: \w++="\w*+")*+ ?/>)""")
_DIMENSION = re.compile(rb'dimension ref="[A-Z]\d+:([A-Z])(\d{1,7})"')
_ROW_NUMBER = re.compile(rb"""row\s[^<>]{0,300}?\br\s*=\s*["'](\d++)""")
_CELL_WITHOUT_ADDRESS = re.compile(
    rb'<(?:[\w.-]++:)?c(?! r=")(?=[\s>/])(?![^<>"]*+(?:"[^"<]*+"[^<>"]*+){0,8}?(?<=\sr=)")'
)
_ROW_END = re.compile(rb"</(?:[\w.-]++:)?(?:row|si)>")
_TEXT_NUMBER = re.compile(rb"""t\s*=\s*["']s["'][^<>]*+>\s*<[^<>]*+>\s*(\d++)""")


def unpacked_parts(archive: ZipFile, packed: int) -> dict[str, bytes]:
    """Every part that is XML, by its name in lower case."""
    # The sizes that an archive declares can be trusted, since zipfile stops there and then checks the checksum.
    unpacked = sum(entry.file_size for entry in archive.infolist())
    advice = f"That is for a workbook of this size once unpacked. {_SAVE_AS_CSV}"
    limits.check(unpacked, limits.unpacked_bytes(packed), "bytes", advice)
    parts = {entry.filename.lower().replace("\\", "/"): archive.read(entry) for entry in archive.infolist()}
    if len(parts) < len(archive.infolist()):
        raise ValueError("Two parts have one name.")
    parts = {name: xml for name, xml in parts.items() if b"<" in xml[:1000] and "/media/" not in name}
    for xml in parts.values():
        if b"<!ENTITY" in xml:
            raise ValueError("No spreadsheet declares entities.")
        _check_elements(xml)
    return parts


def check_extent(xml: bytes, shared_texts: bytes) -> bool:
    """Refuses a sheet that would not fit in memory, and says whether every cell gives its address.

    calamine holds a sheet as one block that reaches to its furthest value, with a copy of each text.
    """
    most = min(limits.CELLS, max(limits.SPARSE_CELLS, len(xml)))
    rows, columns = _declared_bounds(xml, most) or _furthest_value(xml)
    addressed = not _CELL_WITHOUT_ADDRESS.search(xml)
    if not addressed:  # such a cell follows the one before
        pieces = _ROW_END.split(xml)
        rows = max([rows, *map(int, _ROW_NUMBER.findall(xml))]) + len(pieces)
        columns += max(len(_CELL_WITHOUT_ADDRESS.findall(piece)) for piece in pieces)
    limits.check(rows, limits.ROWS, "rows")
    limits.check(columns, limits.COLUMNS, "columns", "Delete those that are not needed.")
    limits.check(rows * columns, most, "cells", f"Is there a stray value in row {rows:,}? Delete it.")

    lengths = [len(text) for text in _ROW_END.split(shared_texts)[:-1]]
    if rows * columns * max(lengths, default=0) > limits.UNPACKED_BYTES:
        copied = sum(lengths[number] for number in map(int, _TEXT_NUMBER.findall(xml)))
        limits.check(copied, limits.UNPACKED_BYTES, "bytes", f"That is for the text in a sheet. {_SAVE_AS_CSV}")
    return addressed


def _declared_bounds(xml: bytes, most_cells: int) -> tuple[int, int] | None:
    """What the sheet declares, rounded up, if that is small enough and no cell lies outside. It saves measuring."""
    if not (declared := _DIMENSION.search(xml[:2000])):
        return None
    letter, digits = declared[1], len(declared[2])
    rows, columns = 10**digits, column_number(letter)
    outside = rb"""r\s*+=\s*+["'](?![A-%b]\d{1,%d}+["'])[A-Za-z]++\d++["']""" % (letter, digits)
    is_small = rows <= limits.ROWS and rows * columns <= most_cells
    return (rows, columns) if is_small and not re.search(outside, xml) else None


def _furthest_value(xml: bytes) -> tuple[int, int]:
    addresses = b" ".join(_ADDRESS_OF_A_VALUE.findall(xml))
    rows = max(map(int, set(addresses.translate(None, _LETTERS).split())), default=0)
    return rows, max(map(column_number, set(addresses.translate(None, _DIGITS).split())), default=0)


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters.upper()[:8]:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_elements(xml: bytes) -> None:
    """Rows and texts may be many. Nothing else may, and neither may the cells of one row."""
    if len(xml) > 4 * limits.XML_ELEMENTS:
        pieces = _ROW_END.split(xml)
        limits.check(len(pieces), 2 * limits.ROWS, "rows and texts", _SAVE_AS_CSV)
        longest = max(pieces, key=len)
        elements = longest.count(b"<") - longest.count(b"</")
        limits.check(elements, limits.XML_ELEMENTS, "formats or cells in a row", _SAVE_AS_CSV)
