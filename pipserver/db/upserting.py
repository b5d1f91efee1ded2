"""Inserting rows that may be there already."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite


def upsert(tx: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row replaces any with the same primary key."""
    if rows:
        insert = (sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert)(table)
        others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        tx.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others), rows)
