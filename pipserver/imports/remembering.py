"""Each person's last mapping of a set of headings, kept for their next file with those headings."""

import json
from collections.abc import Iterable

from sqlalchemy import select

from pipserver.accounts.actors import Actor
from pipserver.db.database import Database
from pipserver.db.tables.imports import mappings
from pipserver.db.upserting import upsert
from pipserver.imports.mapping import Choices
from pipserver.imports.understood import Understood


def remembered(db: Database, actor: Actor, headings_key: str) -> Choices:
    theirs = select(mappings.c.choices).where(mappings.c.name == actor.name, mappings.c.headings == headings_key)
    with db.read() as conn:
        return Choices.from_words(**json.loads(conn.scalar(theirs) or "{}"))


def remember(db: Database, actor: Actor, tables: Iterable[Understood]) -> None:
    changed = {table.headings_key: table.to_remember for table in tables if table.to_remember is not None}
    rows = [{"name": actor.name, "headings": key, "choices": json.dumps(c.as_words())} for key, c in changed.items()]
    if rows:
        with db.write() as tx:
            upsert(tx, mappings, rows)
