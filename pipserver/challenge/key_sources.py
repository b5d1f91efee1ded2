"""The adjusted posterior without each source, and the reliability at which a decision would turn."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pipserver.challenge.foresight import Foresight, learns_overlap
from pipserver.challenge.key_data import Candidates, Without, ranked
from pipserver.inference.decisions.tolerance import ROUNDING
from pipserver.inference.panel import Floats
from pipserver.inference.searching import root
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision, Setup, Source
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import TermArray, Totals, affected_data
from pipserver.notation.display import percent
from pipserver.notation.names import name_key
from pipserver.results.facts import Fact, groups_are_whole
from pipserver.results.result import Call, Odds, calls, standing
from pipserver.results.turning import adjusted_log_odds

# Where to look first. The odds move one way with a reliability, unless groups or doubt about overlap bend them.
_RELIABILITIES = (1e-9, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0)


class Turn(NamedTuple):
    decision: Decision
    reliability: float  # the nearest to the present one at which the decision comes out the other way
    sentence: str


class WithoutSource(NamedTuple):
    without: Without
    reliability: float  # 1 for a source that nobody has rated
    turns: list[Turn]
    turns_are_exact: bool  # they allow for the refit that would follow


def without_each_source(
    foresight: Foresight, on: Odds, start: int = 0, stop: int = 10
) -> tuple[list[WithoutSource], int]:
    """A stretch of the sources that have a report which counts, those that move `on` most first, and their number."""
    terms = read_terms(foresight.conn, foresight.scenario)
    setup = _with_every_source(foresight, terms)
    scenario = foresight.scenario._replace(setup=setup, totals=Totals.of(terms, setup))
    sources = list(setup.reports_of)
    facts = [Fact(setup.sources[number].name, setup.reports_of[number], "source") for number in sources]

    counting = np.flatnonzero(terms["share"])
    separate = groups_are_whole(setup.group_of[counting], setup.source_of[counting])
    candidates = Candidates(
        guesses=adjusted_log_odds(setup, scenario.totals.adjusted - scenario.totals.by_source[sources, 1]),
        guesses_are_exact=separate and foresight.leaving_out_changes_no_fit,
        trials=foresight.trials if foresight.refits or not separate else 0,
        describe=lambda chosen: [facts[one] for one in chosen],
        leave_out=lambda one: foresight.without_data(facts[one].numbers),
    )
    withouts = ranked(foresight, on, candidates, start, stop)

    def held(supposed: Setup) -> Floats:
        touched = affected_data(setup, supposed, [])
        totals = scenario.totals.changed(touched, (setup, terms[touched]), (supposed, terms[touched]))
        return adjusted_log_odds(setup, totals.adjusted)

    def refitted(supposed: Setup) -> Floats:
        return np.array([one.adjusted for one in standing(foresight.after(supposed))])

    # Of the whole fit, only learned overlap depends on a reliability.
    affordable = foresight.refits and foresight.trials >= len(_RELIABILITIES) * len(withouts)
    under = refitted if learns_overlap(setup) and affordable else held
    exact = affordable or not learns_overlap(setup)
    found = []
    for without in withouts:
        number = setup.reports[without.numbers[0]]
        turns = _turns(scenario, number, under, exact)
        found.append(WithoutSource(without, setup.sources[number].reliability, turns, exact))
    return found, len(sources)


def _with_every_source(foresight: Foresight, terms: TermArray) -> Setup:
    """With the sources that are only named rated as fully reliable, which changes no figure."""
    setup = foresight.scenario.setup
    counting = [row for row in read_data(foresight.conn, foresight.scenario).values() if terms["share"][row.datum]]
    by_name = defaultdict(list)
    for row in counting:
        if key := name_key(row.source):
            by_name[key].append(row)
    sources, reports = dict(setup.sources), {}
    for rows in by_name.values():
        if (number := setup.find_source(rows[0].source)) is None:
            number = len(sources)
            sources[number] = Source(rows[0].source)
        reports.update({row.datum: number for row in rows})
    return setup.but(sources=sources, reports=reports)


def _turns(scenario: Scenario, number: int, under: Callable[[Setup], Floats], exact: bool) -> list[Turn]:
    """`under` gives each hypothesis's log odds under another setup."""
    setup, source = scenario.setup, scenario.setup.sources[number]

    @cache
    def log_odds_at(reliability: float) -> Floats:
        return under(setup.but(sources=setup.sources | {number: replace(source, reliability=reliability)}))

    def turn(call: Call) -> Turn | None:
        place = setup.active.index(call.on.number)
        found = _nearest_crossing(lambda trust: log_odds_at(trust)[place] - call.threshold, source.reliability)
        return None if found is None else Turn(call.decision, found, _in_words(call, found, source.reliability, exact))

    return list(filter(None, map(turn, calls(scenario, standing(scenario)))))


def _nearest_crossing(excess: Callable[[float], float], present: float) -> float | None:
    crossings = [
        root(lambda reliability: excess(reliability) + ROUNDING, low, high)
        for low, high in pairwise(sorted({*_RELIABILITIES, present}))
        if (excess(low) + ROUNDING >= 0) != (excess(high) + ROUNDING >= 0)
    ]
    return min(crossings, key=lambda reliability: abs(reliability - present), default=None)


def _in_words(call: Call, turning: float, present: float, exact: bool) -> str:
    side, outcome = "below" if turning <= present else "above", "lost" if call.adjusted_met else "met"
    level = ("" if exact else "roughly ") + percent(math.log(turning) - math.log(max(1 - turning, 1e-16)))
    turns = f"{'would' if exact else 'may'} be {outcome}"
    return f"The threshold for “{call.decision.action}” {turns} at a reliability {side} {level}."
