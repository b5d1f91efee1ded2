"""Fixed statements for the hottest paths. SQLAlchemy writes the SQL once, and the driver runs it directly."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Connection

from pipserver.db.database import driver


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    order: list[str] | None  # for a driver that takes values by position

    def bind(self, values: Mapping[str, Any]) -> Any:
        given = {**self.constants, **values}
        return given if self.order is None else [given[name] for name in self.order]


class RawStatement:
    """A statement that skips SQLAlchemy when it runs. Values are the driver's own, so SQLite gives True as 1."""

    def __init__(self, statement: ClauseElement) -> None:
        self.statement = statement
        self._compiled: dict[str, _Compiled] = {}

    def rows(self, conn: Connection, values: Mapping[str, Any]) -> list[Any]:
        """Plain tuples; none for a statement that returns nothing."""
        compiled = self._for(conn)
        cursor = driver(conn).execute(compiled.sql, compiled.bind(values))
        return cursor.fetchall() if cursor.description else []

    def each(self, conn: Connection, rows: Iterable[Mapping[str, Any]]) -> None:
        compiled = self._for(conn)
        with closing(driver(conn).cursor()) as cursor:
            cursor.executemany(compiled.sql, map(compiled.bind, rows))

    def _for(self, conn: Connection) -> _Compiled:
        if conn.dialect.name not in self._compiled:
            made: Any = self.statement.compile(dialect=conn.dialect)
            constants = {name: bind.value for bind, name in made.bind_names.items() if not bind.required}
            self._compiled[conn.dialect.name] = _Compiled(made.string, constants, made.positiontup)
        return self._compiled[conn.dialect.name]
