"""Data that were typed into a box, or pasted there from a spreadsheet."""

import io
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from pipserver.imports.findings import Findings, Origin
from pipserver.imports.reading import cells
from pipserver.imports.reading.delimited import chunks_of
from pipserver.imports.reading.sheets import Budget, gather
from pipserver.imports.submission import Options


class PastedDatum(NamedTuple):
    line: int
    name: str
    description: str
    source: str
    time: datetime | None


class Pasted(NamedTuple):
    data: list[PastedDatum]
    notices: list[str]  # such as a heading row that was left out, or columns that were ignored


def read_pasted_data(text: str, zone: tzinfo = UTC) -> Pasted:
    """One datum a row: name, description, source and time, or whatever a row of headings says."""
    findings, origin = Findings(), Origin()
    first = [cell.strip().lower() for cell in text.lstrip().partition("\n")[0].split("\t")]
    headed = first[0] in ("datum", "name", "evidence", "item")
    if headed:
        text = "datum" + text.lstrip()[len(first[0]) :]
        findings.notice("The first row was taken for headings.")
    else:
        text = "datum\tdescription\tsource\ttime\n" + text
    chunks = chunks_of(io.StringIO(text, newline=""), "\t", origin, findings, lambda: None)
    sheet = gather(((rows, lines - (not headed)) for rows, lines in chunks), origin, findings, Budget(), delimited=True)
    assert sheet is not None
    columns = [cells.names(sheet, "datum"), cells.texts(sheet, "description"), cells.texts(sheet, "source")]
    sheet.errors(~columns[0].filled & sheet.sound, "datum", "This is blank. Name the datum.")
    times = [datetime.fromisoformat(time) if time else None for time in cells.times(sheet, "time", Options(zone=zone))]
    findings.refuse_if_failed()
    return Pasted(list(map(PastedDatum, sheet.lines.tolist(), *columns, times)), findings.notices)
