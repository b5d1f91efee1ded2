"""The secret key, which signs forms and notices. All servers on one database must hold the same one."""

import secrets

from sqlalchemy import insert, select

from pipserver.db.database import Database, SQLite
from pipserver.db.tables.accounts import shared_key


def generated_key(db: Database) -> str:
    """Made on first use. It lies beside an SQLite file, and inside PostgreSQL, whose servers share no disk."""
    fresh = secrets.token_urlsafe(48)
    with db.exclusive("key"):
        if isinstance(db, SQLite):
            path = db.path.with_name("secret.key")
            path.touch(mode=0o600)
            if not path.read_text():
                path.write_text(fresh)
            return path.read_text()
        with db.write() as conn:
            if not (key := conn.scalar(select(shared_key.c.key))):
                conn.execute(insert(shared_key).values(key=fresh))
            return key or fresh
