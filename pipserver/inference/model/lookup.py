"""The fitted parameters as arrays, so that the scenarios of any number of teams are worked out in one pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipserver.inference.model.parameters import Team
from pipserver.inference.panel import Floats, Ints, Panel

POOLING = 4  # degrees of freedom that the team lends an analyst


class Teams(NamedTuple):
    """The fields of `Team`, with a row for each team, scenario, datum or estimate. A lone row stands for all."""

    assumed: Floats  # 0 unless configured
    df: Floats  # of repeats and comparisons together
    phase: Floats
    slip_rate: Floats
    tail_df: Floats
    slope: Floats
    usual: Floats
    reach: Floats
    signal_share: Floats  # 1 − noise_share
    scale: Floats
    scale_doubt: Floats
    shared_error: Floats
    unseen_error: Floats
    easing: Floats
    centre: Floats
    precision: Floats
    shares: Floats  # (rows, components)

    @classmethod
    def of(cls, teams: Sequence[Team]) -> "Teams":
        table = np.array([_row(team) for team in teams or [Team()]]).T
        numbers = len(cls._fields) - 1
        return cls._make([*table[:numbers], table[numbers:].T])

    def at(self, rows: Ints | slice) -> "Teams":
        return self if len(self.phase) == 1 else Teams._make(column[rows] for column in self)

    def level(self, strength: Floats) -> Floats:
        """The factor on error variance where the true values have this q."""
        return 1 + self.slope * (np.minimum(strength, self.reach) - self.usual)

    def rescaled(self, factor: Floats) -> "Teams":
        """With the same growth, when every q is taken to be `factor` times as large."""
        return self._replace(slope=self.slope / factor, usual=self.usual * factor, reach=self.reach * factor)


def _row(team: Team) -> list[float]:
    growth, population = team.growth, team.population
    return [
        *(team.assumed or 0.0, team.df + team.compared, team.phase, team.slip_rate, team.tail_df),
        *(growth.slope, growth.usual, growth.reach, 1 - team.noise_share),
        *(team.scale, team.scale_doubt, team.shared_error, team.unseen_error, team.easing),
        *(population.centre, population.precision, *population.shares),
    ]


class Errors(NamedTuple):
    """One row for each analyst, or each estimate. Variances are for evidence of the team's usual strength."""

    scale: Floats  # β
    noise: Floats  # from one sitting to the next
    stable: Floats  # ψ²

    @property
    def single(self) -> Floats:
        """The whole error variance of one estimate."""
        return self.noise + self.stable

    def at(self, rows: Ints | slice) -> "Errors":
        return Errors(self.scale[rows], self.noise[rows], self.stable[rows])


def for_each_scenario(panel: Panel, team: Team | Sequence[Team]) -> Sequence[Team]:
    """Callers may give one team for all the scenarios, or one for each."""
    return [team] * len(panel.pins) if isinstance(team, Team) else team


def look_up(panel: Panel, teams: Sequence[Team]) -> tuple[Teams, Errors]:
    """The parameters of each scenario's team, and the errors of each estimate's analyst in that team."""
    distinct = list({id(team): team for team in teams}.values())
    numbers = {id(team): number for number, team in enumerate(distinct)}
    number = np.array([numbers[id(team)] for team in teams], dtype=np.intp)

    names = panel.analysts
    pairs, pair = np.unique(number[panel.scenario[panel.datum]] * len(names) + panel.analyst, return_inverse=True)
    table = []
    for code in pairs.tolist():
        team = distinct[code // len(names)]
        analyst = team.analysts.get(names[code % len(names)], team.newcomer)
        table.append((analyst.scale, analyst.noise, analyst.stable_error))
    return Teams.of(distinct).at(number), Errors(*np.reshape(table, (-1, 3)).T).at(pair)


def plausible_error(typical: Floats) -> Floats:
    """The σ_L² that one would guess for estimates of this typical q(y). No figure is corrected by it."""
    return np.minimum(np.maximum(typical / 5, 0.0007), 0.25)
