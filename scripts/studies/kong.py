"""Real judgments of two-box problems, whose true ratios follow from the boxes' contents.

Kong, Wang and Wang (2024), "The Surprising Benefits of Base Rate Neglect in Robust Aggregation", ACM EC.
"""

import csv
import math
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from pipserver.inference.panel import Floats

from .study import Study, pair, posterior_of

Datum = list[tuple[int, float]]  # each estimate's analyst and log ratio


@cache
def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _study(data: list[Datum], scenario: list[int], true: Floats, right: Floats, truth: list[int]) -> Study:
    rows = [(number, *estimate) for number, datum in enumerate(data) for estimate in sorted(datum, key=lambda e: e[0])]
    datum, analyst, ln = map(np.array, zip(*rows, strict=True))
    hidden = np.zeros(len(right), dtype=bool)
    return Study(datum, analyst, pair(ln), np.array(scenario), pair(true), right, np.array(truth), hidden)


def as_dealt(folder: Path, name: str) -> Study:
    """A file that is already dealt into scenarios, such as kong-one-rater, with its truth file."""
    odds = {row["scenario"]: float(row["ln_odds_h1_h2"]) for row in _rows(folder / f"{name}-truth.csv")}
    number = {scenario: index for index, scenario in enumerate(odds)}
    data: dict[tuple[int, str], Datum] = defaultdict(list)
    for row in _rows(folder / f"{name}.csv"):
        data[number[row["scenario"]], row["datum"]].append((int(row["analyst"][1:]), math.log(float(row["lr"]))))
    keys = sorted(data)
    right = posterior_of(np.arange(len(odds)), pair(np.array(list(odds.values()))))
    unknown = np.full(len(keys), np.nan)
    return _study([data[key] for key in keys], [key[0] for key in keys], unknown, right, [-1] * len(odds))


def deal(
    folder: Path,
    rng: np.random.Generator,
    raters: int,
    *,
    repeats: bool = True,
    items: int | None = None,
    scenarios: int | None = None,
    data: int = 10,
) -> Study:
    """Deal the judgments into new scenarios, using each at most once.

    With `items`, each person is split into strangers who judge that many items each.
    """
    judged: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    true_ln = {}
    for row in _rows(folder / "kong-boxes.csv"):
        judged[int(row["analyst"][1:])][row["item"]].append(math.log(float(row["lr"])))
        true_ln[row["item"]] = math.log(float(row["true_lr"]))

    by_item: dict[str, list[Datum]] = defaultdict(list)
    people: dict[tuple[int, int], int] = {}
    for person, answers in judged.items():
        for place, item in enumerate(rng.permutation(list(answers))):
            analyst = people.setdefault((person, place // items if items else 0), len(people))
            by_item[item].append([(analyst, ln) for ln in answers[item][: None if repeats else 1]])
    pool = [
        (true_ln[item], [estimate for index in group for estimate in ratings[index]])
        for item, ratings in by_item.items()
        for group in rng.permutation(len(ratings))[: len(ratings) // raters * raters].reshape(-1, raters)
    ]

    truth = rng.integers(2, size=min(scenarios or len(pool), len(pool) // data))
    scenario = np.repeat(np.arange(len(truth)), data)
    chosen = [pool[index] for index in rng.permutation(len(pool))[: len(scenario)]]
    true = np.array([ln for ln, _ in chosen])
    # Turn each datum round with the chance that makes its true ratio right for the scenario's true hypothesis.
    sign = np.where(rng.random(len(true)) < 1 / (1 + np.exp(true * (2 * truth[scenario] - 1))), 1, -1)
    turned = [[(analyst, s * ln) for analyst, ln in datum] for s, (_, datum) in zip(sign, chosen, strict=True)]
    return _study(turned, list(scenario), sign * true, posterior_of(scenario, pair(sign * true)), list(truth))
