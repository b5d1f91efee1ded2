"""Creates a database, or brings it up to this release's format."""

from pathlib import Path

from sqlalchemy import column, inspect, select, table

from pipserver.db.database import Database, connect
from pipserver.errors import Refusal

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it beside.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"


def formats() -> list[str]:
    """Every format that this release knows, oldest first. The file names tell, which saves importing Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_format(db: Database) -> str | None:
    with db.read() as conn:
        if not inspect(conn).has_table("alembic_version"):
            return None
        return conn.scalar(select(column("version_num")).select_from(table("alembic_version")))


def open_database(url: str) -> Database:
    db = connect(url)
    try:
        with db.exclusive("migrating"):
            found = stored_format(db)
            if found is not None and found not in formats():
                raise Refusal(f"This database has format {found}, from a newer release. Upgrade pipserver to open it.")
            if found != formats()[-1]:
                upgrade(db)
    except BaseException:
        db.close()
        raise
    return db


def upgrade(db: Database, to: str = "head") -> None:
    """All steps share one transaction, so an interrupted upgrade leaves the old format whole."""
    from alembic import command
    from alembic.config import Config

    with db.write() as conn:
        config = Config(attributes={"connection": conn})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, to)
