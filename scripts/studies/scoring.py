"""Scoring the default model in this process, for studies too many or too small to import one by one."""

from collections.abc import Iterable

import numpy as np

from pipserver.inference.fit.fitting import fit_scenarios, fit_team
from pipserver.inference.model.terms import Terms, terms
from pipserver.inference.panel import Panel
from pipserver.inference.posterior import interval, log_odds
from pipserver.inference.sums import total

from .study import Study


def fitted(panel: Panel, assumed: float | None = None) -> Terms:
    team = fit_team([panel], assumed)
    return terms(panel, team, fit_scenarios(panel, team))


def score(studies: Iterable[Study]) -> tuple[float, float]:
    """Over all the studies: the gain over naive PIP, and the share of 95% intervals that hold the right log odds."""
    naive = adjusted = 0.0
    covered = []
    for study in studies:
        found = fitted(study.panel())
        naive += study.loss(study.posterior(found.naive))
        adjusted += study.loss(study.posterior(found.adjusted))
        sums = (total(study.scenario, x, len(study.right)) for x in (found.adjusted, found.swing, found.spread))
        low, high = interval(np.zeros_like(study.right), *sums)
        covered.append(((low <= log_odds(study.right)) & (log_odds(study.right) <= high)).mean())
    return naive / adjusted, float(np.mean(covered))
