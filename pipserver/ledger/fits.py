"""The team's parameters. A fit never changes, and is named by its digest."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from pipserver.db.tables.ledger import fits
from pipserver.inference.model.parameters import Team
from pipserver.ledger.setup import Setup, to_json


class Fit(NamedTuple):
    digest: str
    text: str
    team: Team

    @classmethod
    def of(cls, team: Team) -> "Fit":
        text = to_json(team)
        return cls(_digest(text), text, team)

    @classmethod
    def read(cls, text: str) -> "Fit":
        return cls(_digest(text), text, msgspec.json.decode(text, type=Team))

    def only(self, names: Iterable[str]) -> "Fit":
        """A scenario keeps its own people's parameters alone, so that its record, when exported, names nobody else."""
        analysts = self.team.analysts
        return Fit.of(replace(self.team, analysts={name: analysts[name] for name in sorted(names) if name in analysts}))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


_UNFITTED = Team()
_recent: dict[str, Team] = {}  # safe to share, since a digest means the same in every database


def keep(tx: Connection, *kept: Fit) -> None:
    insert = sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert
    tx.execute(insert(fits).on_conflict_do_nothing(), [{"digest": fit.digest, "team": fit.text} for fit in kept])


def team_of(conn: Connection, setup: Setup) -> Team:
    """The parameters in force under this setup."""
    if setup.fit is None:
        return _UNFITTED
    if (team := _recent.get(setup.fit.team)) is None:
        fit = Fit.read(conn.scalars(select(fits.c.team).where(fits.c.digest == setup.fit.team)).one())
        if len(_recent) >= 512:
            _recent.clear()
        team = _recent[fit.digest] = fit.team
    return team
