"""The evidence as it counts: each datum alone, a group or a doubted source as one, and excluded data not at all."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.briefing.selection import item_variance
from pipserver.inference.panel import Bools, Floats, Ints
from pipserver.inference.sums import mean, runs, total
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import contributions
from pipserver.results import result
from pipserver.results.turning import adjusted_log_odds

MOST_MEMBERS = 20  # of a group or a source that are named

Kind = Literal["datum", "group", "source", "analyst"]


class Fact(NamedTuple):
    name: str  # the datum's, the group's label or the source's name
    numbers: list[int]  # the data behind it
    kind: Kind = "datum"
    note: str = ""  # why it does not count as a plain datum does
    members: Sequence[tuple[int, str]] = ()  # the number and name of the first few in a group or a source


class Facts(NamedTuple):
    """In the order in which they were added. A group or a source stands where its first datum does."""

    adjusted: Floats  # (facts, K): what each adds to the adjusted total, before overlap is allowed for
    effective: Floats  # the same, each with an even share of the overlap taken off
    separate: bool  # no group reaches into two facts, so leaving one out changes no other
    additive: bool  # leaving some out just takes their `effective` parts away from the posterior
    variance: Floats  # how widely its L″ varies under one hypothesis
    data: Ints  # the numbers of the data that count, fact by fact
    starts: Ints  # where each fact begins in `data`, and where the last one ends

    def members(self, fact: int) -> list[int]:
        return self.data[self.starts[fact] : self.starts[fact + 1]].tolist()

    def log_odds_without_each(self, setup: Setup) -> Floats:
        """(facts, K), under the fit in force. It is exact where the facts are `separate`."""
        return adjusted_log_odds(setup, self.adjusted.sum(axis=0) - self.adjusted)


def read_facts(conn: Connection, scenario: Scenario) -> Facts:
    setup, terms = scenario.setup, read_terms(conn, scenario)
    data = np.flatnonzero(terms["share"])
    first = first_of_its_fact(setup, data)
    order = np.argsort(first, kind="stable")
    data, (fact, starts) = data[order], runs(first[order])
    # A datum that is known exactly, and that nobody has rated, has no σ_h² of its own.
    sigma_h2 = terms["sigma_h2"][data].astype(float)
    sigma_h2[sigma_h2 == 0] = result.sigma_h2(setup)
    adjusted = total(fact, contributions(terms, setup)[data, 1], len(starts))
    separate = groups_are_whole(setup.group_of[data], fact)
    return Facts(
        adjusted=adjusted,
        effective=_kept_after_overlap(scenario) * adjusted,
        separate=separate,
        additive=separate and len(setup.overlap.factors) == 1,
        variance=mean(fact, item_variance(sigma_h2, terms["variance"][data]), len(starts)),
        data=data,
        starts=np.append(starts, len(data)),
    )


def first_of_its_fact(setup: Setup, data: Ints) -> Ints:
    """For each of these data, the first that shares its doubted source, or else its group."""
    source, group = setup.source_of[data], setup.group_of[data]
    key = np.select([doubted(setup, data), group >= 0], [-1 - source, setup.size + group], data)
    _, first, same = np.unique(key, return_index=True, return_inverse=True)
    return data[first][same]


def doubted(setup: Setup, data: Ints) -> Bools:
    """Whether each of these data comes from a source that is less than fully reliable."""
    return np.append(setup.reliabilities, 1)[setup.source_of[data]] < 1


def groups_are_whole(group: Ints, fact: Ints) -> bool:
    """Whether each group lies within one fact. Both arrays have an entry for each datum."""
    pairs = set(zip(group[group >= 0].tolist(), fact[group >= 0].tolist(), strict=True))
    return len(pairs) == len(dict(pairs))


def _kept_after_overlap(scenario: Scenario) -> float:
    """The share of the summed evidence that reaches the adjusted posterior."""
    summed, moved = scenario.totals.adjusted, scenario.posterior().adjusted - scenario.setup.log_prior
    summed, moved = summed - summed.mean(), moved - moved.mean()
    if len(scenario.setup.overlap.factors) == 1 or np.allclose(summed, 0):
        return scenario.setup.overlap.tau
    return float(moved @ summed / (summed @ summed))


def name_facts(conn: Connection, scenario: Scenario, facts: Facts, chosen: Iterable[int]) -> list[Fact]:
    return name_data(conn, scenario, [facts.members(fact) for fact in chosen])


def name_data(conn: Connection, scenario: Scenario, facts: list[list[int]]) -> list[Fact]:
    """Each of `facts` has the numbers of the data in one fact."""
    data = read_data(conn, scenario, [number for numbers in facts for number in numbers[:MOST_MEMBERS]])
    return [
        _named(scenario.setup, numbers, [(number, data[number].name) for number in numbers[:MOST_MEMBERS]])
        for numbers in facts
    ]


def _named(setup: Setup, numbers: list[int], members: list[tuple[int, str]]) -> Fact:
    first, name = members[0]
    source = setup.sources[setup.reports[first]] if first in setup.reports else None
    if source and source.reliability < 1:
        trust = f"taken to be {100 * source.reliability:.12g}% reliable"
        if len(numbers) == 1:
            return Fact(name, numbers, "datum", trust if source.name == name else f"from “{source.name}”, {trust}")
        return Fact(source.name, numbers, "source", f"{len(numbers):,} reports from a source {trust}", members)
    if len(numbers) > 1:
        return Fact(setup.groups[first], numbers, "group", f"{len(numbers):,} data that count once", members)
    return Fact(name, numbers)


def strongest_data(conn: Connection, scenario: Scenario, most: int) -> list[int]:
    """The numbers of the data that count and tell the hypotheses apart most."""
    terms = read_terms(conn, scenario)
    counting = np.flatnonzero(terms["share"])
    return counting[np.argsort(-np.ptp(terms["adjusted"][counting], axis=1), kind="stable")[:most]].tolist()
