"""σ_h²: how strong a scenario's evidence runs, fitted from the size of its pooled estimates less their error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.fit.sigma_grid import FINE, GRID, densities, log_prior, mixed, posterior
from pipserver.inference.model.correction import STRONGEST
from pipserver.inference.model.equation4 import fit_sigma_h2
from pipserver.inference.model.lookup import Teams, look_up
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.pooled import pool_panel
from pipserver.inference.panel import TINY, Bools, Floats, Ints, Panel
from pipserver.inference.sums import blocks, join, mean, runs, total


@dataclass(frozen=True)
class _Data:
    """The data of which anything is known."""

    scenario: Ints
    q: Floats
    variance: Floats
    typical: Floats


def outlines(panel: Panel, team_of_each: Sequence[Team], typical: Floats) -> list[Strength]:
    """What pooling needs of each scenario, which is everything but σ_h². `typical` is each one's typical q(y).

    Error cannot be larger than the estimates that hold it. Where it clearly would be, it was measured on stronger
    evidence than this, and is cut to the share of an estimate that it usually takes.
    """
    teams, errors = look_up(panel, team_of_each)
    size, datum, analyst = len(panel.pins), panel.datum[panel.counted], panel.analyst[panel.counted]
    scenario = panel.scenario[datum]
    df = np.bincount(scenario[runs(datum, analyst)[1]], minlength=size) * (panel.k - 1)
    expected = mean(scenario, errors.single[panel.counted], size) * teams.level(teams.signal_share * typical)
    room = np.clip(typical / (expected + TINY), 1e-6, 1)
    surprise = df / 2 * (room - 1 - np.log(room))  # a log likelihood ratio; at 4, the cut is half made
    quiet = (room * (1 - teams.signal_share)) ** (surprise**4 / (surprise**4 + 4**4))
    return [
        Strength(mean_square=q, quiet=factor) if rated else Strength()
        for q, factor, rated in zip(typical.tolist(), quiet.tolist(), df.tolist(), strict=True)
    ]


def fit_strengths(panel: Panel, team_of_each: Sequence[Team], outline: list[Strength]) -> list[Strength]:
    """Completes the outlines with each scenario's σ_h²."""
    size = len(outline)
    plain = ~np.isnan(panel.pinned("mu")) | ~np.isnan(panel.pinned("sigma_l2"))
    likelihood, parts = np.zeros((size, len(GRID))), []
    for piece, scenarios in panel.pieces():
        found = pool_panel(piece, team_of_each[scenarios], outline[scenarios])
        data, scenario = found.present.nonzero()[0], piece.scenario + scenarios.start
        parts.append(_Data(scenario[data], found.q[data], found.grown(np.zeros(1), data), found.typical[data]))
        for block in blocks(data[~plain[scenario[data]]], len(GRID)):
            first = runs(scenario[block])[1]
            ln = np.log(mixed(densities(found, block, panel.k), found.teams.at(block).shares))
            likelihood[scenario[block[first]]] += np.add.reduceat(ln, first, axis=1).T
    rated = join(parts)
    fits = np.where(plain, _plain(rated, plain, panel.k), _mixed(rated, likelihood, Teams.of(team_of_each)))
    counts = np.bincount(rated.scenario, minlength=size)
    return [
        Strength(sigma_h2, doubt, strength.mean_square, strength.quiet) if count else strength
        for strength, sigma_h2, doubt, count in zip(outline, *fits.tolist(), counts.tolist(), strict=True)
    ]


def _plain(rated: _Data, plain: Bools, k: int) -> Floats:
    """(2, scenarios): σ_h² and the variance of its log, for the single normal of equation 4. No other has a say."""
    data = plain[rated.scenario]
    scenario, variance = rated.scenario[data], rated.variance[data]
    sigma_h2 = fit_sigma_h2(scenario, rated.q[data], variance, len(plain), k)
    kept = sigma_h2[scenario] / (sigma_h2[scenario] + variance)
    return np.array([sigma_h2, 2 / ((k - 1) * total(scenario, kept**2, len(plain)) + 1)])


def _mixed(rated: _Data, likelihood: Floats, of_scenarios: Teams) -> Floats:
    """(2, scenarios): σ_h² and the variance of its log, from their posterior under the mixture."""
    # Report the σ_h² that shrinks a datum with the scenario's usual error by the expected amount.
    size = len(likelihood)
    usual = 1 / (mean(rated.scenario, 1 / (rated.variance + rated.typical / 10 + TINY), size) + TINY)
    fits = np.empty((2, size))
    for block in blocks(np.arange(size), len(FINE)):
        error, teams = usual[block, None], of_scenarios.at(block)
        kept = np.exp(FINE) / (np.exp(FINE) + error)
        # With no other scenarios to go by, the prior is flat in σ_h² below the error and flat in ln σ_h² above it.
        unguided = np.maximum(1 - 5 * teams.precision, 0)[:, None]
        chance, temper = posterior(likelihood[block], log_prior(teams) + unguided * np.log(kept))
        fits[0, block] = error[:, 0] * (chance * kept).sum(axis=1) / (chance / (1 + np.exp(FINE) / error)).sum(axis=1)
        fits[1, block] = temper * np.maximum(chance @ FINE**2 - (chance @ FINE) ** 2, 0)
    fits[0] = np.clip(fits[0], GRID[0], STRONGEST)
    return fits
