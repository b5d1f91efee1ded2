"""What asking one more analyst about a datum is worth: the part of the doubt about its ratio that this would remove."""

from dataclasses import dataclass

import numpy as np
import scipy

from pipserver.inference.combining import passed_on
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.model.parameters import Team
from pipserver.inference.model.terms import UNMEASURED
from pipserver.inference.panel import TINY, Floats
from pipserver.inference.posterior import log_odds
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.totals import TermArray, after_grouping


def doubt_removed(scenario: Scenario, terms: TermArray, team: Team) -> Floats:
    """For each datum, the variance that one more rater would take off the scenario's log odds.

    Their answer is expected to move the log odds by just that variance. Error that all raters share stays.
    """
    setup, totals = scenario.setup, scenario.totals
    raters, error, strength = terms["raters"].astype(float), terms["variance"], terms["sigma_h2"].astype(float)

    def left_unknown(error: Floats) -> Floats:
        return strength * error / (strength + error + TINY)

    measured = left_unknown(error) - left_unknown(error * raters / (raters + 1))
    own = (1 - team.phase) * UNMEASURED * terms["dilution"]
    unmeasured = terms["allowance"] * own / (own + team.unseen_error + TINY) / (raters + 1)

    reports = totals.rows[1:]
    survives = passed_on(reports["both"][:, 1], reports["spread"] + reports["allowance"], totals.reliability)
    weight = after_grouping(terms, setup)[1] * np.append(survives, 1)[setup.source_of] * setup.overlap.tau
    return (raters > 0) * weight**2 * (np.minimum(measured, terms["spread"]) + unmeasured)


@dataclass(frozen=True)
class Movement:
    """How answers that remove some variance V would move the posterior.

    Log odds of A, with p = sigmoid(A), become p·N(A + V/2, V) + (1 − p)·N(A − V/2, V), as in the range.
    """

    scenario: Scenario
    variance: Floats  # one for each answer, all above 0

    @property
    def _now(self) -> Floats:
        return np.array(self.scenario.posterior().adjusted)

    def bits(self) -> Floats:
        """Exact for a small V, at V·(1 − Σp²)/4 nats. For a large one it levels off at all that is left to learn."""
        p = np.exp(self._now)
        entropy = -(p @ self._now) + TINY
        return entropy * -np.expm1(-self.variance * max(1 - p @ p, 0) / 4 / entropy) / np.log(2)

    def chance_of_change(self) -> Floats:
        """Of turning the decision that is most easily turned."""
        setup, odds = self.scenario.setup, log_odds(self._now)
        chances = [
            chance_of_crossing(odds[setup.active.index(decision.hypothesis)], decision.odds, self.variance)
            for decision in setup.live_decisions
        ]
        return np.max([np.zeros(len(self.variance)), *chances], axis=0)

    def reach(self, place: int) -> tuple[Floats, Floats]:
        """Where one hypothesis's log odds would end, about 19 times in 20."""
        odds = log_odds(self._now)[place]
        p = scipy.special.expit(odds)
        centre, deviation = odds + (p - 0.5) * self.variance, np.sqrt(self.variance + p * (1 - p) * self.variance**2)
        return centre - 1.96 * deviation, centre + 1.96 * deviation


def chance_of_crossing(ln_odds: float, threshold: float, variance: Floats) -> Floats:
    """That answers which remove this variance take the log odds to the other side of a threshold."""
    p, margin = scipy.special.expit(ln_odds), ln_odds - np.log(threshold)
    towards = (-1 if meets(ln_odds, threshold) else 1) / np.sqrt(variance)
    if_true = scipy.special.ndtr(towards * (margin + variance / 2))
    if_false = scipy.special.ndtr(towards * (margin - variance / 2))
    return p * if_true + (1 - p) * if_false
