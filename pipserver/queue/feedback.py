"""What an analyst may know of their own error, and of the team's."""

from typing import NamedTuple

import scipy
from sqlalchemy import Connection

from pipserver.fitting.latest import latest
from pipserver.inference.model.repeats import AnalystError, analyst_error, error_basis, team_repeat_variance

# From a few estimates, an analyst's scale or fitted noise would tell them what a colleague said.
ENOUGH_FOR_SCALE = 20
FEWEST_DF = 3  # below which their own repeats say next to nothing


class Noise(NamedTuple):
    """An analyst's σ_L², with its 95% interval."""

    variance: float
    low: float
    high: float


class Feedback(NamedTuple):
    estimates: int
    repeats: int
    basis: str  # of the error that the server uses for them
    noise: Noise | None
    team_variance: float | None  # of everyone's repeats, once colleagues' are among them
    scale: float | None
    in_repeats: Noise | None  # from their own repeats alone, as `team_variance` is from the team's

    @property
    def steadiness(self) -> str | None:
        """Against the team, where the interval tells them apart. It sets repeats beside repeats, never beside a fit."""
        if self.team_variance is None or self.in_repeats is None:
            return None
        if self.in_repeats.high < self.team_variance:
            return "steadier"
        return "noisier" if self.in_repeats.low > self.team_variance else "alike"


def feedback_for(conn: Connection, name: str) -> Feedback:
    team = latest(conn).team
    error = analyst_error(team, name)
    colleagues_repeated = error_basis(team) == "measured" and team.df > error.df
    is_compared = error.estimates >= ENOUGH_FOR_SCALE and len(team.analysts) > 1
    return Feedback(
        estimates=error.estimates,
        repeats=error.repeats,
        basis=error.basis,
        noise=_noise(error),
        team_variance=team_repeat_variance(team) if colleagues_repeated else None,
        scale=round(error.scale, 1) if is_compared else None,
        in_repeats=_in_repeats(error),
    )


def _noise(error: AnalystError) -> Noise | None:
    """As fitted, once that gives no colleague's answer away. Until then, from their own repeats alone."""
    if error.estimates >= ENOUGH_FOR_SCALE and error.basis == "measured":
        return Noise(error.noise, min(error.low, error.noise), error.high)
    return _in_repeats(error)


def _in_repeats(error: AnalystError) -> Noise | None:
    if error.repeat_variance is None or error.df < FEWEST_DF:
        return None
    low, high = (error.repeat_variance * error.df / scipy.special.chdtri(error.df, [0.025, 0.975])).tolist()
    return Noise(error.repeat_variance, low, high)
