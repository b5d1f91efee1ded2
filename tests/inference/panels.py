"""Small panels, written by hand."""

from dataclasses import replace

import numpy as np

from pipserver.inference.panel import Panel, Pins
from pipserver.inference.posterior import log_odds
from scripts.studies.study import centred
from scripts.studies.worlds import WORLDS, simulate


def say(analyst, ln, *, blind=True, revision=0, counted=True):
    """One estimate: a log ratio between two hypotheses, or a list of log likelihoods."""
    return analyst, centred(np.array([ln, 0.0] if np.isscalar(ln) else ln, dtype=float)), blind, revision, counted


def lone(values, analyst="ann"):
    return [[say(analyst, ln)] for ln in values]


def panel(*scenarios, pins=None, k=2, known=None):
    """Each scenario is a list of data, and each datum a list of `say`s. `known` is by index of datum."""
    data = [datum for scenario in scenarios for datum in scenario]
    names = sorted({estimate[0] for datum in data for estimate in datum})
    rows = [(index, names.index(who), *rest) for index, datum in enumerate(data) for who, *rest in datum]
    rows.sort(key=lambda row: row[:2])
    datum, analyst, y, blind, revision, counted = (
        np.array([row[column] for row in rows], dtype=kind)
        for column, kind in enumerate([int, int, float, bool, int, bool])
    )
    answers = np.full((len(data), k), np.nan)
    for index, ln in (known or {}).items():
        answers[index] = say("", ln)[1]
    return Panel(
        datum=datum,
        analyst=analyst,
        y=y.reshape(-1, k),
        blind=blind,
        revision=revision,
        counted=counted,
        analysts=names,
        scenario=np.repeat(np.arange(len(scenarios)), [len(scenario) for scenario in scenarios]),
        known=answers,
        pins=[pins or Pins()] * len(scenarios),
        log_prior=np.zeros((len(scenarios), k)),
        truth=np.full(len(scenarios), -1),
    )


def ln(vectors):
    """The log ratio of the first hypothesis to the second."""
    return vectors[..., 0] - vectors[..., 1]


def odds(terms, prior=(1, 1)):
    return np.exp(log_odds(np.log(prior) + terms.sum(axis=0)))[0]


def world(name, seed=1, **changes):
    return simulate(replace(WORLDS[name], **changes), np.random.default_rng(seed))
