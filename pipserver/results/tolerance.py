"""Would a decision stand if the analysts were noisier, or if more of the evidence were counted twice?"""

import math
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.decisions.tolerance import meets, shrunk
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import TermArray
from pipserver.notation.display import figure, odds
from pipserver.notation.excerpts import shorten
from pipserver.results.breakdown import overlap_rests_on
from pipserver.results.result import Call, Odds, calls, leading, sigma_h2, standing
from pipserver.results.turning import has_overlap, tolerable_error, tolerable_overlap, with_equal_error, with_overlap_of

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
    tolerable_overlap: float | None  # the τ at which the decision differs from what it is without overlap
    overlap_margin: str  # that in a sentence
    dot: str  # how the reported posterior relates to the curve, in a sentence or two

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
    return [_tolerance(conn, scenario, terms, call.on, call) for call in decided] or [
        _tolerance(conn, scenario, terms, every[leading(every)[0]], None)
    ]


def _tolerance(conn: Connection, scenario: Scenario, terms: TermArray, on: Odds, call: Call | None) -> Tolerance:
    setup, fitted = scenario.setup, _equivalent_error(terms)
    tolerable = tolerable_error(scenario, terms, call.decision) if call else None
    reach = max(fitted, 1.15 * tolerable, sigma_h2(setup) / 1000) if tolerable else max(2 * fitted, sigma_h2(setup))
    errors = np.linspace(0, _round_up(reach), _ROWS * _POINTS_A_ROW + 1)
    log_odds = with_equal_error(setup, terms, errors)[:, setup.active.index(on.number)]
    met = meets(log_odds, call.decision.odds).tolist() if call else [None] * len(errors)
    curve = list(map(Point, (float(f"{error:.10g}") for error in errors), log_odds.tolist(), met))
    dot = _dot(conn, scenario, terms, on, fitted)
    if not call:
        return Tolerance(on, None, None, fitted, curve, "", None, "", dot)
    tau = tolerable_overlap(scenario, call.decision)
    margins = _margin(scenario, call, tolerable, fitted), tau, overlap_margin(scenario, call, tau)
    return Tolerance(on, call, tolerable, fitted, curve, *margins, dot)


def _dot(conn: Connection, scenario: Scenario, terms: TermArray, on: Odds, fitted: float) -> str:
    setup = scenario.setup
    place = setup.active.index(on.number)
    on_curve = float(with_equal_error(setup, terms, np.array([fitted]))[0, place])
    said = ["The curve allows for overlap, as the reported odds do."] if has_overlap(setup) else []
    said.append(f"The dot is the reported result, {odds(on.adjusted)}.")
    if abs(gap := on.adjusted - on_curve) < 0.05:
        return " ".join(said)

    rival = next(other for other in leading(standing(scenario)) if other != place)
    apart = terms["adjusted"] - shrunk(terms["naive"], fitted * terms["dilution"], sigma_h2(setup), setup.pins.mu)
    most = int(np.argmax(gap * terms["share"] * (apart[:, place] - apart[:, rival])))
    name = shorten(read_datum(conn, scenario, most).name, 80)
    slip = ", where an estimate looks inverted" if terms["suspect"][most] else ""
    why = "trusts every estimate alike"
    if abs(math.log(stretch := setup.strength.stretch)) > 0.05 and setup.pins.sigma_l2 is None:
        why += f", and leaves out that outcomes suggest the analysts {'understate' if stretch > 1 else 'overstate'}"
    said.append(f"It lies {'above' if gap > 0 else 'below'} the curve, which gives {odds(on_curve)} there.")
    return " ".join([*said, f"That is because the curve {why}. The two differ most over “{name}”{slip}."])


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
    naive = f"the naive verdict of “{'met' if call.naive_met else 'not met'}”"
    if tolerable is None:
        return f"No amount of error, the same for all analysts, would change {naive}."
    if not tolerable:
        return f"Overlap alone changes {naive}, without any error."
    said = [f"If all analysts erred alike, {naive} would change at an error of σ_L² = {figure(tolerable)}."]
    if fitted:
        said.append(f"The error now allowed for is equivalent to {figure(fitted)}.")
        # The curve treats all analysts alike, so it can disagree with the reported posterior.
        if (fitted >= tolerable) != (call.verdict == "reversed"):
            said.append("The verdict differs because the reported odds weigh each estimate by its own reliability.")
    return " ".join(said)


def overlap_margin(scenario: Scenario, call: Call, tau: float | None) -> str:
    """`tau` is the decision's `tolerable_overlap`."""
    setup = scenario.setup
    if not scenario.totals.counted:
        return ""
    if scenario.totals.counted == 1 and not has_overlap(setup):
        return "With one datum, nothing can be counted twice."
    met = bool(meets(with_overlap_of(scenario, call.decision, 1), call.decision.odds))
    if tau is None:
        return f"However much of the evidence were counted twice, the threshold would {'be' if met else 'not be'} met."
    turns = f"would be {'lost' if met else 'met'} if {_share(1 - tau)} of the evidence were counted twice"
    if not has_overlap(setup):
        return f"The threshold {turns} (τ = {figure(tau)}). No overlap is allowed for now."
    said = (
        f"Without overlap the threshold is {'met' if met else 'not met'}. It {turns} (τ = {figure(tau)}). "
        f"The overlap now allowed for is {_share(1 - setup.overlap.tau)}, {overlap_rests_on(setup)}."
    )
    if (setup.overlap.tau < tau) != (call.adjusted_met != met) and len(setup.overlap.factors) > 1:
        said += " The verdict differs because the reported odds also allow for doubt about that figure."
    return said


def _share(share: float) -> str:
    return "under 1%" if share < 0.005 else "over 99%" if share > 0.995 else f"{share:.0%}"
