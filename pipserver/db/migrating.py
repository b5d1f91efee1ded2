"""Creates a database, or brings it up to this release's format."""

import logging
from pathlib import Path

from sqlalchemy import Text, column, exc, inspect, select, table

from pipserver.db.backups import copy_file
from pipserver.db.database import Database, SQLite, connect
from pipserver.errors import Refusal

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it beside.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
_FORMAT = select(column("version_num", Text)).select_from(table("alembic_version"))
_IN_EVERY_FORMAT = {"alembic_version", "scenarios", "entries"}
_UNTOUCHED = "It was left as it is."
log = logging.getLogger(__name__)


def formats() -> list[str]:
    """Every format that this release knows, oldest first. The file names tell, which saves importing Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_format(db: Database) -> str | None:
    """None for an empty database. Refuses, without touching it, one that this release must not open."""
    try:
        with db.peek() as conn:
            names = set(inspect(conn).get_table_names())
            found = conn.scalar(_FORMAT) if names >= _IN_EVERY_FORMAT else None
    except exc.DatabaseError as fault:
        raise Refusal(f"{db} is damaged, or is not a pipserver database ({fault.orig}). {_UNTOUCHED}") from None
    if names and found is None:
        raise Refusal(f"{db} is not a pipserver database: it holds other tables. {_UNTOUCHED}")
    if found is not None and found not in formats():
        raise Refusal(f"{db} has format {found}, from a newer release. Upgrade pipserver to open it. {_UNTOUCHED}")
    return found


def open_database(url: str) -> Database:
    db = connect(url)
    try:
        if stored_format(db) != formats()[-1]:
            with db.exclusive("migrating"):
                _bring_up_to_date(db)
    except BaseException:
        db.close()
        raise
    return db


def _bring_up_to_date(db: Database) -> None:
    found = stored_format(db)
    if found == formats()[-1]:  # another process did it while this one waited
        return
    if isinstance(db, SQLite) and found:
        backup = db.path.with_name(f"{db.path.name}.format-{found}.backup")
        copy_file(db, backup)
        log.warning("Upgrading the database from format %s. It is backed up in %s", found, backup)
    upgrade(db)


def upgrade(db: Database, to: str = "head") -> None:
    """All steps share one transaction, so an interrupted upgrade leaves the old format whole."""
    from alembic import command
    from alembic.config import Config

    with db.write() as conn:
        config = Config(attributes={"connection": conn})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, to)
