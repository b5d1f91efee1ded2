"""σ_L²: the noise from one sitting to the next, measured from blind repeats and pooled towards the team."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pipserver.inference.model.parameters import Team
from pipserver.inference.panel import Floats, Panel, mean_square
from pipserver.inference.sums import runs, take, total

POOLING = 4  # degrees of freedom that the team lends an analyst, and the assumption lends the team

Basis = Literal["measured", "team", "assumed"]


@dataclass(frozen=True)
class AnalystError:
    sigma_l2: float
    low: float  # 95% chi-square interval
    high: float
    repeat_variance: float | None  # their own repeats alone
    df: int
    estimates: int
    repeats: int
    basis: Basis  # where most of sigma_l2 comes from
    stable_error: float  # ψ²
    scale: float  # β


def repeat_sums(panel: Panel) -> tuple[Floats, Floats]:
    """SS and the number of blind repeats, for each of the panel's analysts."""
    rows = panel.blind.nonzero()[0]
    analyst, y = panel.analyst[rows], take(panel.y, rows)
    run, first = runs(panel.datum[rows], analyst, panel.revision[rows])
    n = np.bincount(run)
    deviation = y - take(total(run, y, len(first)) / n[:, None], run)
    size = len(panel.analysts)
    return total(analyst, (panel.k - 1) * mean_square(deviation), size), total(analyst[first], n - 1.0, size)


def assumed_error(team: Team, mean_q: Floats) -> Floats:
    """The σ_L² to assume for estimates whose mean q(y) is given."""
    if team.assumed is not None:
        return np.full_like(mean_q, team.assumed)
    return np.minimum(np.maximum(mean_q / 5, 0.0007), 0.25)


def pooled_error(team: Team, squares: Floats, df: Floats, assumed: Floats) -> Floats:
    """σ_L² of analysts with these sums."""
    return (squares + POOLING * (team.squares + POOLING * assumed) / (team.df + POOLING)) / (df + POOLING)


def team_repeat_variance(team: Team) -> float | None:
    """The variance of everyone's repeats together, or None before the first repeat."""
    return team.squares / team.df if team.df else None


def error_basis(team: Team) -> Basis:
    """Whether the error behind a scenario's adjustment is mostly measured or mostly assumed."""
    return "measured" if team.df + team.compared >= POOLING else "assumed"


def analyst_error(team: Team, name: str) -> AnalystError:
    from scipy.special import chdtri  # slow to import, and only reports need it

    analyst = team.analysts.get(name, team.newcomer)
    assumed = assumed_error(team, np.array(analyst.mean_square))
    sigma_l2 = float(pooled_error(team, np.array(analyst.squares), np.array(analyst.df), assumed))
    df = analyst.df + POOLING
    return AnalystError(
        sigma_l2=sigma_l2,
        low=float(sigma_l2 * df / chdtri(df, 0.025)),
        high=float(sigma_l2 * df / chdtri(df, 0.975)),
        repeat_variance=analyst.squares / analyst.df if analyst.df else None,
        df=analyst.df,
        estimates=analyst.estimates,
        repeats=analyst.repeats,
        basis="measured" if analyst.df >= POOLING else "team" if team.df >= POOLING else "assumed",
        stable_error=analyst.stable_error,
        scale=analyst.scale * team.scale,
    )
