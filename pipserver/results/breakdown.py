"""From the prior to the adjusted posterior, in lines that add up: the strongest facts, the rest, and overlap."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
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
    """For the hypothesis at `place` against all the others, or against the one at `versus`. The strongest come first.

    Against several others, what a fact adds depends on which rivals are left by then, so each line is the step that
    it makes after the lines above it.
    """
    setup, facts = scenario.setup, read_facts(conn, scenario)

    def odds(log_p: Floats) -> Floats:
        return log_odds(log_p)[..., place] if versus is None else log_p[..., place] - log_p[..., versus]

    whole = setup.log_prior + facts.adjusted.sum(axis=0)
    strength = np.abs(odds(whole) - odds(whole - facts.adjusted)).round(9)
    shown = np.argsort(-strength, kind="stable")[: most if len(strength) > most + 1 else None]
    levels = odds(np.vstack([setup.log_prior, facts.adjusted[shown]]).cumsum(axis=0))
    lines = [
        Line(fact.kind, fact.name, change, fact.note, fact.numbers, list(fact.members))
        for fact, change in zip(name_facts(conn, scenario, facts, shown), np.diff(levels).tolist(), strict=True)
    ]

    if others := len(facts.data) - sum(len(line.numbers) for line in lines):
        lines.append(Line("rest", f"{others:,} other data", float(odds(whole) - levels[-1]), "", [], []))
    posterior = float(odds(np.array(scenario.posterior().adjusted)))
    if has_overlap(setup):
        lines.append(Line("overlap", "Overlap", posterior - float(odds(whole)), overlap_rests_on(setup), [], []))
    return Breakdown(float(levels[0]), lines, posterior)


def overlap_rests_on(setup: Setup) -> str:
    if setup.pins.overlap is not None:
        return "set by a supervisor"
    return f"learned from {count(setup.overlap.cases, 'resolved case')}"
