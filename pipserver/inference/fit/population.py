"""What a team's scenarios have in common: the share of their data that is decisive, and how much their σ_h² differ."""

from collections.abc import Sequence

import numpy as np

from pipserver.inference.fit.analysts import phase_in
from pipserver.inference.fit.sigma_grid import FINE, HOMES, SCENARIO_DF, densities, interpolation, log_prior, posterior
from pipserver.inference.model.lookup import Teams
from pipserver.inference.model.parameters import Population
from pipserver.inference.model.pooled import Pooled
from pipserver.inference.panel import TINY, Floats, Ints, Panel
from pipserver.inference.sums import blocks, runs, total

ROUNDS = 8
PRIOR_DATA = 50  # the default shares count for this many data

_TO_GRID = interpolation(2).T


def fit_population(samples: Sequence[tuple[Panel, Pooled, Ints]], teams: Teams) -> Teams:
    """EM over each scenario's σ_h² and each datum's component. Scenarios with a pinned σ_L² have no say.

    A sample is a panel, its pooled data, and the team of each of its scenarios.
    """
    tables, numbers, owners = [], [], []
    for index, (panel, found, team) in enumerate(samples):
        data = (found.present & found.modelled).nonzero()[0]
        tables.append(densities(found, data, panel.k))
        numbers.append(panel.scenario[data] * len(samples) + index)
        owners.append(team[panel.scenario[data]])
    density, (scenario, first) = np.concatenate(tables, axis=1), runs(np.concatenate(numbers))
    team, size = np.concatenate(owners), len(teams.scale)
    pieces = [slice(rows[0], rows[-1] + 1) for rows in blocks(np.arange(len(team)), HOMES.size // 4)]

    for _ in range(ROUNDS if len(first) else 0):
        shares = teams.shares[team]
        mixture = np.concatenate([np.einsum("cgd,dc->gd", density[HOMES, at], shares[at]) for at in pieces], axis=1)
        prior = log_prior(teams.at(team[first]))
        chance, _ = posterior(np.add.reduceat(np.log(mixture), first, axis=1).T, prior)

        weight = (chance @ _TO_GRID).T[:, scenario] / mixture
        support = np.concatenate([np.einsum("cgd,gd->dc", density[HOMES, at], weight[:, at]) for at in pieces])
        counts = total(team, shares * support, size) + PRIOR_DATA * np.array(Population.shares)
        teams = teams._replace(shares=counts / counts.sum(axis=1, keepdims=True))
        teams = _fit_spread(teams, team[first], chance / np.exp(prior))
    return teams


def _fit_spread(teams: Teams, team: Ints, likelihood: Floats) -> Teams:
    """The centre and precision of ln σ_h², by EM for a Student-t, from each scenario's `team` and `likelihood`.

    The likelihood is (scenarios, fine grid). Three scenarios say nothing of a spread, and pooling phases in from there.
    """
    counts = np.bincount(team, minlength=len(teams.scale))
    pooled = (counts > 3).nonzero()[0]
    if not len(pooled):
        return teams
    order = (counts > 3)[team].nonzero()[0]
    order = order[np.argsort(team[order], kind="stable")]
    likelihood, (place, first) = likelihood[order], runs(team[order])
    own, count = teams.at(pooled), counts[pooled]
    for _ in range(8):
        joint = likelihood * np.exp(log_prior(own))[place]
        scenarios = np.add.reduceat(joint / joint.sum(axis=1, keepdims=True), first)
        distance = own.precision[:, None] * (FINE - own.centre[:, None]) ** 2
        weight = scenarios * (SCENARIO_DF + 1) / (SCENARIO_DF + distance)
        centre = weight @ FINE / (weight.sum(axis=1) + TINY)
        # The two constants keep a few scenarios that are alike by luck from being pooled outright.
        variance = ((weight * (FINE - centre[:, None]) ** 2).sum(axis=1) + 2) / (count - 3)
        own = own._replace(centre=centre, precision=phase_in(3.0 * (count - 3)) / variance)
    centre, precision = np.zeros((2, len(counts)))
    centre[pooled], precision[pooled] = own.centre, own.precision
    return teams._replace(centre=centre, precision=precision)
