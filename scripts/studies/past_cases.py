"""Real cases with known outcomes, whose findings overlap, as simulated analysts would rate them.

A table has one case a row: `case`, `outcome`, then a column for each finding. A blank is a finding that was not made.
"""

import csv
from pathlib import Path

import numpy as np

from pipserver.inference.panel import Floats, Ints

from .study import Study, centred

ANALYSTS = 4
NOISE = 0.4  # the standard deviation of each stated log ratio
REPEATS = 0.2
MOST_SCENARIOS = 250
MOST_RESOLVED = 60


def read_table(path: Path) -> tuple[Ints, Ints]:
    """Each case's outcome, and its findings as (cases, findings), all as numbers. A blank is −1."""
    with path.open(newline="", encoding="utf-8") as file:
        cells = np.array(list(csv.reader(file))[1:])
    outcome, *findings = (np.unique(column, return_inverse=True)[1] - ("" in column) for column in cells.T[1:])
    return outcome, np.transpose(findings)


def deal(outcome: Ints, findings: Ints, rng: np.random.Generator) -> Study:
    """Some cases give the priors and each finding's likelihoods, by counting. The others become scenarios."""
    order = rng.permutation(len(outcome))
    past, cases = np.split(order, [max(len(order) // 3, len(order) - MOST_SCENARIOS)])
    k = outcome.max() + 1
    prior = np.bincount(outcome[past], minlength=k) + 1
    likelihoods = [_log_likelihoods(outcome[past], column[past], column.max() + 1, k) for column in findings.T]

    scenario, finding = (findings[cases] >= 0).nonzero()
    results = findings[cases[scenario], finding]
    true = centred(np.array([likelihoods[column][result] for column, result in zip(finding, results, strict=True)]))
    datum = np.repeat(np.arange(len(true)), 1 + (rng.random(len(true)) < REPEATS))
    noise = rng.normal(0, NOISE, (len(datum), k)) * (np.arange(k) < k - 1)  # on each ratio against the last
    return Study(
        datum=datum,
        analyst=rng.integers(ANALYSTS, size=len(true))[datum],
        y=centred(true[datum] + noise),
        scenario=scenario,
        true=true,
        right=np.where(np.eye(k)[outcome[cases]], 0, -700.0),  # what happened, so that the loss is the log loss
        truth=outcome[cases],
        revealed=np.zeros(len(cases), dtype=bool),
        prior=np.log(prior / prior.sum()),
        resolved=min(MOST_RESOLVED, len(cases) // 2),
    )


def _log_likelihoods(outcome: Ints, result: Ints, results: int, k: int) -> Floats:
    """(results, K), with one added to each count."""
    counts = np.ones((results, k))
    np.add.at(counts, (result[result >= 0], outcome[result >= 0]), 1)
    return np.log(counts / counts.sum(axis=0))


def sure_verdicts(study: Study, log_p: Floats) -> tuple[int, int]:
    """How many scored scenarios put 99% or more on one hypothesis, and how many of those were wrong."""
    sure = study.scored & (log_p.max(axis=1) >= np.log(0.99))
    return int(sure.sum()), int((sure & (log_p.argmax(axis=1) != study.truth)).sum())
