"""The likelihood of σ_h² on a grid, which has no local optimum to fall into and costs one pass over the data."""

import numpy as np

from pipserver.inference.model.correction import STRONGEST, components
from pipserver.inference.model.lookup import Teams
from pipserver.inference.model.pooled import Pooled
from pipserver.inference.panel import Floats, Ints

GRID = STRONGEST * 2.0 ** np.arange(-25, 1)
HOMES = np.searchsorted(GRID, components(GRID))  # (components, grid): each component of a σ_h² is on the grid too
FINER = 6
FINE = np.linspace(np.log(GRID[0]), np.log(GRID[-1]), FINER * (len(GRID) - 1) + 1)  # of ln σ_h²
SCENARIO_DF = 16  # ln σ_h² is Student-t over scenarios, so that one unlike the others is left alone


def interpolation(points: int) -> Floats:
    """The matrix that takes values on the grid to the fine grid, by a polynomial through the nearest `points`."""
    place = np.arange(len(FINE)) / FINER
    nearest = np.clip(place.astype(int) + 1 - points // 2, 0, len(GRID) - points)[:, None] + np.arange(points)
    matrix = np.zeros((len(FINE), len(GRID)))
    weights = np.vander(place - nearest[:, 0], points) @ np.linalg.inv(np.vander(np.arange(points), points))
    np.put_along_axis(matrix, nearest, weights, axis=1)
    return matrix.T


_TO_FINE = interpolation(6)


def densities(found: Pooled, data: Ints, k: int) -> Floats:
    """(grid, data): how likely each datum's q(z) is under each σ_h², up to a factor for each datum."""
    grid = GRID[:, None]
    # Nothing is taken as exactly 0, or a ratio of 1:1 would be infinitely likely under no evidence at all.
    spread = found.grown(grid, data) + found.typical[data] / 1000 + (grid + grid**2 / (2 * k))
    ln = np.log(spread)
    ln += found.q[data] / spread
    ln -= ln.min(axis=0)
    ln *= -(k - 1) / 2
    return np.exp(np.maximum(ln, -200, out=ln), out=ln)


def mixed(density: Floats, shares: Floats) -> Floats:
    """(grid, data): the same in a scenario with each ordinary σ_h², given the `shares`, (data, components)."""
    return np.einsum("cgd,dc->gd", density[HOMES], shares)


def log_prior(teams: Teams) -> Floats:
    """(rows, fine grid): the log density of ln σ_h² over each team's scenarios."""
    distance = teams.precision[:, None] * (FINE - teams.centre[:, None]) ** 2
    return -(SCENARIO_DF + 1) / 2 * np.log1p(distance / SCENARIO_DF)


def posterior(likelihood: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """(scenarios, fine grid): the chance of each ln σ_h², from log likelihoods on the grid and a log prior.

    A posterior too narrow for the fine grid would snap to its points. It is widened about its peak, by raising it to
    a power below 1, which is the second result.
    """
    ln = likelihood @ _TO_FINE + prior
    peak = np.clip(ln.argmax(axis=1), 1, len(FINE) - 2)
    bend = np.take_along_axis(ln, peak[:, None] + [-1, 0, 1], axis=1) @ [-1, 2, -1]
    temper = 1 / np.maximum(bend, 1)
    chance = np.exp(np.maximum((ln - ln.max(axis=1, keepdims=True)) * temper[:, None], -200))
    return chance / chance.sum(axis=1, keepdims=True), temper
