"""A backup is one SQLite file, whichever database it was taken from."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pipserver.db.database import SQLite, driver
from pipserver.errors import Refusal


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """A place to build the backup. It takes its real name only when it is complete and on the disk."""
    with TemporaryDirectory(prefix=f".{path.name}.", suffix=".partial", dir=path.parent) as folder:
        partial = Path(folder, "backup")
        partial.touch(mode=0o600)
        try:
            yield partial
            with closing(sqlite3.connect(partial)) as file:
                file.execute("PRAGMA journal_mode=DELETE")  # one file, which can be read where nothing can be written
        except sqlite3.Error as fault:
            raise Refusal(f"Cannot write the backup {path}: {fault}.") from fault
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)


def copy_file(db: SQLite, path: Path) -> None:
    """Page by page from one snapshot, so it suits any format and keeps no writer waiting."""
    with db.peek() as conn, whole_or_absent(path) as partial, closing(sqlite3.connect(partial)) as file:
        driver(conn).backup(file)
