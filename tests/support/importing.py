"""Importing in tests, and reading back what was stored."""

from pipserver.accounts.actors import OPERATOR
from pipserver.imports.importing import import_files
from pipserver.imports.submission import Options, Upload
from pipserver.ledger.rows import read_data, read_estimates
from pipserver.ledger.scenario import load_all

HEADINGS = "datum,analyst,hypothesis,versus,lr"


def import_text(db, text, *, actor=OPERATOR, name="table.csv", dry_run=False, **options):
    content = text.encode() if isinstance(text, str) else text
    return import_files(db, actor, [Upload(name, content)], Options.from_words(**options), dry_run=dry_run)


def table(*rows, extra=""):
    """Rows such as `d0,ann,war,peace,4`, with any extra columns after them."""
    return "\n".join([HEADINGS + (extra and f",{extra}"), *rows])


def estimates_in(db):
    """Every stored estimate row, with its scenario and the name of its datum."""
    with db.read() as conn:
        return [
            (scenario, data[row.datum].name, row)
            for scenario in load_all(conn)
            for data in [read_data(conn, scenario)]
            for row in read_estimates(conn, scenario)
        ]
