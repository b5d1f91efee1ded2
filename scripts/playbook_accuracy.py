"""Score playbooks that are learned from real past cases, through pipserver's own commands.

It needs scikit-learn. docs/playbook-figures.md explains the columns. Exits with 1 if a figure misses what is asked.
"""

import argparse
import csv
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import OneHotEncoder

from pipserver.cli import main as pipserver
from pipserver.notation.display import columns

LEAST_GAIN = 1.5
MOST_FINDINGS = 0.7  # of what a random order needs
WITHIN = 1.1  # times the log loss with all the findings

Row = dict[str, str]


class Split(NamedTuple):
    past: list[Row]
    new: list[Row]

    @classmethod
    def of(cls, rows: list[Row], seed: int) -> "Split":
        """Two thirds of each outcome's cases are the past. A result that they never had is taken as not done."""
        shuffled = [rows[at] for at in np.random.default_rng(seed).permutation(len(rows))]
        by_outcome = sorted(shuffled, key=lambda row: row["outcome"])
        past = [row for at, row in enumerate(by_outcome) if at % 3 != 2]
        seen = {name: {row[name] for row in past} for name in indicators_of(rows)}
        kept = {name: results for name, results in seen.items() if len(results - {""}) > 1}

        def trimmed(row: Row) -> Row:
            findings = {name: row[name] if row[name] in results else "" for name, results in kept.items()}
            return {"case": row["case"], "outcome": row["outcome"], **findings}

        return cls(list(map(trimmed, past)), list(map(trimmed, by_outcome[2::3])))


def indicators_of(rows: list[Row]) -> list[str]:
    return [name for name in rows[0] if name not in ("case", "outcome")]


class Installation:
    """An empty database that has learned a playbook. It is never told the outcome of a new case."""

    def __init__(self, split: Split, folder: str) -> None:
        self.split, self.folder = split, Path(folder)
        self.run("playbook", "learn", "Learned", self.table(split.past, list(split.past[0])))

    def run(self, *arguments: str) -> str:
        environment = {"PIPSERVER_DATABASE_URL": f"sqlite:///{self.folder / 'study.db'}"}
        done = CliRunner().invoke(pipserver, arguments, env=environment, catch_exceptions=False)
        if done.exit_code:
            sys.exit(done.stderr)
        return done.stdout

    def table(self, rows: list[Row], headings: list[str]) -> str:
        with (path := self.folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, headings)
            writer.writeheader()
            writer.writerows(rows)
        return str(path)

    def record(self, observed: dict[str, list[str]], *options: str) -> str:
        """Imports the results of these indicators, by case."""
        rows = [{name: row[name] for name in ("case", *observed[row["case"]])} for row in self.split.new]
        table = self.table(rows, ["case", *indicators_of(self.split.new)])
        return self.run("import", table, "--playbook", "Learned", *options)

    def cases(self) -> dict[str, Any]:
        return {case["case"]: case for case in json.loads(self.run("playbook", "cases", "Learned", "--json"))}

    def loss(self, adjusted: dict[str, dict[str, float]]) -> float:
        return -float(np.mean([np.log(adjusted[row["case"]][row["outcome"]]) for row in self.split.new]))

    def loss_with(self, observed: dict[str, list[str]]) -> float:
        """By a dry run, which is quicker than storing them."""
        cases = json.loads(self.record(observed, "--dry-run", "--json"))["scenarios"]
        return self.loss({case["scenario"]: {h["name"]: h["adjusted"] for h in case["hypotheses"]} for case in cases})


def available(row: Row) -> list[str]:
    return [name for name in indicators_of([row]) if row[name]]


def with_all_findings(site: Installation) -> float:
    return site.loss_with({row["case"]: available(row) for row in site.split.new})


def following_next(site: Installation, seed: int) -> Iterator[float]:
    """The log loss after each round, in which every case gets the finding that is ranked first for it."""

    def best(row: Row, listed: Any) -> list[str]:
        if not listed or row[listed["indicator"]]:
            return [listed["indicator"]] if listed else []
        ranked = (step["indicator"] for step in json.loads(site.run("next", row["case"], "--json")))
        return [name for name in ranked if row[name]][:1]  # the best that the table can answer

    site.record({row["case"]: [] for row in site.split.new})
    cases = site.cases()
    for _ in indicators_of(site.split.new):
        site.record({row["case"]: best(row, cases[row["case"]]["next"]) for row in site.split.new})
        cases = site.cases()
        yield site.loss({name: case["adjusted"] for name, case in cases.items()})


