"""Inserting rows that may be there already."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from sqlalchemy import Connection, Table, bindparam

from pipserver.db.raw import RawStatement


def upsert(tx: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row gives every column, and replaces any with the same primary key."""
    if rows:
        _statement(tx.dialect.name, table).each(tx, rows)


@cache
def _statement(dialect: str, table: Table) -> RawStatement:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    insert = insert.values({column.name: bindparam(column.name) for column in table.c})
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return RawStatement(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others))
