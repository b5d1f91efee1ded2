"""The evidence as it counts: each datum alone, each group of data as one, and excluded data not at all."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.briefing.selection import item_variance
from pipserver.inference.panel import Floats, Ints
from pipserver.inference.sums import mean, runs, total
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import contributions
from pipserver.results import result


class Fact(NamedTuple):
    name: str  # the datum's, or the group's label
    numbers: list[int]  # the data behind it


class Facts(NamedTuple):
    """In the order in which they were added. A group stands where its first member does."""

    adjusted: Floats  # (facts, K): what each adds to the adjusted posterior
    effective: Floats  # the same, once overlap is allowed for
    additive: bool  # whether leaving some out just takes their parts away, as it does without sources and overlap
    variance: Floats  # how widely its L″ varies under one hypothesis
    data: Ints  # the numbers of the data that count, fact by fact
    starts: Ints  # where each fact begins in `data`, and where the last one ends

    def members(self, fact: int) -> list[int]:
        return self.data[self.starts[fact] : self.starts[fact + 1]].tolist()


def read_facts(conn: Connection, scenario: Scenario) -> Facts:
    terms = read_terms(conn, scenario)
    first = np.arange(len(terms))
    earliest: dict[str, int] = {}
    for number, label in sorted(scenario.setup.groups.items()):
        if terms["share"][number]:
            first[number] = earliest.setdefault(label, number)
    data = np.flatnonzero(terms["share"])
    data = data[np.argsort(first[data], kind="stable")]
    fact, starts = runs(first[data])
    # A datum that is known exactly, and that nobody has rated, has no σ_h² of its own.
    sigma_h2 = terms["sigma_h2"][data].astype(float)
    sigma_h2[sigma_h2 == 0] = result.sigma_h2(scenario.setup)
    adjusted = total(fact, contributions(terms, scenario.setup)[data, 1], len(starts))
    kept = _kept_after_overlap(scenario)
    return Facts(
        adjusted=adjusted,
        effective=kept * adjusted,
        additive=kept == 1 and not scenario.setup.reports,
        variance=mean(fact, item_variance(sigma_h2, terms["variance"][data]), len(starts)),
        data=data,
        starts=np.append(starts, len(data)),
    )


def _kept_after_overlap(scenario: Scenario) -> float:
    """The share of the summed evidence that reaches the adjusted posterior."""
    summed, moved = scenario.totals.adjusted, scenario.posterior().adjusted - scenario.setup.log_prior
    summed, moved = summed - summed.mean(), moved - moved.mean()
    return 1.0 if np.allclose(summed, moved) else float(moved @ summed / (summed @ summed))


def name_facts(conn: Connection, scenario: Scenario, facts: Facts, chosen: Iterable[int]) -> list[Fact]:
    members = [facts.members(fact) for fact in chosen]
    data = read_data(conn, scenario, [numbers[0] for numbers in members])
    return [
        Fact(scenario.setup.groups[numbers[0]] if len(numbers) > 1 else data[numbers[0]].name, numbers)
        for numbers in members
    ]


def strongest_data(conn: Connection, scenario: Scenario, most: int) -> list[int]:
    """The numbers of the data that count and tell the hypotheses apart most."""
    terms = read_terms(conn, scenario)
    counting = np.flatnonzero(terms["share"])
    return counting[np.argsort(-np.ptp(terms["adjusted"][counting], axis=1), kind="stable")[:most]].tolist()
