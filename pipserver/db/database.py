"""Transactions and locks that behave the same on SQLite and PostgreSQL."""

import logging
import sqlite3
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePath
from typing import Any

import filelock
from sqlalchemy import URL, Connection, Engine, NullPool, Table, create_engine, event, exc, func, make_url, select, text

from pipserver.errors import Refusal, Unavailable

PATIENCE = 10.0  # seconds to wait for another writer before saying "try again"
_TRY_AGAIN = "The database cannot be used just now. Try again in a moment."
OLDEST_SQLITE = (3, 34)
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",  # on macOS a plain fsync leaves the data in the drive's cache
    "foreign_keys=ON",
    "secure_delete=ON",  # so that a file that an admin destroys does not linger in free pages
    f"journal_size_limit={64 * 2**20}",  # gives back the disk space that the log takes during an import
)
# A server's defaults may suit other programs. Here imports and backups hold a transaction for as long as they need, and
# a save that has been acknowledged is on the disk. Older servers lack some of these settings.
_POSTGRESQL_SESSION = f"""
    SET lock_timeout = '{PATIENCE}s';
    SELECT set_config(name, '0', false) FROM pg_settings
    WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout', 'statement_timeout');
    SELECT set_config(name, 'on', false) FROM pg_settings WHERE name = 'synchronous_commit' AND setting = 'off';
"""
_OLDER_TRANSACTIONS = text("""
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND xact_start < :since
    AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL)
""")
log = logging.getLogger(__name__)


class Database(ABC):
    url: URL
    reader: Engine
    writer: Engine

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot. It never waits for a writer."""
        with self._faults(), self.reader.connect() as conn:
            self._begin_reading(conn)
            yield conn

    @contextmanager
    def write(self, patience: float = PATIENCE) -> Iterator[Connection]:
        """One durable transaction: committed if the block ends well, and rolled back otherwise."""
        with self._faults(), self._writing(patience) as conn:
            yield conn

    def peek(self) -> AbstractContextManager[Connection]:
        """Like `read`, for a database that may not be ours: it leaves every byte as it was."""
        return self.read()

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()

    @abstractmethod
    def exclusive(self, job: str, *, wait: bool = True) -> AbstractContextManager[None]:
        """Be the only process doing `job`. The lock dies with its holder. Without `wait`, raises Unavailable."""

    @abstractmethod
    def erase_deleted(self, table: Table) -> bool:
        """Wipes what was deleted from `table` out of the database's files. False if a long read stood in the way."""

    @abstractmethod
    def _begin_reading(self, conn: Connection) -> None: ...

    @abstractmethod
    def _writing(self, patience: float) -> AbstractContextManager[Connection]: ...

    @contextmanager
    def _faults(self) -> Iterator[None]:
        # Bulk paths use the driver's own cursor, so its errors arrive unwrapped.
        unwrapped = self.writer.dialect.loaded_dbapi.OperationalError
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, unwrapped) as fault:
            # Users need only try again, but the operator needs the cause. Later lines may quote a row.
            cause = getattr(fault, "orig", fault)
            log.warning("The database failed: %s", str(cause).partition("\n")[0])
            if "syntax error" in str(cause) or "no such function" in str(cause):
                raise  # this SQLite cannot run the statement, however often it is tried
            raise Unavailable(_TRY_AGAIN) from fault


class SQLite(Database):
    def __init__(self, url: URL) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise Refusal(
                "pipserver needs SQLite {}.{} or later, and this Python has {}. Install a newer Python, or set "
                "database_url to a PostgreSQL database.".format(*OLDEST_SQLITE, sqlite3.sqlite_version)
            )
        if not url.database or url.database == ":memory:":
            raise Refusal("database_url: name a file, as in sqlite:///pipserver.db. A database in memory is not kept.")
        self.path = Path(url.database).expanduser().resolve()
        self.url = url.set(database=str(self.path))
        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # SQLite gives its side files the same mode
        self.reader = self._engine("query_only=ON", pool_size=8, max_overflow=-1)
        self.writer = self._engine("busy_timeout=1", pool_size=1, max_overflow=0)
        self._turn = threading.Lock()

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def peek(self) -> Iterator[Connection]:
        # On closing, a connection that may write folds a log into the file. One that may not leaves a new log behind.
        address = f"{file_uri(self.path)}?mode={'ro' if Path(f'{self.path}-wal').exists() else 'rw'}"
        engine = create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(address, timeout=PATIENCE, uri=True), poolclass=NullPool
        )
        with self._faults(), engine.connect() as conn:
            self._begin_reading(conn)
            yield conn

    def _engine(self, pragma: str, **pool: int) -> Engine:
        engine = create_engine(
            self.url, connect_args={"isolation_level": None, "timeout": PATIENCE}, hide_parameters=True, **pool
        )

        @event.listens_for(engine, "connect")
        def configure(driver: sqlite3.Connection, _: Any) -> None:
            for setting in (*_PRAGMAS, pragma):
                driver.execute(f"PRAGMA {setting}")

        return engine

    def _begin_reading(self, conn: Connection) -> None:
        driver(conn).execute("BEGIN")

    @contextmanager
    def _writing(self, patience: float) -> Iterator[Connection]:
        deadline = time.monotonic() + patience
        if not self._turn.acquire(timeout=patience):
            raise Unavailable(_TRY_AGAIN)
        try:
            with self.writer.begin() as conn:
                self._take_the_write_lock(conn, deadline)
                yield conn
        finally:
            self._turn.release()

    def _take_the_write_lock(self, conn: Connection, deadline: float) -> None:
        # SQLite's own waiting backs off to 100 ms, and would miss the short gaps that an import leaves for others.
        while True:
            try:
                driver(conn).execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as fault:
                if not fault.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise

    @contextmanager
    def exclusive(self, job: str, *, wait: bool = True) -> Iterator[None]:
        lock = filelock.FileLock(f"{self.path}-{job}.lock", mode=0o600)
        try:
            lock.acquire(blocking=wait)
        except filelock.Timeout:
            raise _busy(job) from None
        try:
            yield
        finally:
            lock.release()

    def erase_deleted(self, table: Table) -> bool:
        # The deletion wrote zeros to the log. They must reach the main file, and the log's older pages must go.
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with self._faults(), self._turn, self.writer.connect() as conn:
                is_busy, *_ = driver(conn).execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                return True
            time.sleep(0.05)
        return False


