"""A backup is one SQLite file, whichever database it was taken from."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pipserver.db.database import SQLite, driver
from pipserver.db.files import whole_or_absent
from pipserver.errors import Refusal


@contextmanager
def new_backup(path: Path) -> Iterator[Path]:
    """The place to build it."""
    with whole_or_absent(path) as partial:
        try:
            yield partial
            with closing(sqlite3.connect(partial)) as file:
                file.execute("PRAGMA journal_mode=DELETE")  # one file, which can be read where nothing can be written
        except sqlite3.Error as fault:
            raise Refusal(f"Cannot write {path}: {fault}.") from fault


def copy_file(db: SQLite, path: Path) -> None:
    """Page by page from one snapshot, so it suits any format and keeps no writer waiting."""
    with db.peek() as conn, new_backup(path) as partial, closing(sqlite3.connect(partial)) as file:
        driver(conn).backup(file)
