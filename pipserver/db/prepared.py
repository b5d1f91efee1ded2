"""Fixed statements for the hottest paths. SQLAlchemy writes the SQL once, and the driver runs it directly."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ClauseElement, Connection

from pipserver.db.database import driver


class Prepared:
    """Values and results are the driver's own: text, numbers and bytes. SQLite gives a boolean as 0 or 1."""

    def __init__(self, statement: ClauseElement) -> None:
        self.statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any], list[str] | None]] = {}

    def rows(self, conn: Connection, values: Mapping[str, Any]) -> list[Any]:
        """Plain tuples; none for a statement that returns nothing."""
        sql, constants, order = self._compiled.get(conn.dialect.name) or self._compile(conn)
        given = {**constants, **values}
        cursor = driver(conn).execute(sql, given if order is None else [given[name] for name in order])
        return cursor.fetchall() if cursor.description else []

    def _compile(self, conn: Connection) -> tuple[str, dict[str, Any], list[str] | None]:
        compiled: Any = self.statement.compile(dialect=conn.dialect)
        constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
        return self._compiled.setdefault(conn.dialect.name, (compiled.string, constants, compiled.positiontup))
