"""Copies every row between two databases of this release's format, of the same kind or not."""

from collections.abc import Callable

from sqlalchemy import Connection, Table, delete, func, select

from pipserver.db import bulk, tables
from pipserver.discovery import modules_in

_AT_ONCE = 2_000


def all_tables() -> list[Table]:
    """Each after those that it refers to."""
    modules_in(tables.__name__)
    return tables.metadata.sorted_tables


def count_rows(conn: Connection) -> int:
    return sum(conn.scalar(select(func.count()).select_from(table)) or 0 for table in all_tables())


def copy_rows(source: Connection, target: Connection, progress: Callable[[int], object] = lambda rows: None) -> None:
    """Replaces whatever `target` holds."""
    for table in reversed(all_tables()):
        target.execute(delete(table))
    for table in all_tables():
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
