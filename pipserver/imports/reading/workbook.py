"""XLSX. calamine reads the values; `appearance` makes them what somebody looking at the sheet would see."""

import io
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineWorkbook

from pipserver.errors import Invalid, Refusal
from pipserver.imports import limits
from pipserver.imports.messages import Messages, Origin, listed, quoted
from pipserver.imports.reading.appearance import Appearance, cell_formats
from pipserver.imports.reading.archive import check_extent, unpacked_parts
from pipserver.imports.reading.headings import INSTRUCTIONS
from pipserver.imports.reading.sheets import CHUNK_ROWS, Budget, Chunk, HeadingTest, Sheet, gather


class _Workbook:
    def __init__(self, content: bytes) -> None:
        with ZipFile(io.BytesIO(content)) as archive:
            self._parts = unpacked_parts(archive, len(content))
        book = ElementTree.fromstring(self._parts["xl/workbook.xml"])
        links = ElementTree.fromstring(self._parts["xl/_rels/workbook.xml.rels"])
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:].lower() for link in links}

        self.names: list[str] = []
        self.visible: dict[str, bytes] = {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            self.names.append(name := sheet.attrib["name"])
            target = next(targets[value] for key, value in sheet.attrib.items() if key.endswith("}id"))
            if sheet.get("state", "visible") == "visible" and "chartsheets/" not in target:
                self.visible[name] = self._parts[target]
        limits.check(len(self.names), limits.FILES, "sheets")
        if len(set(self.names)) < len(self.names):
            raise ValueError("Two sheets have one name.")

        # A program that writes formulas without working them out asks the spreadsheet to do so on opening.
        self._never_calculated = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
        self._formats = cell_formats(self._parts.get("xl/styles.xml", b"<none/>"))
        self._values = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def rows(self, name: str) -> tuple[list[list[Any]], Appearance]:
        xml = self.visible[name]
        addressed = check_extent(xml, self._parts.get("xl/sharedstrings.xml", b""))
        page = self._values.get_sheet_by_name(name, load_merged_cells=False)
        rows: list[list[Any]] = page.to_python(skip_empty_area=False, preserve_errors=True)
        return rows, Appearance(xml, rows, self._formats, self._never_calculated, addressed)


def read_workbook(
    content: bytes,
    origin: Origin,
    messages: Messages,
    budget: Budget,
    advance: Callable[[int], None],
    is_headings: HeadingTest | None = None,
) -> list[Sheet]:
    """Each visible sheet with headings that we know. If there is none, each that looks like a table."""
    with _refusing_damage(origin):
        workbook = _Workbook(content)
        names = [name for name in workbook.names if name != INSTRUCTIONS]
        sheets: dict[str, Sheet] = {}
        for in_any_words in (False, True):
            for done, name in enumerate(names) if not sheets else ():
                if name not in workbook.visible:
                    continue
                advance(len(content) * done // len(names))
                rows, appearance = workbook.rows(name)
                label = ", ".join(filter(None, (origin.label, f"sheet {quoted(name)}" if names[1:] else "")))
                sheet = gather(
                    _chunks(rows),
                    Origin(label),
                    messages,
                    budget,
                    delimited=False,
                    in_any_words=in_any_words,
                    is_headings=is_headings,
                )
                if sheet is None:
                    budget.spend(len(rows), len(rows[0]) if rows else 0)
                    continue
                sheet.unseen_rows, sheet.merged_from_above = appearance.unseen_rows, appearance.merged_from_above
                sheet.hidden_columns = {at for at in range(len(sheet.columns)) if appearance.hides_column(at)}
                sheet.is_offline_workbook = sheet.only_evidence = INSTRUCTIONS in workbook.names
                sheets[name] = sheet
    if sheets and (ignored := [name for name in names if name not in sheets]):
        lacking = "such table" if is_headings else "column datum"
        messages.notice(f"Ignored sheets that are hidden or have no {lacking}: {listed(ignored)}.", origin)
    return list(sheets.values())


@contextmanager
def _refusing_damage(origin: Origin) -> Iterator[None]:
    try:
        yield
    except (Refusal, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # damage surfaces as almost anything, even as a panic in calamine
        advice = "This is not a workbook that can be read. Open it in a spreadsheet and save it as .xlsx or .csv."
        raise Invalid({origin.cite(): advice}) from error


def _chunks(rows: list[list[Any]]) -> Iterator[Chunk]:
    for start in range(0, len(rows), CHUNK_ROWS):
        chunk = rows[start : start + CHUNK_ROWS]
        yield chunk, np.arange(start + 1, start + 1 + len(chunk))
