"""Copies every row between two databases of one format, of the same kind or not."""

from collections.abc import Callable

from sqlalchemy import Connection, MetaData, Table, delete, func, select

from pipserver.db import bulk, tables
from pipserver.discovery import modules_in

_AT_ONCE = 2_000


def all_tables() -> list[Table]:
    """Each after those that it refers to."""
    modules_in(tables.__name__)
    return tables.metadata.sorted_tables


def tables_in(conn: Connection) -> list[Table]:
    """`all_tables` for a database of any format, as it describes them itself."""
    found = MetaData()
    found.reflect(conn)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def count_rows(conn: Connection, counted: list[Table]) -> int:
    return sum(conn.scalar(select(func.count()).select_from(table)) or 0 for table in counted)


def copy_rows(source: Connection, target: Connection, copied: list[Table], progress: Callable[[int], object]) -> None:
    """Replaces whatever `target` holds in these tables."""
    for table in reversed(copied):
        target.execute(delete(table))
    for table in copied:
        with source.execute(select(table).order_by(*table.primary_key).execution_options(yield_per=_AT_ONCE)) as rows:
            for some in rows.partitions():
                bulk.insert(target, table, table.columns.keys(), list(map(tuple, some)))
                progress(len(some))
        resume_numbering(target, table)


def resume_numbering(conn: Connection, table: Table) -> None:
    """PostgreSQL takes new ids from a sequence, which rows that bring their own do not advance."""
    key = table.autoincrement_column
    if conn.dialect.name == "postgresql" and key is not None:
        conn.execute(select(func.setval(func.pg_get_serial_sequence(table.name, key.name), func.max(key))))
