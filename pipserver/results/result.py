"""Where a scenario stands: each hypothesis, each decision, and what the adjustment rests on."""

import math
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.decisions.tolerance import (
    Verdict,
    meets,
    verdict,
)
from pipserver.inference.posterior import log_odds
from pipserver.ledger.fits import basis_of
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision, Setup
from pipserver.ledger.terms import read_terms
from pipserver.notation import display
from pipserver.results.turning import has_overlap, tolerable_error, tolerable_overlap


class Odds(NamedTuple):
    """One hypothesis against all the others, as natural log odds."""

    number: int
    name: str
    prior: float
    naive: float
    adjusted: float
    low: float  # the range of `adjusted`
    high: float


class Call(NamedTuple):
    """How one decision comes out."""

    decision: Decision
    on: Odds
    naive_met: bool
    adjusted_met: bool
    verdict: Verdict
    overlap: bool = False  # whether the adjusted figure allows for any, which the naive one never does

    @property
    def threshold(self) -> float:
        return math.log(self.decision.odds)

    @property
    def spanned(self) -> bool:
        """Whether the range has the threshold inside it."""
        return bool(meets(self.on.low, self.decision.odds) != meets(self.on.high, self.decision.odds))

    @property
    def outcome(self) -> str:
        """Met or not, in a sentence."""
        threshold = f"The threshold of {display.percent_and_odds(self.threshold)} on “{self.on.name}”"
        met = "met" if self.adjusted_met else "not met"
        return f"{threshold} is {met}: it stands at {display.percent_and_odds(self.on.adjusted)}."

    @property
    def comparison(self) -> str:
        """The same in percentages alone, which more readers know."""
        figure, level = display.percent(self.on.adjusted), display.short_percent(self.threshold)
        if figure == display.percent(self.threshold):  # they differ only in digits that are not shown
            how = "which meets" if self.adjusted_met else "just short of"
        else:
            how = "above" if self.adjusted_met else "short of"
        return f"“{self.on.name}” stands at {figure}, {how} the threshold of {level}."

    @property
    def firmness(self) -> str:
        """How firm that is, in a sentence or two."""
        low, high, naive = map(display.percent, (self.on.low, self.on.high, self.on.naive))
        span = low if low == high else f"{low} to {high}"
        said = []
        if self.verdict == "reversed":
            exact = "Taken as exact, with no overlap" if self.overlap else "Taken as exact"
            said.append(f"{exact}, the estimates would {'meet' if self.naive_met else 'miss'} it, at {naive}.")
        if self.spanned:
            said.append(f"It could be otherwise: the range, {span}, spans the threshold.")
        elif self.on.high - self.on.low > 0.005:
            said.append(f"The whole range, {span}, lies {'above' if self.adjusted_met else 'below'} it.")
        return " ".join(said)


def probability(log_odds: float) -> float:
    return math.exp(-np.logaddexp(0, -log_odds))


def standing(scenario: Scenario) -> list[Odds]:
    """In the order of the active hypotheses. It reads no datum."""
    setup = scenario.setup
    columns = (log_odds(setup.log_prior), *log_odds(setup.log_posteriors(scenario.totals.both)), *scenario.interval())
    return list(map(Odds, setup.active, setup.names, *(column.tolist() for column in columns)))


def leading(odds: list[Odds]) -> list[int]:
    """Places from the likeliest hypothesis down. Ties keep their order."""
    return sorted(range(len(odds)), key=lambda place: -round(odds[place].adjusted, 9))


def calls(scenario: Scenario, odds: list[Odds]) -> list[Call]:
    setup = scenario.setup
    return [
        call_on(odds[setup.active.index(decision.hypothesis)], decision)._replace(overlap=has_overlap(setup))
        for decision in setup.live_decisions
    ]


def call_on(on: Odds, decision: Decision) -> Call:
    naive, adjusted = meets([on.naive, on.adjusted], decision.odds).tolist()
    return Call(decision, on, naive, adjusted, verdict(on.naive, on.adjusted, (on.low, on.high), decision.odds))


def sigma_h2(setup: Setup) -> float:
    return setup.pins.sigma_h2 or setup.strength.sigma_h2


def basis(conn: Connection, scenario: Scenario) -> str:
    """Whether the analysts' error is "pinned", "measured" or "assumed", or there is "none"."""
    setup = scenario.setup
    return "pinned" if setup.pins.sigma_l2 is not None else basis_of(conn, setup)


def odds_from_mu(conn: Connection, scenario: Scenario) -> float | None:
    """The log odds on the first hypothesis that come from pinning μ, and not from any evidence."""
    if (mu := scenario.setup.pins.mu) is None:
        return None
    terms = read_terms(conn, scenario)
    terms = terms[terms["variance"] > 0]
    strength = sigma_h2(scenario.setup)
    return float((mu - strength / 2) * terms["share"] @ (terms["variance"] / (terms["variance"] + strength)))


def report(conn: Connection, scenario: Scenario) -> dict[str, Any]:
    """The object that `pipserver report --json` and the API give."""
    setup, odds, posterior = scenario.setup, standing(scenario), scenario.posterior()
    decided = calls(scenario, odds)
    terms = read_terms(conn, scenario, 0, None if decided else 0)
    return {
        "id": scenario.id,
        "scenario": setup.name,
        "status": setup.status,
        "hypotheses": [
            {
                "name": one.name,
                "prior": math.exp(prior),
                "naive": math.exp(naive),
                "adjusted": math.exp(adjusted),
                "ln_naive": naive,
                "ln_adjusted": adjusted,
                "adjusted_low": probability(one.low),
                "adjusted_high": probability(one.high),
            }
            for one, prior, naive, adjusted in zip(
                odds, setup.log_prior, posterior.naive, posterior.adjusted, strict=True
            )
        ],
        "decisions": [
            {
                "hypothesis": call.on.name,
                "odds": call.decision.odds,
                "action": call.decision.action,
                "naive_met": call.naive_met,
                "adjusted_met": call.adjusted_met,
                "tolerable_sigma_l2": tolerable_error(scenario, terms, call.decision),
                "tolerable_overlap": tolerable_overlap(scenario, call.decision),
                "verdict": call.verdict,
            }
            for call in decided
        ],
        "data": setup.size,
        "counted": scenario.totals.counted,
        "sigma_h2": sigma_h2(setup),
        "error": basis(conn, scenario),
        "overlap": setup.overlap.tau,
        "ln_odds_from_mu": odds_from_mu(conn, scenario),
        "entry": scenario.head,
        "hash": scenario.head_hash,
    }
