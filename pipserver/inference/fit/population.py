"""What scenarios have in common: the share of their data that is decisive, and how much their σ_h² differ."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipserver.inference.fit.sigma_grid import (
    FINE,
    GRID,
    HOMES,
    SCENARIO_DF,
    densities,
    interpolation,
    log_prior,
    mixing,
    posterior,
)
from pipserver.inference.model.parameters import Population, Team
from pipserver.inference.model.pooled import Evidence
from pipserver.inference.panel import Floats, Panel
from pipserver.inference.sums import runs

ROUNDS = 8
POOLED_FROM = 10  # scenarios
PRIOR_DATA = 50  # the default shares count for this many data


def fit_population(samples: Sequence[tuple[Panel, Evidence]], team: Team) -> Population:
    """EM over each scenario's σ_h² and each datum's component. Scenarios with a pinned σ_L² have no say."""
    tables, numbers = [], []
    for index, (panel, found) in enumerate(samples):
        data = (found.present & found.modelled).nonzero()[0]
        tables.append(densities(found, team, data, panel.k))
        numbers.append(panel.scenario[data] * len(samples) + index)
    density, (scenario, first) = np.concatenate(tables), runs(np.concatenate(numbers))
    population, to_grid = Population(), interpolation(2).T
    for _ in range(ROUNDS if len(first) else 0):
        shares = np.array(population.shares)
        mixed = density @ mixing(shares)
        chance, _ = posterior(np.add.reduceat(np.log(mixed), first), log_prior(population))
        pairs = density.T @ ((chance @ to_grid)[scenario] / mixed)
        counts = shares * pairs[HOMES, np.arange(len(GRID))[:, None]].sum(axis=0) + PRIOR_DATA * np.array(
            Population.shares
        )
        population = replace(population, shares=tuple((counts / counts.sum()).tolist()))
        if len(first) >= POOLED_FROM:
            population = _fit_spread(population, chance / np.exp(log_prior(population)))
    return population


def _fit_spread(population: Population, likelihood: Floats) -> Population:
    """The centre and precision of ln σ_h², from each scenario's likelihood on the fine grid, by EM for a Student-t."""
    for _ in range(8):
        prior = np.exp(log_prior(population))
        scenarios = prior * ((1 / (likelihood @ prior)) @ likelihood)
        weight = scenarios * (SCENARIO_DF + 1) / (SCENARIO_DF + population.precision * (FINE - population.centre) ** 2)
        centre = weight @ FINE / weight.sum()
        # The two constants keep a few scenarios that are alike by luck from being pooled outright.
        variance = (weight @ (FINE - centre) ** 2 + 2) / (len(likelihood) - 3)
        population = replace(population, centre=float(centre), precision=float(1 / variance))
    return population
