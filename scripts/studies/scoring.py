"""Scoring an answer to a study, and answering one in this process when studies are too many to import one by one."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipserver.inference.fit.fitting import fit_scenarios, fit_team
from pipserver.inference.fit.outcomes import Cases, learn_from_outcomes
from pipserver.inference.model.parameters import Strength
from pipserver.inference.model.terms import Terms, terms
from pipserver.inference.overlap import with_overlap
from pipserver.inference.panel import Floats, Panel
from pipserver.inference.posterior import error_free_range, log_odds, log_posterior
from pipserver.inference.sums import total

from .study import Study


class Answer(NamedTuple):
    """(scenarios, K): the two log posteriors, and the range of each hypothesis's log odds."""

    naive: Floats
    adjusted: Floats
    low: Floats
    high: Floats


class Score(NamedTuple):
    gain: float  # naive PIP's loss over the adjusted loss
    coverage: float  # the share of ranges that hold the error-free log odds
    width: float  # their median width, over that of the narrowest fixed band that holds 95%

    def __str__(self) -> str:
        return f"{self.gain:.2f} | {self.coverage:.0%} | {self.width:.1f}"


def fit(panel: Panel, assumed: float | None = None) -> tuple[Terms, list[Strength]]:
    """Fits scenarios that are all related, and have no groups or sources."""
    team, size = fit_team([panel], assumed), len(panel.pins)
    strengths = fit_scenarios(panel, team)
    found = terms(panel, team, strengths)
    if (panel.truth >= 0).any():
        sums, estimated = total(panel.scenario, found.adjusted, size), np.isnan(panel.known[:, 0])
        one_team = np.zeros(size, dtype=int)
        cases = Cases(one_team, panel.log_prior, sums, panel.truth, panel.scenario, found.adjusted, estimated)
        each = zip(strengths, learn_from_outcomes([cases], 1)[0], strict=True)
        strengths = [replace(strength, stretch=stretch, overlap=overlap) for strength, (stretch, overlap) in each]
        found = terms(panel, team, strengths)
    return found, strengths


def fitted(panel: Panel, assumed: float | None = None) -> Terms:
    return fit(panel, assumed)[0]


def answer(panel: Panel) -> Answer:
    found, strengths = fit(panel)
    columns = found.naive, found.adjusted, found.swing, found.spread, found.allowance
    sums = [total(panel.scenario, column, len(strengths)) for column in columns]
    rows = []
    for prior, strength, naive, adjusted, *doubts in zip(panel.log_prior, strengths, *sums, strict=True):
        swing, spread, allowance = doubts
        both = log_posterior(prior, np.array([naive, with_overlap(prior, adjusted, strength.overlap)]))
        rows.append([*both, *error_free_range(prior, adjusted, swing, spread, allowance, strength.overlap)])
    return Answer(*np.swapaxes(rows, 0, 1))


def score_answers(answered: Iterable[tuple[Study, Answer]]) -> Score:
    """Over all the studies together."""
    naive = adjusted = 0.0
    figures = []
    for study, given in answered:
        naive, adjusted = naive + study.loss(given.naive), adjusted + study.loss(given.adjusted)
        each = log_odds(study.error_free), log_odds(given.adjusted), given.low, given.high
        figures.append([values[study.scored].ravel() for values in each])
    true, figure, low, high = np.concatenate(figures, axis=1)
    band = 2 * np.quantile(abs(true - figure), 0.95)
    return Score(naive / adjusted, float(((low <= true) & (true <= high)).mean()), float(np.median(high - low) / band))


def score(studies: Iterable[Study]) -> Score:
    return score_answers((study, answer(study.panel())) for study in studies)
