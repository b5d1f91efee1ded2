"""Measures a workbook before openpyxl opens it, since a few kilobytes can unpack to gigabytes of objects."""

import io
import zipfile
from contextlib import suppress
from typing import IO
from xml.parsers import expat

from pipserver.imports import limits

_SAVE_AS_CSV = "Save the sheet as CSV."
_ONE_AT_A_TIME = ("row", "si")  # openpyxl drops a row or a shared string once it is read, and holds all else


def check_size(content: bytes) -> None:
    """The sizes that an archive declares can be trusted: zipfile stops reading there."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        limit = limits.unpacked_bytes(len(content))
        limits.check(unpacked, limit, "bytes", f"That is for a workbook of this size once unpacked. {_SAVE_AS_CSV}")
        census = _Census()
        for entry in archive.infolist():
            with archive.open(entry) as part, suppress(expat.ExpatError):  # a picture, or openpyxl's to refuse
                census.count(part)


class _Census:
    def __init__(self) -> None:
        self.held = self.items = self.in_item = self.depth = 0

    def count(self, part: IO[bytes]) -> None:
        self.depth = 0
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = self._entity
        while block := part.read(2**16):
            parser.Parse(block)
            limits.check(max(self.held, self.in_item), limits.XML_ELEMENTS, "formats or cells in a row", _SAVE_AS_CSV)
            limits.check(self.items, 2 * limits.ROWS, "rows and texts", _SAVE_AS_CSV)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self.depth:
            self.depth += 1
            self.in_item += 1
        elif tag.rpartition(":")[2] in _ONE_AT_A_TIME:
            self.depth, self.in_item = 1, 0
            self.items += 1
            if (number := attributes.get("r", "")).isdecimal():
                limits.check(int(number), limits.ROWS, "rows")
        else:
            self.held += 1

    def _end(self, tag: str) -> None:
        self.depth -= self.depth > 0

    def _entity(self, *_: object) -> None:
        raise ValueError("No spreadsheet declares entities.")
