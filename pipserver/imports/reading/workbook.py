"""XLSX."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count, islice
from typing import Any

import numpy as np
import openpyxl

from pipserver.errors import Invalid, Refusal
from pipserver.imports import limits
from pipserver.imports.findings import Findings, Origin, listed, quoted
from pipserver.imports.reading.archive import check_size
from pipserver.imports.reading.headings import INSTRUCTIONS
from pipserver.imports.reading.sheets import CHUNK_ROWS, Budget, Cell, Chunk, Sheet, gather


def read_workbook(
    content: bytes, origin: Origin, findings: Findings, budget: Budget, advance: Callable[[int], None]
) -> list[Sheet]:
    """Each visible sheet that has headings."""
    sheets, ignored = [], []
    stream = io.BytesIO(content)
    with _refusing_damage(origin):
        check_size(content)
        with closing(openpyxl.load_workbook(stream, read_only=True, keep_links=False)) as workbook:
            pages = [page for page in workbook.worksheets if page.title != INSTRUCTIONS]
            limits.check(len(pages), limits.FILES, "sheets")
            for page in pages:
                label = ", ".join(filter(None, (origin.label, f"sheet {quoted(page.title)}" if pages[1:] else "")))
                chunks = _chunks(_rows(page, content), lambda: advance(stream.tell()))
                sheet = None
                if page.sheet_state == "visible":
                    sheet = gather(chunks, Origin(label), findings, budget, delimited=False)
                if sheet is not None:
                    sheets.append(sheet)
                else:
                    ignored.append(page.title)
    if sheets and ignored:
        findings.notice(f"Ignored sheets that are hidden or have no column datum: {listed(ignored)}.", origin)
    return sheets


@contextmanager
def _refusing_damage(origin: Origin) -> Iterator[None]:
    # openpyxl warns of each feature that it drops, none of which holds a value.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # it has no error class of its own: damage surfaces as almost anything
        advice = "This is not a workbook that can be read. Open it in a spreadsheet and save it as .xlsx or .csv."
        raise Invalid({origin.cite(): advice}) from error


def _chunks(rows: Iterator[list[Cell]], advance: Callable[[], None]) -> Iterator[Chunk]:
    for first_line in count(1, CHUNK_ROWS):
        if not (chunk := list(islice(rows, CHUNK_ROWS))):
            return
        advance()
        yield chunk, np.arange(first_line, first_line + len(chunk))


def _rows(page: Any, content: bytes) -> Iterator[list[Cell]]:
    """A formula gives its saved result. One that was never calculated stays a formula, and is not taken for a blank."""
    page.reset_dimensions()  # some writers declare too few rows, and openpyxl would stop there
    results = None
    for number, row in enumerate(page.iter_rows(values_only=True)):
        if len(row) > limits.COLUMNS:  # often no more than formatting
            used = len(row) - row.count(None) > limits.COLUMNS - row[: limits.COLUMNS].count(None)
            limits.check(len(row) if used else 0, limits.COLUMNS, "columns", "Delete those that are not needed.")
            row = row[: limits.COLUMNS]
        cells = list(map(_cell, row))
        if results is None and any(isinstance(cell, str) and cell.startswith("=") for cell in cells):
            calculated = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            calculated[page.title].reset_dimensions()
            results = islice(calculated[page.title].iter_rows(), number, None)
        if results is not None:
            cells = [
                cell if result.value is None and result.data_type == "n" else _cell(result.value)
                for cell, result in zip(cells, next(results), strict=False)
            ]
        yield cells


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value.replace("_x005F_", "_")  # openpyxl undoes this escape for shared strings, but not for inline ones
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, int | float):
        return repr(value).removesuffix(".0").encode()
    if hasattr(value, "ref"):  # an array formula
        return getattr(value, "text", None) or "="
    return "" if value is None else value
