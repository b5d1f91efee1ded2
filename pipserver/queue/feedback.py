"""What an analyst may know of their own error, and of the team's."""

from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.fitting.latest import latest
from pipserver.inference.model.repeats import AnalystError, analyst_error, error_basis, team_repeat_variance

# From a few estimates, an analyst's scale would tell them what a colleague said.
ENOUGH_FOR_SCALE = 20


class Feedback(NamedTuple):
    error: AnalystError
    team_variance: float | None  # of everyone's repeats, once colleagues' are among them
    scale: float | None

    @property
    def steadiness(self) -> str | None:
        """Against the team, where the interval tells them apart."""
        if self.team_variance is None or self.error.basis != "measured":
            return None
        if self.error.high < self.team_variance:
            return "steadier"
        return "noisier" if self.error.low > self.team_variance else "alike"


def feedback_for(conn: Connection, name: str) -> Feedback:
    team = latest(conn).team
    error = analyst_error(team, name)
    others = error_basis(team) == "measured" and team.df > error.df
    compared = error.estimates >= ENOUGH_FOR_SCALE and len(team.analysts) > 1
    return Feedback(error, team_repeat_variance(team) if others else None, round(error.scale, 1) if compared else None)
