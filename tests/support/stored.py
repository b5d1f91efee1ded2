"""A database as JSON text that loads into either kind, at the format that it was written in."""

import base64
import json
from contextlib import closing

from sqlalchemy import LargeBinary, MetaData, insert, select

from pipserver.db.copying import all_tables, resume_numbering
from pipserver.db.database import connect
from pipserver.db.migrating import upgrade
from pipserver.ledger.history import as_of
from pipserver.ledger.scenario import load_all

PASSWORD = "the stored simulated password"  # ann's, in tests/formats


def posteriors(conn):
    """Each scenario's last hash, and both posteriors after every entry."""
    found = {}
    for scenario in load_all(conn):
        steps = [as_of(conn, scenario, seq).posterior() for seq in range(1, scenario.head + 1)]
        found[scenario.name] = {"hash": scenario.head_hash, "logs": [step.naive + step.adjusted for step in steps]}
    return found


def dump(conn):
    """Each table as its column names and then its rows. Bytes are in Base64."""
    tables = {
        table.name: [table.columns.keys(), *map(list, conn.execute(select(table).order_by(*table.primary_key)))]
        for table in all_tables()
    }
    return json.loads(json.dumps(tables, default=lambda value: base64.b64encode(value).decode()))


def load(url, tables, format):
    """Fills an empty database, and does not upgrade it. Tables that `format` does not have are left out."""
    with closing(connect(url)) as db:
        upgrade(db, format)
        with db.write() as tx:
            found = MetaData()
            found.reflect(tx)
            for table in found.sorted_tables:
                names, *rows = tables.get(table.name, [[]])
                if rows:
                    tx.execute(insert(table), [_decoded(table, dict(zip(names, row, strict=True))) for row in rows])
                    resume_numbering(tx, table)


def _decoded(table, row):
    binary = [column.name for column in table.columns if isinstance(column.type, LargeBinary)]
    return row | {name: base64.b64decode(row[name]) for name in binary if row[name] is not None}
