"""Enough evidence? Wald's sequential test on the adjusted evidence, at the reader's accepted risks."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.briefings.reader import ASSUMED_READER, describe_risks, reader_of
from pipserver.inference.briefing.selection import CONCLUSIVE_ODDS
from pipserver.inference.briefing.sequential import expected_further, sprt_bounds
from pipserver.inference.decisions.tolerance import ROUNDING, meets
from pipserver.inference.model.equation4 import sigma_h2_from
from pipserver.inference.posterior import log_odds
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_terms
from pipserver.notation.display import count, odds, percent

_RECENT = 512


class Enough(NamedTuple):
    decide: bool
    hypothesis: str  # the one that leads the adjusted posterior
    rival: str  # the other one that the data fit best
    ln_evidence: float  # for the first against the second, without the prior
    ln_needed: float
    further: int | None  # about how many more data it should take
    false_alarm: float
    miss: float
    headline: str
    explanation: str


def enough_evidence(conn: Connection, scenario: Scenario) -> Enough:
    """It reads the totals and the latest few rated data, so it costs the same at any size."""
    setup, total = scenario.setup, scenario.totals.adjusted
    reader, posterior = reader_of(setup) or ASSUMED_READER, setup.log_prior + total
    leader = int(posterior.argmax())
    rival = int(np.where(np.arange(len(total)) == leader, -np.inf, total).argmax())
    evidence, whole = float(total[leader] - total[rival]), float(log_odds(posterior)[leader])
    lower, upper = sprt_bounds(reader.false_alarm, reader.miss)
    decide, further = evidence >= upper - ROUNDING, None
    first, second = (f"“{setup.names[place]}”" for place in (leader, rival))
    ahead, behind, needed = (first, second, upper) if evidence >= 0 else (second, first, -lower)
    said = [
        f"The data alone stand at {odds(abs(evidence))} for {ahead} against {behind}.",
        f"With {describe_risks(reader)}, deciding takes {odds(needed)}.",
    ]
    if not scenario.totals.counted:
        said[0] = "No data count yet."
    elif decide:
        if not meets(whole, CONCLUSIVE_ODDS):
            said.append(f"With the prior, though, {first} has only {percent(whole)}.")
    elif evidence <= lower:
        said.append(f"That is enough, but the prior outweighs it and {first} still leads. Check the prior.")
    elif variance := _recent_variance(conn, scenario, leader, rival):
        lead = float(posterior[leader] - posterior[rival])
        further = round(float(f"{expected_further(evidence, variance, lead, reader.false_alarm, reader.miss):.2g}"))
        said.append(f"It should take about {count(further, 'more datum', 'more data')} as telling as the recent ones.")
    else:
        said.append("The recent data do not tell these two apart, so more of the same will not settle it.")
    return Enough(
        decide=decide,
        hypothesis=setup.names[leader],
        rival=setup.names[rival],
        ln_evidence=evidence,
        ln_needed=upper,
        further=further,
        false_alarm=reader.false_alarm,
        miss=reader.miss,
        headline=f"Decide for {first}" if decide else "Keep collecting",
        explanation=" ".join(said),
    )


def _recent_variance(conn: Connection, scenario: Scenario, leader: int, rival: int) -> float:
    """The variance of one more datum's log ratio, from its mean square m = v + v²/4."""
    for stop in range(scenario.setup.size, 0, -_RECENT):
        terms = read_terms(conn, scenario, max(0, stop - _RECENT), stop)
        if terms["share"].any():  # the latest data may still be waiting for their estimates
            ratios = terms["adjusted"][:, leader] - terms["adjusted"][:, rival]
            square = float(np.average(ratios**2, weights=terms["share"]))
            return float(sigma_h2_from(np.array(square), 2)) if square > ROUNDING else 0.0
    return 0.0
