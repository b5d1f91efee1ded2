"""Data that were typed into a box, or pasted there from a spreadsheet."""

import io
import re
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from pipserver.imports.messages import Messages, Origin, listed
from pipserver.imports.reading import cells
from pipserver.imports.reading.delimited import chunks_of
from pipserver.imports.reading.headings import Heading, role_named, squeezed
from pipserver.imports.reading.sheets import Budget, Table, under_headings
from pipserver.imports.submission import Options

_ROLES = ("datum", "description", "source", "time")
_ALSO_CALLED = {"name": "datum", "date": "time", "datumtime": "time", "when": "time", "details": "description"}
_OPENS_WITH_A_QUOTE = re.compile(r'(?<![^\t\r\n]) *(?:(?P<whole>"(?:[^"]|"")*+")(?![^\t\r\n])|"[^\t\r\n]*)')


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
    messages, origin = Messages(), Origin()
    text = _OPENS_WITH_A_QUOTE.sub(_quoted_whole, text)
    chunks = list(chunks_of(io.StringIO(text, newline=""), "\t", origin, messages, lambda: None))
    rows, lines = chunks[0]
    first = next((at for at, row in enumerate(rows) if "".join(row).strip()), 0)
    headings = rows[first] if rows else []
    roles = [_ALSO_CALLED.get(squeezed(heading)) or role_named(heading) or "" for heading in headings]
    if "datum" not in roles and set(roles[1:]) & set(_ROLES):
        roles[0] = roles[0] or "datum"
    is_plain_name = bool(headings) and squeezed(headings[0]) in ("datum", "name", "evidence")  # “Test” may be a datum
    if "datum" in roles and (len(set(roles) & set(_ROLES)) > 1 or is_plain_name):
        chunks[0] = rows[first + 1 :], lines[first + 1 :]
        messages.notice("The first row was taken for headings.")
        if ignored := [
            heading for heading, role in zip(headings, roles, strict=True) if heading and role not in _ROLES
        ]:
            messages.notice(f"Ignored columns: {listed(ignored)}.")
    else:
        roles = list(_ROLES)
        for row, line in ((row, line) for rows, lines in chunks for row, line in zip(rows, lines, strict=True)):
            if "".join(row[len(roles) :]).strip():
                messages.error(origin, line, "", "It has more than four columns: name, description, source and time.")
        messages.refuse_if_failed()

    sheet = under_headings(list(map(Heading, roles)), chunks, origin, messages, Budget(), delimited=True)
    table = Table(origin, dict(reversed(list(zip(roles, sheet.columns, strict=True)))), sheet.lines, messages)
    names, descriptions, sources = (
        cells.names(table, "datum"),
        cells.texts(table, "description"),
        cells.texts(table, "source"),
    )
    table.errors(~names.filled & table.sound, "datum", "This is blank. Name the datum.")
    times = [datetime.fromisoformat(time) if time else None for time in cells.times(table, "time", Options(zone=zone))]
    messages.refuse_if_failed()
    return Pasted(list(map(PastedDatum, table.lines.tolist(), names, descriptions, sources, times)), messages.notices)


def _quoted_whole(cell: re.Match[str]) -> str:
    """A spreadsheet puts quotes round a copied cell only where it must, so those of `"Quoted" echo` are text."""
    return cell["whole"] or '"' + cell[0].replace('"', '""') + '"'
