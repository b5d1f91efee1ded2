"""Many rows as plain tuples, at the driver's own speed."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Executable, Table

from pipserver.db.database import driver

_AT_ONCE = 250  # rows to a statement: few enough to stay in the processor's cache


def fetch(conn: Connection, query: Executable, values: Mapping[str, Any] | None = None) -> list[Any]:
    with conn.execute(query, values) as result:
        return result.cursor.fetchall()  # type: ignore[return-value]


def insert_one(conn: Connection, table: Table, row: Mapping[str, Any]) -> int:
    """Returns the new row's id."""
    result: Any = conn.execute(table.insert(), row)
    return result.inserted_primary_key[0]


def insert(conn: Connection, table: Table, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    if conn.dialect.name != "sqlite":
        with driver(conn).cursor() as cursor, cursor.copy(f"COPY {_target(table, columns)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        return
    odd = len(rows) % _AT_ONCE
    for start in range(0, len(rows) - odd, _AT_ONCE):
        _insert_at_once(driver(conn), table, columns, rows[start : start + _AT_ONCE])
    statement = f"INSERT INTO {_target(table, columns)} VALUES ({_marks(len(columns))})"
    driver(conn).executemany(statement, rows[len(rows) - odd :])


def _insert_at_once(sqlite: Any, table: Table, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """One statement, in which a value that all the rows share is bound once. Binding is most of the cost."""
    cells = dict(zip(columns, zip(*rows, strict=True), strict=True))
    shared = {name: cells[name][0] for name in columns[1:] if cells[name][1:] == cells[name][:-1]}
    own = {name: column for name, column in cells.items() if name not in shared}
    values = ", ".join([f"({_marks(len(own))})"] * len(rows))
    sqlite.execute(
        f"INSERT INTO {_target(table, [*shared, *own])} SELECT {'?, ' * len(shared)}* FROM (VALUES {values})",
        [*shared.values(), *chain.from_iterable(zip(*own.values(), strict=True))],
    )


def _target(table: Table, columns: Sequence[str]) -> str:
    return '{} ("{}")'.format(table.name, '", "'.join(columns))


def _marks(count: int) -> str:
    return ", ".join("?" * count)
