"""Backing up, restoring, and moving to another database. Each is all or nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Connection, Table, exc, select
from tqdm import tqdm

from pipserver.db.backups import copy_file, new_backup
from pipserver.db.copying import all_tables, copy_rows, count_rows, tables_in
from pipserver.db.database import Database, SQLite
from pipserver.db.migrating import formats, stored_format, upgrade
from pipserver.db.tables.accounts import users
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Conflict, Refusal
from pipserver.fitting.refitting import JOB, REFITTING
from pipserver.ledger.verification.verifying import Verdict, verify


def back_up(db: Database, path: Path, *, overwrite: bool = False) -> Path:
    """Copies the database into one file, in the format that it has. Given a folder, it names the file by the time."""
    if path.is_dir():
        path /= f"pipserver-{datetime.now(UTC):%Y%m%d-%H%M%S}.backup"
    if isinstance(db, SQLite) and str(path.resolve()) in (f"{db.path}{side}" for side in ("", "-wal", "-shm")):
        raise Refusal(f"{path} is the database itself. Name another file.")
    if path.exists() and not (overwrite and path.is_file()):
        raise Conflict(f"{path} exists already. Name another file, or add --overwrite.")
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    _copy_to_file(db, path)
    return path


@contextmanager
def in_present_format(db: Database) -> Iterator[Connection]:
    """A snapshot that this release can read. An older database is left as it is, and an upgraded copy is read."""
    if stored_format(db) == formats()[-1]:
        with db.read() as conn:
            yield conn
    else:
        with _upgraded_copy(db) as conn:
            yield conn


def restore(db: Database, path: Path, *, keep_in: Path | None, check: bool) -> tuple[Verdict | None, Path | None]:
    """A database in use is replaced only with `keep_in`, a folder for a backup of it. Returns that backup too."""
    with _reading(path) as source:
        kept = None
        if keep_in:
            keep_in.mkdir(mode=0o700, parents=True, exist_ok=True)
            kept = back_up(db, keep_in / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.backup")
        advice = None if keep_in else "Add --replace to restore over it; it is then backed up first."
        return _fill(db, source, advice, check), kept


def move(db: Database, target: Database, *, check: bool) -> Verdict | None:
    """The old database is left as it is."""
    with in_present_format(db) as source:
        return _fill(target, source, "Name an empty database.", check)


def _fill(db: Database, source: Connection, if_in_use: str | None, check: bool) -> Verdict | None:
    with db.exclusive(REFITTING), db.exclusive(JOB), db.write() as target:
        if if_in_use and any(target.execute(select(table.c.id).limit(1)).first() for table in (users, scenarios)):
            raise Conflict(f"{db} already holds people or scenarios, so nothing was changed. {if_in_use}")
        _copy(source, target, all_tables())
        verdict = verify(target) if check else None
        if verdict and verdict.findings:
            advice = "These records fail `verify`, so nothing was changed. To take them as they are, add --no-verify."
            raise Refusal("\n".join([advice, *map(str, verdict.findings)]))
    return verdict


def _copy_to_file(db: Database, path: Path) -> None:
    if isinstance(db, SQLite):
        copy_file(db, path)
        return
    with new_backup(path) as partial, closing(_file(partial)) as copy:
        upgrade(copy, stored_format(db) or "head")
        with db.read() as source, copy.write() as target:
            _copy(source, target, tables_in(target))


def _copy(source: Connection, target: Connection, tables: list[Table]) -> None:
    with tqdm(total=count_rows(source, tables), unit=" rows", unit_scale=True, disable=None, leave=False) as bar:
        copy_rows(source, target, tables, bar.update)


@contextmanager
def _reading(path: Path) -> Iterator[Connection]:
    """The backup in this release's format. The file itself is never changed."""
    backup = _file(path)
    if (found := stored_format(backup)) is None:
        raise Refusal(f"{path} is empty, so it is not a backup.")
    with backup.peek() as conn:
        try:
            damage = conn.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        except exc.DatabaseError as fault:
            damage = str(fault.orig)
        if damage != "ok":
            raise Refusal(f"{path} is damaged, so nothing was restored: {damage}")
        if found == formats()[-1]:
            yield conn
            return
    with _upgraded_copy(backup) as conn:
        yield conn


@contextmanager
def _upgraded_copy(db: Database) -> Iterator[Connection]:
    with TemporaryDirectory() as folder, closing(_file(Path(folder, "upgraded"))) as copy:
        _copy_to_file(db, copy.path)
        upgrade(copy)
        with copy.read() as conn:
            yield conn


def _file(path: Path) -> SQLite:
    return SQLite(URL.create("sqlite", database=str(path)))
