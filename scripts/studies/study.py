"""A set of scenarios with their estimates and their right posteriors, and how an answer to them is scored."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipserver.inference.panel import Bools, Floats, Ints, Panel, Pins
from pipserver.inference.posterior import log_posterior
from pipserver.inference.sums import runs


@dataclass(frozen=True)
class Study:
    """Every scenario has equal priors and every estimate is blind. Rows are laid out as in a `Panel`."""

    datum: Ints
    analyst: Ints
    y: Floats
    scenario: Ints
    true: Floats  # each datum's true vector; NaN where the source does not give it
    right: Floats  # each scenario's right log posterior
    truth: Ints  # each scenario's true hypothesis
    revealed: Bools  # scenarios whose true ratios the model is told; they are not scored

    @property
    def error_free(self) -> Floats:
        """Each scenario's log posterior from the true ratios. Where those are not given, `right` is that."""
        return self.right if np.isnan(self.true).any() else self.posterior(self.true)

    def reveal(self, share: float, rng: np.random.Generator) -> "Study":
        return replace(self, revealed=rng.permutation(len(self.right)) < share * len(self.right))

    def loss(self, log_p: Floats) -> float:
        """The mean Kullback-Leibler divergence from the right posterior to the reported one."""
        return float((np.exp(self.right) * (self.right - log_p)).sum(axis=1)[~self.revealed].mean())

    def posterior(self, terms: Floats) -> Floats:
        return posterior_of(self.scenario, terms)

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
            log_prior=np.zeros_like(self.right),
            truth=np.full(scenarios, -1),
        )

    def write(self, path: Path) -> None:
        """An estimate table, with each hypothesis typed against the last."""
        run, first = runs(self.datum, self.analyst)
        repeats = np.arange(len(run)) - first[run] + 1
        last = self.y.shape[1] - 1
        with path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["scenario", "datum", "analyst", "repeat", "hypothesis", "versus", "ln_lr", "true_lr"])
            for datum, analyst, repeat, y in zip(self.datum, self.analyst, repeats, self.y, strict=True):
                scenario, true = self.scenario[datum], self.true[datum]
                for k in range(last):
                    known = np.exp(true[k] - true[last]) if self.revealed[scenario] else ""
                    names = f"s{scenario}", f"d{datum}", f"a{analyst}", repeat, f"H{k + 1}", f"H{last + 1}"
                    table.writerow([*names, y[k] - y[last], known])


def posterior_of(scenario: Ints, terms: Floats) -> Floats:
    """Each scenario's log posterior from equal priors."""
    sums = np.add.reduceat(terms, runs(scenario)[1])
    return log_posterior(np.zeros_like(sums), sums)


def centred(y: Floats) -> Floats:
    return y - y.mean(axis=-1, keepdims=True)


def pair(ln: Floats) -> Floats:
    """The centred vectors of log ratios between two hypotheses."""
    return np.multiply.outer(ln, [0.5, -0.5])
