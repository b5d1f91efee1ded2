"""Writes one scenario out: as a table in any format, or whole, as a document that another installation can import."""

import re
from typing import IO, NamedTuple

from sqlalchemy import Connection

from pipserver.errors import Invalid
from pipserver.exports.ach import ach_table
from pipserver.exports.document import write_document
from pipserver.exports.estimates import estimates_table, history_table
from pipserver.exports.formats import write_delimited, write_json, write_workbook
from pipserver.exports.results import data_table, trail_table
from pipserver.ledger.scenario import Scenario

TABLES = {
    "estimates": estimates_table,
    "history": history_table,
    "data": data_table,
    "trail": trail_table,
    "ach": ach_table,
}
MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}


class Export(NamedTuple):
    format: str
    table: str | None  # None for the scenario document

    @classmethod
    def of(cls, format: str, table: str | None = None) -> "Export":
        """Unless a table is named, JSON gives the document and the other formats give the estimates."""
        if format not in MEDIA_TYPES:
            raise Invalid({"format": "Export as csv, tsv, xlsx or json."})
        if table and table not in TABLES:
            raise Invalid({"table": "The tables are estimates, history, data, trail and ach."})
        return cls(format, table or (None if format == "json" else "estimates"))

    def file_name(self, scenario: Scenario) -> str:
        """Only letters, digits and hyphens of the scenario's name, which are safe on any system and in any shell."""
        stem = re.sub(r"[\W_]+", "-", scenario.name)[:50].strip("-") or str(scenario.id)
        return f"{stem}-{self.table or 'scenario'}.{self.format}"

    def write(self, conn: Connection, scenario: Scenario, file: IO[bytes]) -> None:
        """`conn` is one snapshot, and `scenario` has come through the check that its reader supervises it."""
        if self.table is None:
            write_document(conn, scenario, file)
        elif self.format == "xlsx":
            write_workbook(TABLES[self.table](conn, scenario), file, self.table.capitalize())
        elif self.format == "json":
            write_json(TABLES[self.table](conn, scenario), file)
        else:
            write_delimited(TABLES[self.table](conn, scenario), file, "," if self.format == "csv" else "\t")
