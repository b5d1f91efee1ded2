"""The team's parameters. A fit never changes, and is named by its digest."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import fits
from pipserver.inference.model.parameters import Team
from pipserver.inference.model.repeats import AnalystError, Basis, analyst_error, error_basis
from pipserver.ledger.earlier_fits import LAST_METHOD, EarlierFit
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


_TEXT = RawStatement(select(fits.c.team).where(fits.c.digest == bindparam("digest")))
_UNFITTED = Team()
_recent: dict[str, Team] = {}  # safe to share, since a digest means the same in every database


def keep(tx: Connection, *kept: Fit) -> None:
    insert = sqlite.insert if tx.dialect.name == "sqlite" else postgresql.insert
    tx.execute(insert(fits).on_conflict_do_nothing(), [{"digest": fit.digest, "team": fit.text} for fit in kept])


def team_of(conn: Connection, setup: Setup) -> Team:
    """The parameters in force under this setup."""
    if setup.fit is None:
        return _UNFITTED
    if earlier := _earlier_fit(conn, setup):
        return earlier.team(setup.strength)
    if (team := _recent.get(setup.fit.team)) is None:
        fit = Fit.read(_stored_text(conn, setup.fit.team))
        if len(_recent) >= 512:
            _recent.clear()
        team = _recent[fit.digest] = fit.team
    return team


def errors_of(conn: Connection, setup: Setup, names: Iterable[str]) -> dict[str, AnalystError]:
    """These analysts' figures as this setup applies them, unless a supervisor has pinned the error."""
    if earlier := _earlier_fit(conn, setup):
        return {name: earlier.error(name) for name in names}
    team = team_of(conn, setup)
    return {name: analyst_error(team, name, setup.strength) for name in names}


def basis_of(conn: Connection, setup: Setup) -> Basis:
    """Whether the fitted error is measured or assumed, or there is none."""
    earlier = _earlier_fit(conn, setup)
    return earlier.basis if earlier else error_basis(team_of(conn, setup))


def _earlier_fit(conn: Connection, setup: Setup) -> EarlierFit | None:
    if setup.fit is None:
        return EarlierFit("{}") if setup.method <= LAST_METHOD else None  # those methods assumed error from the start
    return EarlierFit(_stored_text(conn, setup.fit.team)) if setup.fit.method <= LAST_METHOD else None


def _stored_text(conn: Connection, digest: str) -> str:
    return _TEXT.rows(conn, {"digest": digest})[0][0]
