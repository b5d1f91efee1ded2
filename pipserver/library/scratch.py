"""A ledger in memory, so that `analyse` can run the server's own code and leave nothing behind."""

import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from threading import RLock

from sqlalchemy import Connection, NullPool, Table, create_engine

from pipserver.db.database import Database, driver
from pipserver.db.tables import metadata
from pipserver.discovery import modules_in

# Each connection is a database of its own. They share the engine only for the statements that it has compiled.
_ENGINE = create_engine(
    "sqlite://", poolclass=NullPool, connect_args={"isolation_level": None, "check_same_thread": False}
)


class Scratch(Database):
    """It has one connection, which threads take in turns, and it lasts as long as something refers to it."""

    def __init__(self) -> None:
        self.url, self.reader, self.writer = _ENGINE.url, _ENGINE, _ENGINE
        self._conn, self._turn = _ENGINE.connect(), RLock()
        weakref.finalize(self, self._conn.close)
        # Otherwise a large sort would spill into a temporary file.
        driver(self._conn).executescript(f"PRAGMA temp_store=MEMORY; {_schema()}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._turn:
            yield self._conn

    def _begin_reading(self, conn: Connection) -> None:
        """Nobody can write meanwhile, so a reader needs no snapshot."""

    @contextmanager
    def _writing(self, patience: float) -> Iterator[Connection]:
        with self._turn, driver(self._conn) as transaction:
            transaction.execute("BEGIN")
            yield self._conn

    def erase_deleted(self, table: Table) -> bool:
        return True  # nothing reaches a disk

    def exclusive(self, job: str, *, wait: bool = True) -> AbstractContextManager[None]:
        return nullcontext()


@cache
def _schema() -> str:
    """The SQL that makes every table. It runs far quicker than the migrations would."""
    modules_in("pipserver.db.tables")
    with _ENGINE.connect() as conn:
        metadata.create_all(conn, checkfirst=False)
        return "\n".join(driver(conn).iterdump())
