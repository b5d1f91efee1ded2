"""Reads the fits of methods up to 3, which signed scenarios and past entries keep, and says what was said of them then.

Those methods applied their correction in full, and assumed error where they lacked repeats.
"""

from dataclasses import replace

import msgspec
import numpy as np
import scipy

from pipserver.inference.model.lookup import plausible_error
from pipserver.inference.model.parameters import Analyst, Strength, Team
from pipserver.inference.model.repeats import AnalystError, Basis, analyst_error

LAST_METHOD = 3
_POOLING = 4  # degrees of freedom that the team lent an analyst, and that the assumption lent the team


class _Extras(msgspec.Struct):
    """What was stored of an analyst beyond today's fields."""

    mean_square: float = 0.0  # the typical q(y) of their estimates
    guess: float = 1.0  # the share of the assumed error in their noise


class _StoredExtras(msgspec.Struct):
    analysts: dict[str, _Extras] = {}
    newcomer: _Extras = msgspec.field(default_factory=_Extras)


class EarlierFit:
    def __init__(self, text: str) -> None:
        self._team = msgspec.json.decode(text, type=Team)
        self._extras = msgspec.json.decode(text, type=_StoredExtras)

    @property
    def basis(self) -> Basis:
        return "measured" if self._team.df + self._team.compared >= _POOLING else "assumed"

    def team(self, strength: Strength) -> Team:
        """In today's terms, for working out what a change would do."""
        team, extras, assumed = self._team, self._extras, self._assumed(strength.mean_square)

        def in_use(analyst: Analyst, extra: _Extras) -> Analyst:
            return replace(analyst, noise=analyst.noise + extra.guess * assumed / strength.quiet, phase=1.0)

        return replace(
            team,
            analysts={name: in_use(analyst, extras.analysts[name]) for name, analyst in team.analysts.items()},
            newcomer=in_use(team.newcomer, extras.newcomer),
            phase=1.0,
        )

    def error(self, name: str) -> AnalystError:
        """An analyst's figures as they were reported, and perhaps signed."""
        team = self._team
        analyst = team.analysts.get(name, team.newcomer)
        assumed = self._assumed(self._extras.analysts.get(name, self._extras.newcomer).mean_square)
        of_team = (team.squares + _POOLING * assumed) / (team.df + _POOLING)
        df = analyst.df + _POOLING
        sigma_l2 = (analyst.squares + _POOLING * of_team) / df
        low, high = (sigma_l2 * df / scipy.special.chdtri(df, [0.025, 0.975])).tolist()
        return replace(
            analyst_error(team, name),
            sigma_l2=sigma_l2,
            low=low,
            high=high,
            noise=sigma_l2,
            basis="measured" if analyst.df >= _POOLING else "team" if team.df >= _POOLING else "assumed",
            stable_error=analyst.stable_error,
            scale=analyst.scale * team.scale,
        )

    def _assumed(self, mean_square: float) -> float:
        stated = self._team.assumed
        return float(plausible_error(np.array(mean_square))) if stated is None else stated