class PostgreSQL(Database):
    def __init__(self, url: URL) -> None:
        self.url = url.set(drivername="postgresql+psycopg")
        try:
            # A writer waits for its lock, and must then see what the last holder has committed.
            self.writer = self._engine(isolation_level="READ COMMITTED")
        except ImportError:
            raise Refusal('PostgreSQL needs its driver: install pipserver with the extra "[postgres]".') from None
        self.reader = self._engine(isolation_level="REPEATABLE READ")
        self._locks: ContextVar[tuple[Any, ...]] = ContextVar("locks", default=())

    def __str__(self) -> str:
        return self.url.set(drivername="postgresql").difference_update_query(["password"]).render_as_string()

    def _engine(self, **options: Any) -> Engine:
        engine = create_engine(
            self.url,
            # A host that has vanished sends no refusal, and would be waited for a quarter of an hour.
            connect_args={"connect_timeout": int(PATIENCE), "keepalives_idle": 10, "tcp_user_timeout": 30_000},
            client_encoding="utf8",
            pool_pre_ping=True,
            pool_size=8,
            max_overflow=8,
            pool_timeout=PATIENCE,
            hide_parameters=True,
            **options,
        )

        @event.listens_for(engine, "connect")
        def configure(driver: Any, _: Any) -> None:
            driver.execute(_POSTGRESQL_SESSION)
            driver.commit()

        return engine

    def _begin_reading(self, conn: Connection) -> None:
        """The driver begins the transaction with the first query."""

    @contextmanager
    def _writing(self, patience: float) -> Iterator[Connection]:
        with self.writer.begin() as conn:
            if patience != PATIENCE:
                conn.exec_driver_sql(f"SET LOCAL lock_timeout = '{patience}s'")
            yield conn
            # A restart drops an exclusive lock without a word. Its holder must not go on committing.
            for lock in self._locks.get():
                lock.execute("SELECT 1")

    @contextmanager
    def exclusive(self, job: str, *, wait: bool = True) -> Iterator[None]:
        key = zlib.crc32(f"pipserver {job}".encode())
        with self._faults(), self.writer.connect() as conn:
            if wait:
                conn.exec_driver_sql("SET LOCAL lock_timeout = 0")
                conn.execute(select(func.pg_advisory_xact_lock(key)))
            elif not conn.scalar(select(func.pg_try_advisory_xact_lock(key))):
                raise _busy(job)
            held = self._locks.set((*self._locks.get(), driver(conn)))
            try:
                yield
            finally:
                self._locks.reset(held)

    def erase_deleted(self, table: Table) -> bool:
        # Rewriting the table keeps any deleted row that an open transaction could still see, so those end first.
        deadline = time.monotonic() + PATIENCE
        with suppress(Unavailable), self._faults(), self.writer.connect() as conn:
            conn.execution_options(isolation_level="AUTOCOMMIT")
            since = conn.scalar(select(func.now()))
            while conn.scalar(_OLDER_TRANSACTIONS, {"since": since}):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.05)
            conn.exec_driver_sql(f"VACUUM FULL {table.name}")
            return True
        return False


def connect(url: str) -> Database:
    """The database as it is. `migrating.open_database` also brings it up to date."""
    kinds: dict[str, Callable[[URL], Database]] = {"sqlite": SQLite, "postgresql": PostgreSQL, "postgres": PostgreSQL}
    try:
        parsed = make_url(url)
        return kinds[parsed.get_backend_name()](parsed)
    except (exc.ArgumentError, KeyError, ValueError):
        raise Refusal("database_url: use sqlite:///FILE or postgresql://USER@HOST/NAME.") from None


def file_uri(path: PurePath) -> str:
    """As SQLite reads it. The server of a Windows network path goes in the path, since SQLite refuses any host."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def driver(conn: Connection) -> Any:
    return conn.connection.driver_connection


def _busy(job: str) -> Unavailable:
    return Unavailable(f"Another process is busy with {job}. Try again in a moment.")
