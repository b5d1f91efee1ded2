"""The team's parameters. A fit never changes, and is named by its digest."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from pipserver.db.tables.ledger import fits
from pipserver.inference.model.lookup import plausible_error
from pipserver.inference.model.parameters import Analyst, Strength, Team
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

    @classmethod
    def of_people(cls, team: Team, names: Iterable[str]) -> "Fit":
        """A scenario keeps its own people's parameters alone, so that its record, when exported, names nobody else."""
        analysts = team.analysts
        return cls.of(replace(team, analysts={name: analysts[name] for name in sorted(names) if name in analysts}))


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
    if setup.fit.method <= 3:
        return _team_of_method_3(_stored_text(conn, setup.fit.team), setup.strength)
    if (team := _recent.get(setup.fit.team)) is None:
        fit = Fit.read(_stored_text(conn, setup.fit.team))
        if len(_recent) >= 512:
            _recent.clear()
        team = _recent[fit.digest] = fit.team
    return team


def _stored_text(conn: Connection, digest: str) -> str:
    return conn.scalars(select(fits.c.team).where(fits.c.digest == digest)).one()


def _team_of_method_3(text: str, strength: Strength) -> Team:
    """An earlier fit in today's terms. It applied its correction in full, and assumed error where it lacked repeats."""
    stored, team = msgspec.json.decode(text), Fit.read(text).team
    assumed = team.assumed or float(plausible_error(np.array(strength.mean_square)))

    def in_use(analyst: Analyst, fields: dict[str, Any]) -> Analyst:
        return replace(analyst, noise=analyst.noise + fields.get("guess", 1) * assumed / strength.quiet, phase=1.0)

    return replace(
        team,
        analysts={name: in_use(analyst, stored["analysts"][name]) for name, analyst in team.analysts.items()},
        newcomer=in_use(team.newcomer, stored.get("newcomer", {})),
        phase=1.0,
    )
