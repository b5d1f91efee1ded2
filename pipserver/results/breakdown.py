"""From the prior to the adjusted posterior, in lines that add up: the strongest facts, the rest, and overlap."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.panel import Floats, Ints
from pipserver.inference.searching import root
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.display import count
from pipserver.results.facts import name_facts, read_facts
from pipserver.results.turning import has_overlap


class Line(NamedTuple):
    kind: str  # "datum", "group", "source", "rest" or "overlap"
    name: str
    change: float  # what it adds to the natural log odds
    note: str  # a few words to go beside the name, or none
    numbers: list[int]  # the data behind a datum, a group or a source
    members: list[tuple[int, str]]  # the number and name of the first few in a group or a source


class Breakdown(NamedTuple):
    """In natural log odds. The prior and the lines' changes add up to the posterior."""

    prior: float
    lines: list[Line]
    posterior: float


def break_down(conn: Connection, scenario: Scenario, place: int, versus: int | None = None, most: int = 8) -> Breakdown:
    """For the hypothesis at `place` against all the others, or else the one at `versus`. The strongest come first."""
    setup, facts = scenario.setup, read_facts(conn, scenario)
    rivals = [other for other in range(len(setup.active)) if other != place] if versus is None else [versus]

    def log_odds(log_p: Floats) -> float:
        return float(log_p[place] - np.logaddexp.reduce(log_p[rivals]))

    prior, posterior = log_odds(setup.log_prior), log_odds(np.array(scenario.posterior().adjusted))
    against = facts.adjusted[:, rivals]
    changes = facts.adjusted[:, place] - against @ _mix_of_rivals(setup.log_prior[rivals], against.sum(axis=0))
    shown = _strongest(changes.round(9), most)
    lines = [
        Line(fact.kind, fact.name, change, fact.note, fact.numbers, list(fact.members))
        for fact, change in zip(name_facts(conn, scenario, facts, shown), changes[shown].tolist(), strict=True)
    ]
    if others := len(facts.data) - sum(len(line.numbers) for line in lines):
        lines.append(Line("rest", f"{others:,} other data", float(np.delete(changes, shown).sum()), "", [], []))
    if has_overlap(setup):
        lines.append(
            Line("overlap", "Overlap", posterior - prior - float(changes.sum()), overlap_rests_on(setup), [], [])
        )
    return Breakdown(prior, lines, posterior)


def _strongest(changes: Floats, most: int) -> Ints:
    """The last place goes to the other side if it has none, so that a short list never looks unanimous by chance."""
    order = np.argsort(-np.abs(changes), kind="stable")
    if len(order) <= most + 1:
        return order
    contrary = np.flatnonzero(changes[order] * changes[order[0]] < 0)
    if len(contrary) and contrary[0] >= most > 1:
        order[most - 1] = order[contrary[0]]
    return order[:most]


def _mix_of_rivals(log_prior: Floats, evidence: Floats) -> Floats:
    """One weight for each rival, so that a fact counts for the same wherever it stands in the list.

    They are the rivals' probabilities part of the way through the evidence, at the point where the weighted evidence
    equals what the rivals gained together. The mean value theorem says that there is one.
    """
    gained = np.logaddexp.reduce(log_prior + evidence) - np.logaddexp.reduce(log_prior)

    def mix(way: float) -> Floats:
        weights = log_prior + way * evidence
        return np.exp(weights - np.logaddexp.reduce(weights))

    def excess(way: float) -> float:
        return float(mix(way) @ evidence - gained)

    return mix(root(excess, 0, 1) if excess(0) < 0 < excess(1) else 0.5)


def overlap_rests_on(setup: Setup) -> str:
    if setup.pins.overlap is not None:
        return "set by a supervisor"
    return f"learned from {count(setup.overlap.cases, 'resolved case')}"