def at_random(site: Installation, seed: int) -> Iterator[float]:
    """The same, with each case's findings in a random order of its own."""
    draw = np.random.default_rng(seed)
    orders = {row["case"]: draw.permutation(available(row)).tolist() for row in site.split.new}
    for at, _ in enumerate(indicators_of(site.split.new)):
        yield site.loss_with({case: order[: at + 1] for case, order in orders.items()})


def findings_needed(splits: list[Split], order: Callable[[Installation, int], Iterator[float]], full: float) -> int:
    with ExitStack() as folders:
        sites = [Installation(split, folders.enter_context(tempfile.TemporaryDirectory())) for split in splits]
        rounds = zip(*(order(site, seed) for seed, site in enumerate(sites)), strict=False)
        reached = (count for count, losses in enumerate(rounds, 1) if np.mean(losses) <= WITHIN * full)
        return next(reached, len(indicators_of(splits[0].new)))


def peers(split: Split) -> tuple[float, float]:
    """The log loss of naive Bayes, and of logistic regression whose penalty is chosen by cross-validation."""
    names = indicators_of(split.past)
    cells = np.array([[row[name] for name in names] for row in (*split.past, *split.new)])
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in cells.T])
    one_hot = OneHotEncoder().fit_transform(codes)
    past, truth = ([row["outcome"] for row in rows] for rows in split)
    naive_bayes = CategoricalNB(min_categories=codes.max(axis=0) + 1)
    logistic = GridSearchCV(
        LogisticRegression(max_iter=2000), {"C": np.logspace(-2, 2, 9)}, scoring="neg_log_loss", cv=3
    )
    losses = []
    for model, features in ((naive_bayes, codes), (logistic, one_hot)):
        log_p = model.fit(features[: len(past)], past).predict_log_proba(features[len(past) :])
        losses.append(-log_p[np.arange(len(truth)), np.searchsorted(model.classes_, truth)].mean())
    return losses[0], losses[1]


def geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder whose folder cases/ holds the tables")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--only-loss", action="store_true", help="leave out the slow count of findings")
    options = parser.parse_args()
    if not (paths := sorted((options.data / "cases").glob("*.csv"))):
        sys.exit(f"There is no table in {options.data / 'cases'}.")

    table = [("Table", "Naive Bayes", "Logistic", "Playbook", "Gain", "By next", "At random")]
    gains, beside_logistic, shares = [], [], []
    for path in paths:
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        splits, losses = [Split.of(rows, seed) for seed in range(options.splits)], []
        for split in splits:
            with tempfile.TemporaryDirectory() as folder:
                losses.append((*peers(split), with_all_findings(Installation(split, folder))))
        naive_bayes, logistic, ours = np.mean(losses, axis=0)
        gains.append(naive_bayes / ours)
        beside_logistic.append(logistic / ours)
        needed = ["–", "–"]
        if not options.only_loss:
            by_next, by_chance = (findings_needed(splits, order, ours) for order in (following_next, at_random))
            shares.append(by_next / by_chance)
            needed = [str(by_next), str(by_chance)]
        table.append(
            (path.stem, *(f"{loss:.3f}" for loss in (naive_bayes, logistic, ours)), f"{gains[-1]:.2f}", *needed)
        )
        print(f"Finished {path.stem}.", file=sys.stderr)

    print(columns(table))
    print(f"Gain over naive Bayes {geometric_mean(gains):.2f}, over logistic {geometric_mean(beside_logistic):.2f}.")
    if shares:
        print(f"Findings by next over those at random {geometric_mean(shares):.2f}, at worst {max(shares):.2f}.")
    too_many = bool(shares) and (geometric_mean(shares) > MOST_FINDINGS or max(shares) > 1)
    sys.exit(geometric_mean(gains) < LEAST_GAIN or too_many)


if __name__ == "__main__":
    main()
