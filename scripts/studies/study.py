"""A set of scenarios with their estimates and their right posteriors, and how an answer to them is scored."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipserver.inference.panel import Bools, Floats, Ints, Panel, Pins
from pipserver.inference.posterior import log_posterior
from pipserver.inference.sums import runs


@dataclass(frozen=True)
class Study:
    """Every estimate is blind. Rows are laid out as in a `Panel`."""

    datum: Ints
    analyst: Ints
    y: Floats
    scenario: Ints
    true: Floats  # each datum's true vector; NaN where the source does not give it
    right: Floats  # each scenario's right log posterior
    truth: Ints  # each scenario's true hypothesis
    revealed: Bools  # scenarios whose true ratios the model is told; they are not scored
    prior: Floats | None = None  # the log prior of every scenario, if it is not even
    resolved: int = 0  # the model is told the outcomes of this many scenarios, from the first; they are not scored

    @property
    def scored(self) -> Bools:
        return ~self.revealed & (np.arange(len(self.right)) >= self.resolved)

    @property
    def log_prior(self) -> Floats:
        return np.zeros_like(self.right) + (0 if self.prior is None else self.prior)

    @property
    def error_free(self) -> Floats:
        """Each scenario's log posterior from the true ratios. Where those are not given, `right` is that."""
        return self.right if np.isnan(self.true).any() else self.posterior(self.true)

    def reveal(self, share: float, rng: np.random.Generator) -> "Study":
        return replace(self, revealed=rng.permutation(len(self.right)) < share * len(self.right))

    def loss(self, log_p: Floats) -> float:
        """The mean Kullback-Leibler divergence from the right posterior to the reported one."""
        return float((np.exp(self.right) * (self.right - log_p)).sum(axis=1)[self.scored].mean())

    def posterior(self, terms: Floats) -> Floats:
        return log_posterior(self.log_prior, posterior_of(self.scenario, terms))

    def panel(self) -> Panel:
        everyone, scenarios = np.ones(len(self.y), dtype=bool), len(self.right)
        return Panel(
            datum=self.datum,
            analyst=self.analyst,
            y=self.y,
            blind=everyone,
            revision=np.zeros(len(self.y), dtype=int),
            counted=everyone,
            analysts=[f"a{number}" for number in range(self.analyst.max() + 1)],
            scenario=self.scenario,
            known=np.where(self.revealed[self.scenario, None], self.true, np.nan),
            pins=[Pins()] * scenarios,
            log_prior=self.log_prior,
            truth=np.where(np.arange(scenarios) < self.resolved, self.truth, -1),
        )

    def write(self, path: Path) -> None:
        """A list of scenario documents, with each hypothesis typed against the last."""
        names = [f"H{number + 1}" for number in range(self.y.shape[1])]
        documents: list[dict[str, Any]] = []
        for number, (prior, truth) in enumerate(zip(np.exp(self.log_prior).tolist(), self.truth, strict=True)):
            hypotheses = [{"name": name, "prior": weight} for name, weight in zip(names, prior, strict=True)]
            outcome = {"outcome": names[truth]} if number < self.resolved else {}
            documents.append({"name": f"s{number}", "hypotheses": hypotheses, "estimates": [], **outcome})

        run, first = runs(self.datum, self.analyst)
        repeats = (np.arange(len(run)) - first[run] + 1).tolist()
        for datum, analyst, repeat, y in zip(self.datum, self.analyst, repeats, self.y, strict=True):
            scenario, true = self.scenario[datum], self.true[datum]
            estimate = {"datum": f"d{datum}", "analyst": f"a{analyst}", "repeat": repeat, "versus": names[-1]}
            for k, name in enumerate(names[:-1]):
                known = {"true_lr": np.exp(true[k] - true[-1])} if self.revealed[scenario] else {}
                documents[scenario]["estimates"].append(estimate | {"hypothesis": name, "ln_lr": y[k] - y[-1]} | known)
        path.write_text(json.dumps(documents), encoding="utf-8")


def posterior_of(scenario: Ints, terms: Floats) -> Floats:
    """Each scenario's log posterior from equal priors."""
    sums = np.add.reduceat(terms, runs(scenario)[1])
    return log_posterior(np.zeros_like(sums), sums)


def centred(y: Floats) -> Floats:
    return y - y.mean(axis=-1, keepdims=True)


def pair(ln: Floats) -> Floats:
    """The centred vectors of log ratios between two hypotheses."""
    return np.multiply.outer(ln, [0.5, -0.5])
