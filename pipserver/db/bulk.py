"""Many rows as plain tuples, at the driver's own speed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Executable, Table

from pipserver.db.database import driver


def fetch(conn: Connection, query: Executable, values: Mapping[str, Any] | None = None) -> list[Any]:
    with conn.execute(query, values) as result:
        return result.cursor.fetchall()  # type: ignore[return-value]


def insert(conn: Connection, table: Table, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    target = '{} ("{}")'.format(table.name, '", "'.join(columns))
    if conn.dialect.name == "sqlite":
        driver(conn).executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)
        return
    with driver(conn).cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
