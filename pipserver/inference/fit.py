"""Fitting: first the team, from every scenario, then each scenario given the team."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pipserver.inference.equation4 import sigma_h2_from
from pipserver.inference.groups import divide, total
from pipserver.inference.panel import Floats, Panel, mean_square
from pipserver.inference.parameters import Analyst, Strength, Team
from pipserver.inference.repeats import repeat_sums
from pipserver.inference.terms import terms

METHOD = 1  # raise it whenever the same estimates and parameters would give other terms


def fit_team(panels: Sequence[Panel], assumed: float | None = None) -> Team:
    """The parameters of every analyst. `assumed` is the configured σ_L² for want of repeats."""
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros(5))
    for panel in panels:
        squares, repeats = repeat_sums(panel)
        q, n = (total(panel.analyst, x, len(panel.analysts)) for x in (mean_square(panel.y), np.ones(len(panel.y))))
        for name, *row in zip(panel.analysts, squares, repeats * (panel.k - 1), repeats, q, n, strict=True):
            sums[name] += row
    analysts = {
        name: Analyst(float(squares), int(df), int(repeats), float(q / n))
        for name, (squares, df, repeats, q, n) in sums.items()
        if n
    }
    return Team(analysts, assumed, sum(a.squares for a in analysts.values()), sum(a.df for a in analysts.values()))


def fit_scenarios(panel: Panel, team: Team) -> list[Strength]:
    """The strength of each scenario's evidence."""
    size, where = len(panel.pins), panel.scenario[panel.datum]
    mean_q = divide(total(where, mean_square(panel.y), size), total(where, np.ones(len(where)), size))
    found = terms(panel, team, [Strength(1.0, float(q)) for q in mean_q])
    rated = found.raters > 0
    scenario, q, v = panel.scenario[rated], mean_square(found.naive)[rated], found.variance[rated]
    n = total(scenario, np.ones(len(q)), size)
    m = np.maximum(divide(total(scenario, q, size), n), 1e-9)
    floor = m / 10
    for _ in range(50):
        kept = m[scenario] / (m[scenario] + v)
        m = np.maximum(divide(total(scenario, kept**2 * q + kept * v, size), n), floor)
    return [
        Strength(float(h), float(mean)) if count else Strength()
        for h, mean, count in zip(sigma_h2_from(m, panel.k), mean_q, n, strict=True)
    ]
