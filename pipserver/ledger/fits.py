"""The team's parameters. A fit never changes, and is named by its digest."""

from hashlib import sha256
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from pipserver.db.tables.ledger import fits
from pipserver.inference.parameters import Team
from pipserver.ledger.setup import Setup, to_json


class Fit(NamedTuple):
    digest: str
    text: str
    team: Team

    @classmethod
    def of(cls, team: Team) -> "Fit":
        return cls.read(to_json(team))

    @classmethod
    def read(cls, text: str) -> "Fit":
        return cls(sha256(text.encode()).hexdigest(), text, msgspec.json.decode(text, type=Team))


_UNFITTED = Team()
_recent: dict[str, Team] = {}  # safe to share, since a digest means the same in every database


def keep(tx: Connection, fit: Fit) -> None:
    insert = sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert
    tx.execute(insert(fits).on_conflict_do_nothing(), {"digest": fit.digest, "team": fit.text})


def team_of(conn: Connection, setup: Setup) -> Team:
    """The parameters in force under this setup."""
    if setup.fit is None:
        return _UNFITTED
    if (team := _recent.get(setup.fit.team)) is None:
        fit = Fit.read(conn.scalars(select(fits.c.team).where(fits.c.digest == setup.fit.team)).one())
        if len(_recent) >= 64:
            _recent.clear()
        team = _recent[fit.digest] = fit.team
    return team
