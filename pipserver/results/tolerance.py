"""Would a decision stand if the analysts were noisier? The verdict, the tolerable error, and the table behind it."""

import math
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.decisions.tolerance import meets
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import TermArray
from pipserver.notation.display import figure
from pipserver.results.result import Call, Odds, calls, leading, sigma_h2, standing, tolerance, with_equal_error

_ROWS, _POINTS_A_ROW = 20, 5


class Point(NamedTuple):
    sigma_l2: float
    log_odds: float
    met: bool | None  # None without a decision


class Tolerance(NamedTuple):
    on: Odds
    call: Call | None
    tolerable: float | None  # the least σ_L² that changes naive PIP's decision
    fitted: float  # the one σ_L² that is equivalent to the error in force
    curve: list[Point]
    margin: str  # `tolerable` in a sentence

    @property
    def verdict(self) -> str:
        """Met or not, and how firmly, in words."""
        return f"{self.call.outcome} {self.call.firmness}".strip() if self.call else ""

    @property
    def table(self) -> list[Point]:
        return self.curve[::_POINTS_A_ROW]


def tolerances(conn: Connection, scenario: Scenario) -> list[Tolerance]:
    """One for each live decision. Where there is none, the leader's curve without a threshold."""
    terms, every = read_terms(conn, scenario), standing(scenario)
    decided = calls(scenario, every)
    return [_tolerance(scenario, terms, call.on, call) for call in decided] or [
        _tolerance(scenario, terms, every[leading(every)[0]], None)
    ]


def _tolerance(scenario: Scenario, terms: TermArray, on: Odds, call: Call | None) -> Tolerance:
    setup, fitted = scenario.setup, _equivalent_error(terms)
    tolerable = tolerance(setup, terms, call.decision) if call else None
    reach = max(fitted, 1.15 * tolerable, sigma_h2(setup) / 1000) if tolerable else max(2 * fitted, sigma_h2(setup))
    errors = np.linspace(0, _round_up(reach), _ROWS * _POINTS_A_ROW + 1)
    log_odds = with_equal_error(setup, terms, errors)[:, setup.active.index(on.number)]
    met = meets(log_odds, call.decision.odds).tolist() if call else [None] * len(errors)
    curve = list(map(Point, (float(f"{error:.10g}") for error in errors), log_odds.tolist(), met))
    if not call:
        return Tolerance(on, None, None, fitted, curve, "")
    return Tolerance(on, call, tolerable, fitted, curve, _margin(scenario, call, tolerable, fitted))


def _equivalent_error(terms: TermArray) -> float:
    """The σ_L² that, pinned for everyone, would give the data the same error variance in total."""
    share = terms["share"] * (terms["variance"] > 0)
    dilution = share @ terms["dilution"]
    return float(share @ terms["variance"] / dilution) if dilution else 0.0


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 4, 5, 10) if step * unit >= value * (1 - 1e-9))


def _margin(scenario: Scenario, call: Call, tolerable: float | None, fitted: float) -> str:
    if not scenario.totals.counted:
        return "No estimate counts yet, so this is the prior alone."
    naive = f"Taken as exact, the estimates {'meet' if call.naive_met else 'miss'} the threshold"
    if tolerable is None:
        return f"{naive}, and no amount of error would change that."
    if not fitted:
        return f"{naive}. If all analysts erred alike, that would change at an error of σ_L² = {figure(tolerable)}."
    # The curve treats all analysts alike, so it can disagree with the reported posterior.
    apart = (fitted >= tolerable) != (call.verdict == "reversed")
    return (
        f"{naive}. If all analysts erred alike, that would change at an error of σ_L² = {figure(tolerable)}. "
        f"The error now allowed for is equivalent to {figure(fitted)}."
    ) + (" The verdict differs because the reported odds weigh each estimate by its own reliability." if apart else "")
