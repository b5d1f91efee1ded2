"""Samples of a large team's work. Its few parameters need only so many estimates, and each round of EM reads them all.

Data are taken at even steps in an order that their content decides. So a sample is stratified, and is the same
whatever the order of entry, the order of the hypotheses, the direction of a pair, or the other teams in the panel.
"""

import numpy as np

from pipserver.inference.panel import Bools, Floats, Ints, Panel, mean_product, mean_square
from pipserver.inference.sums import running, runs, total

ESTIMATES = 25_000  # of each kind, shared among a team's analysts,
EACH = 200  # though every analyst keeps this many
SCENARIOS = 1_500
DATA = 15_000


def for_analysts(panel: Panel, team: Ints, typical: Floats) -> Bools:
    """The data that give enough of each analyst's estimates of each kind: repeated, shared, with a known ratio, lone.

    `team` and `typical` are those of each scenario. No analyst may be in two teams.
    """
    size, cost, own_team = len(panel.scenario), max(panel.k / 4, 1), team[panel.scenario[panel.datum]]
    large = np.bincount(own_team) * cost > ESTIMATES
    if not large.any():
        return np.ones(size, dtype=bool)
    raters = np.bincount(panel.datum[runs(panel.datum, panel.analyst)[1]], minlength=size)
    kind = (raters > 1) + 2 * (np.bincount(panel.datum, minlength=size) > raters) + 4 * ~np.isnan(panel.known[:, 0])
    stratum = panel.analyst * 8 + kind[panel.datum]
    analysts = total(own_team, 1 / np.bincount(panel.analyst)[panel.analyst], len(large)).round()
    quota = np.where(large, np.maximum(EACH, ESTIMATES / np.maximum(analysts, 1)) / cost, np.inf)
    chance = np.zeros(size)
    np.maximum.at(chance, panel.datum, np.minimum(quota[own_team] / np.bincount(stratum)[stratum], 1))
    return _evenly(chance, team[panel.scenario], _content(panel, team, typical))


def for_scenarios(panel: Panel, team: Ints, typical: Floats) -> Bools:
    """The data that are enough of each team's scenarios, and enough of each of those."""
    count = np.bincount(panel.scenario, minlength=len(team))
    chosen = _evenly((count > 0) * SCENARIOS / np.maximum(np.bincount(team, count > 0), 1)[team], team, typical)
    scenarios, data = np.bincount(team, chosen), np.bincount(team, chosen * count)
    quota = np.where(data > DATA, np.maximum(DATA / np.maximum(scenarios, 1), 20), data)
    chance = (chosen * quota[team] / np.maximum(count, 1))[panel.scenario]
    if (chance >= 1).all():
        return np.ones(len(chance), dtype=bool)
    return _evenly(chance, team[panel.scenario], _content(panel, team, typical))


def _content(panel: Panel, team: Ints, typical: Floats) -> Floats:
    """A number for each datum that tells apart any two whose estimates differ."""
    # Each team's analysts are numbered together, in the order of their names.
    size, own_team = len(panel.scenario), team[panel.scenario[panel.datum]]
    first = np.full(team.max() + 1, len(panel.analysts))
    np.minimum.at(first, own_team, panel.analyst)
    who = np.sqrt(2 + panel.analyst - first[own_team])

    lean = total(panel.datum, panel.y * who[:, None], size)
    overall = total(panel.scenario, lean, len(typical))[panel.scenario]
    agreement = mean_product(lean, overall / np.sqrt(1 + mean_square(overall))[:, None] + np.nan_to_num(panel.known))
    sizes = total(panel.datum, (1 + mean_square(panel.y)) * who, size)
    return sizes + mean_square(lean) + agreement + typical[panel.scenario]


def _evenly(chance: Floats, team: Ints, order_by: Floats) -> Bools:
    """Takes each item with its chance, by systematic sampling within its team."""
    taken, undecided = chance >= 1, ((chance > 0) & (chance < 1)).nonzero()[0]
    undecided = undecided[np.argsort(order_by[undecided])]
    undecided = undecided[np.argsort(team[undecided], kind="stable")]
    reached = running(team[undecided], chance[undecided]) + np.sqrt(0.3)
    taken[undecided] = np.floor(reached) > np.floor(reached - chance[undecided])
    return taken
