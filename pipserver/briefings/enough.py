"""Enough evidence? It follows the adjusted posterior: to the supervisor's thresholds, or else to `odds_to_decide`."""

from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.briefings.reader import ASSUMED_READER, odds_to_decide, reader_of
from pipserver.inference.briefing.sequential import expected_further
from pipserver.inference.decisions.tolerance import ROUNDING
from pipserver.inference.model.equation4 import sigma_h2_from
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision
from pipserver.ledger.terms import read_terms
from pipserver.notation.display import count, percent, short_percent
from pipserver.results.facts import doubted
from pipserver.results.result import Call, Odds, call_on, calls, leading, standing

_RECENT = 512

Advice = Literal["decide", "collect", "closed"]


class Enough(NamedTuple):
    advice: Advice
    hypothesis: str  # the one whose threshold is in question
    rival: str  # the likeliest of the others
    action: str | None  # None if the threshold is not a decision's
    ln_evidence: float  # for the first against the second, without the prior
    ln_needed: float  # what that would have to be, to meet the threshold
    further: int | None  # about how many more data it should take
    false_alarm: float
    miss: float
    headline: str
    explanation: str

    @property
    def decide(self) -> bool:
        return self.advice == "decide"


def enough_evidence(conn: Connection, scenario: Scenario, every: list[Odds] | None = None) -> Enough:
    """It reads the totals and the latest few rated data, so it costs the same at any size.

    `every` is the scenario's `standing`, from a caller that has worked it out already.
    """
    setup, reader = scenario.setup, reader_of(scenario.setup) or ASSUMED_READER
    every = every or standing(scenario)
    call = _in_question(scenario, every)
    place = setup.active.index(call.on.number)
    rival = next(other for other in leading(every) if other != place)
    moved = scenario.posterior().adjusted - setup.log_prior
    evidence = float(moved[place] - moved[rival])
    gap, name, action = call.threshold - call.on.adjusted, f"“{call.on.name}”", call.decision.action

    by_risk = f"the reader's {100 * reader.false_alarm:.6g}% risk of a false alarm allows deciding at"
    needs = f"“{action}” takes" if action else by_risk if setup.reader else "a verdict takes"
    said = [f"{name} stands at {percent(call.on.adjusted)}, and {needs} {short_percent(call.threshold)}."]
    advice: Advice
    further = None
    if setup.status == "resolved":
        advice, headline, said = "closed", "The question is closed", ["The scenario is resolved."]
    elif call.adjusted_met and (scenario.totals.counted or action):
        advice, headline = "decide", f"Enough for “{action}”" if action else f"Decide for {name}"
        if evidence <= ROUNDING:
            said.append("That comes from the prior, and not from the data.")
        if call.spanned:
            said.append(f"The range reaches down to {percent(call.on.low)}, so that is not firm.")
    elif setup.status == "signed":
        advice, headline = "closed", "Signed off without enough to decide"
    else:
        advice, headline = "collect", "Keep collecting"
        if not scenario.totals.counted:
            said = ["No data count yet."]
        elif (variance := _recent_variance(conn, scenario, place, rival)) is None:
            said.append("All its data come from doubted sources, and each of those can count for only so much.")
        elif variance and setup.overlap.tau:
            further = round(float(f"{expected_further(gap / setup.overlap.tau, variance):.2g}"))
            more = count(further, "more datum", "more data")
            said.append(f"If it is true, that should take about {more} as telling as the recent ones.")
            if len(setup.overlap.factors) > 1:
                said.append("It may take many more, since overlap grows with the data.")
        else:
            said.append(
                f"The recent data do not tell it from “{setup.names[rival]}”, so more of the same will not settle it."
            )
    return Enough(
        advice=advice,
        hypothesis=call.on.name,
        rival=setup.names[rival],
        action=action or None,
        ln_evidence=evidence,
        ln_needed=evidence + gap,
        further=further,
        false_alarm=reader.false_alarm if setup.reader else 1 / (1 + odds_to_decide(setup)),
        miss=reader.miss,
        headline=headline,
        explanation=" ".join(said),
    )


def _in_question(scenario: Scenario, every: list[Odds]) -> Call:
    """The highest threshold that is met, or else the nearest that is not.

    A leader without a decision of its own is held to `odds_to_decide`, unless the data bring a decision nearer.
    """
    decided, leader = calls(scenario, every), every[leading(every)[0]]
    if met := [call for call in decided if call.adjusted_met]:
        return max(met, key=lambda call: call.threshold)
    by_risk = call_on(leader, Decision(leader.number, odds_to_decide(scenario.setup), ""))
    in_reach = [call for call in decided if call.on == leader or call.on.adjusted >= call.on.prior - ROUNDING]
    candidates = in_reach or ([by_risk] if by_risk.adjusted_met or not decided else decided)
    return min(candidates, key=lambda call: call.threshold - call.on.adjusted)


def _recent_variance(conn: Connection, scenario: Scenario, leader: int, rival: int) -> float | None:
    """The variance of one more datum's log ratio, from its mean square m = v + v²/4. Doubted reports are no guide."""
    for stop in range(scenario.setup.size, 0, -_RECENT):
        terms = read_terms(conn, scenario, max(0, stop - _RECENT), stop)
        weights = terms["share"] * ~doubted(scenario.setup, np.arange(stop - len(terms), stop))
        if weights.any():  # the latest data may still be waiting for their estimates
            ratios = terms["adjusted"][:, leader] - terms["adjusted"][:, rival]
            square = float(np.average(ratios**2, weights=weights))
            return float(sigma_h2_from(np.array(square), 2)) if square > ROUNDING else 0.0
    return None
