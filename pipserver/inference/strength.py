"""σ_h²: how strong a scenario's evidence runs, fitted from the size of its pooled estimates less their error."""

from dataclasses import replace

import numpy as np

from pipserver.inference.equation4 import fit_sigma_h2
from pipserver.inference.error_model import TINY, errors
from pipserver.inference.evidence import Evidence
from pipserver.inference.groups import blocks, mean, runs, total
from pipserver.inference.growth import level
from pipserver.inference.mixture import STRONGEST
from pipserver.inference.panel import Floats, Ints, Panel
from pipserver.inference.parameters import Strength, Team
from pipserver.inference.sigma_grid import FINE, GRID, densities, log_prior, mixing, posterior
from pipserver.inference.sittings import counted


def outlines(panel: Panel, team: Team, typical: Floats) -> list[Strength]:
    """What pooling needs of each scenario, which is everything but σ_h². `typical` is each one's typical q(y)."""
    rows, size = counted(panel), len(panel.pins)
    scenario, quiet = panel.scenario[rows.datum], np.ones(size)
    df = np.bincount(scenario[rows.first], minlength=size) * (panel.k - 1)
    if team.measured:
        # Error cannot be larger than the estimates that hold it. Where it clearly would be, it was measured on
        # stronger evidence than this, and is cut to the share of an estimate that it usually takes.
        error = errors(rows, panel.analysts, team, typical[panel.scenario], np.ones(rows.size)).single
        expected = mean(scenario, error, size) * level(team.growth, team.signal_share * typical)
        room = np.clip(typical / (expected + TINY), 1e-6, 1)
        surprise = df / 2 * (room - 1 - np.log(room))  # a log likelihood ratio; at 4, the cut is half made
        quiet = (room * team.noise_share) ** (surprise**4 / (surprise**4 + 4**4))
    return [
        Strength(mean_square=q, quiet=factor) if rated else Strength()
        for q, factor, rated in zip(typical.tolist(), quiet.tolist(), df.tolist(), strict=True)
    ]


def fit_strengths(panel: Panel, team: Team, outline: list[Strength], found: Evidence) -> list[Strength]:
    """Complete the outlines with each scenario's σ_h²."""
    data = found.present.nonzero()[0]
    plain = ~np.isnan(panel.pinned("mu")) | ~np.isnan(panel.pinned("sigma_l2"))
    pinned = plain[panel.scenario[data]]
    fits = np.where(plain, _plain(panel, team, found, data[pinned]), _mixed(panel, team, found, data[~pinned]))
    rated = np.bincount(panel.scenario[data], minlength=len(outline))
    return [
        replace(strength, sigma_h2=sigma_h2, doubt=doubt) if count else strength
        for strength, sigma_h2, doubt, count in zip(outline, *fits.tolist(), rated.tolist(), strict=True)
    ]


def _plain(panel: Panel, team: Team, found: Evidence, data: Ints) -> Floats:
    """σ_h² and the variance of its log, for the single normal of equation 4. No other scenario has a say."""
    size, scenario = len(panel.pins), panel.scenario[data]
    variance = found.grown(team, np.zeros((1, 1)), data)[:, 0]
    sigma_h2 = fit_sigma_h2(scenario, found.q[data], variance, size, panel.k)
    information = total(scenario, (panel.k - 1) / 2 * (sigma_h2[scenario] / (sigma_h2[scenario] + variance)) ** 2, size)
    return np.array([sigma_h2, 1 / (information + 1 / 2)])


def _mixed(panel: Panel, team: Team, found: Evidence, data: Ints) -> Floats:
    """σ_h² and the variance of its log, from their posterior under the mixture."""
    size, scenario = len(panel.pins), panel.scenario[data]
    likelihood, matrix = np.zeros((size, len(GRID))), mixing(team.population.shares)
    for block in blocks(data, len(GRID)):
        first = runs(panel.scenario[block])[1]
        ln = np.log(densities(found, team, block, panel.k) @ matrix)
        likelihood[panel.scenario[block[first]]] += np.add.reduceat(ln, first)

    # Report the σ_h² that shrinks a datum with the scenario's usual error by the expected amount.
    usual = 1 / (mean(scenario, 1 / (found.variance + found.typical / 10 + TINY)[data], size) + TINY)
    fits = np.empty((2, size))
    for block in blocks(np.arange(size), len(FINE)):
        error = usual[block, None]
        kept = np.exp(FINE) / (np.exp(FINE) + error)
        # With no other scenarios to go by, the prior is flat in σ_h² below the error and flat in ln σ_h² above it.
        prior = log_prior(team.population) if team.population.precision else np.log(kept)
        chance, temper = posterior(likelihood[block], prior)
        fits[0, block] = error[:, 0] * (chance * kept).sum(axis=1) / (chance / (1 + np.exp(FINE) / error)).sum(axis=1)
        fits[1, block] = temper * np.maximum(chance @ FINE**2 - (chance @ FINE) ** 2, 0)
    fits[0] = np.clip(fits[0], GRID[0], STRONGEST)
    return fits
