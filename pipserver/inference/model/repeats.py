"""The error that is in use for an analyst, and what it rests on, for the people who must defend it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from pipserver.inference.model.lookup import POOLING, Teams
from pipserver.inference.model.parameters import Analyst, Strength, Team

Basis = Literal["measured", "team", "assumed", "none"]


@dataclass(frozen=True)
class AnalystError:
    sigma_l2: float  # in use: as much of `noise` as has phased in, and for the rest whatever is assumed
    low: float  # a 95% chi-square interval, from below sigma_l2 to above both it and `noise`
    high: float
    noise: float  # their σ_L² as measured, pooled towards the team's
    repeat_variance: float | None  # their own repeats alone, as typed
    df: int
    estimates: int
    repeats: int
    overlaps: int  # data that a colleague also rated blind
    known: int  # data rated that have a known ratio
    basis: Basis  # where most of sigma_l2 comes from
    stable_error: float  # ψ², in use
    scale: float  # β, in use


def analyst_error(team: Team, name: str, strength: Strength | None = None) -> AnalystError:
    """On the evidence of the scenario that has this `strength`, or without one, on the team's usual evidence."""
    analyst = team.analysts.get(name, team.newcomer)
    level = 1.0 if strength is None else error_level(team, strength)
    noise, stated = analyst.noise * level, (1 - analyst.phase) * (team.assumed or 0)
    sigma_l2, df = analyst.phase * noise + stated, analyst.df + POOLING
    below, above = (df / scipy.special.chdtri(df, [0.025, 0.975])).tolist()
    return AnalystError(
        sigma_l2=sigma_l2,
        low=below * sigma_l2,
        high=above * max(noise, sigma_l2),
        noise=noise,
        repeat_variance=analyst.squares / analyst.df if analyst.df else None,
        df=analyst.df,
        estimates=analyst.estimates,
        repeats=analyst.repeats,
        overlaps=analyst.overlaps,
        known=analyst.known,
        basis=_basis(team, analyst),
        stable_error=analyst.phase * analyst.stable_error * level,
        scale=1 + analyst.phase * (analyst.scale * team.scale - 1),
    )


def error_level(team: Team, strength: Strength) -> float:
    """How much larger error runs on one scenario's evidence than on the team's usual evidence."""
    teams = Teams.of([team])
    return strength.quiet * teams.level(teams.signal_share * np.array(strength.mean_square)).item()


def _basis(team: Team, analyst: Analyst) -> Basis:
    if _is_mostly_assumed(team, analyst.phase):
        return "assumed"
    if not analyst.phase:
        return "none"
    own = analyst.df + analyst.overlaps + analyst.known
    return "measured" if own >= min(POOLING, (team.df + team.compared) / 2) else "team"


def error_basis(team: Team) -> Basis:
    """Whether the error behind a scenario's adjustment is "measured" or "assumed", or there is "none"."""
    if _is_mostly_assumed(team, team.phase):
        return "assumed"
    return "measured" if team.measured else "none"


def _is_mostly_assumed(team: Team, phase: float) -> bool:
    if team.phase and not team.measured:  # only an earlier method corrected what nothing had measured
        return True
    return team.assumed is not None and phase < 0.5


def team_repeat_variance(team: Team) -> float | None:
    """The variance of everyone's repeats together, or None before the first repeat."""
    return team.squares / team.df if team.df else None


def roster(teams: Sequence[Team], assumed: float | None) -> Team:
    """The analysts of many teams as one list to show. Someone in several is shown where they have rated most."""
    if len(teams) == 1:
        return teams[0]
    everyone = [(analyst, name, team) for team in teams for name, analyst in team.analysts.items()]
    everyone.sort(key=lambda one: one[0].estimates)
    return Team(
        analysts={name: replace(analyst, scale=analyst.scale * team.scale) for analyst, name, team in everyone},
        assumed=assumed,
        squares=sum(team.squares for team in teams),
        df=sum(team.df for team in teams),
        repeats=sum(team.repeats for team in teams),
        overlaps=sum(team.overlaps for team in teams),
        known=sum(team.known for team in teams),
        compared=sum(team.compared for team in teams),
        phase=max((team.phase for team in teams), default=0.0),
    )
