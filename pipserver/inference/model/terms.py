"""What each datum adds to the naive and to the adjusted posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.model.correction import Correction, correction
from pipserver.inference.model.growth import level
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.pooled import Evidence, evidence
from pipserver.inference.model.slips import slip_chance, slip_odds_against
from pipserver.inference.model.uncertainty import uncertainty
from pipserver.inference.panel import Bools, Floats, Ints, Panel
from pipserver.inference.sums import join

SUSPECT = 0.25  # the chance of being inverted at which an estimate is flagged; two that contradict each other share 1


@dataclass(frozen=True)
class Terms:
    """One row for each datum, all zeros where there is nothing to count."""

    naive: Floats  # (data, K): L′, the plain mean over analysts
    adjusted: Floats  # (data, K): L″
    swing: Floats  # (data, K): parameter uncertainty that moves all data together; sum it
    spread: Floats  # parameter uncertainty that is independent across data, a variance; sum it
    variance: Floats  # v, the error variance of the pooled estimate
    sigma_h2: Floats  # the σ_h² at which equation 4 shrinks the pooled estimate as much as the model did
    raters: Ints
    dilution: Floats  # Σ(1/n_a)/A²: v over σ_L², when that is pinned
    disagreement: Floats  # how far the raters differ, in standard errors
    suspect: Bools  # one of its estimates may well be inverted


def terms(panel: Panel, team: Team, strengths: Sequence[Strength]) -> Terms:
    """Each datum's terms, from its own estimates and the parameters alone."""
    return join([_terms(piece, team, strengths[scenarios]) for piece, scenarios in panel.pieces()])


def _terms(panel: Panel, team: Team, strengths: Sequence[Strength]) -> Terms:
    found, made, doubt = assess(panel, team, strengths)
    rows = found.rows
    swing, spread = uncertainty(panel, team, found, made, doubt)
    scatter = rows.sum(found.pool.residual / found.pool.expected / np.bincount(rows.rating)[rows.rating])
    return Terms(
        naive=found.naive,
        adjusted=made.adjusted,
        swing=swing,
        spread=spread,
        variance=made.variance,
        sigma_h2=made.sigma_h2,
        raters=found.raters,
        dilution=found.dilution,
        disagreement=np.sqrt(scatter * (found.raters > 1) / np.maximum(found.raters - 1, 1)),
        suspect=np.bincount(rows.datum[suspects(team, found)], minlength=rows.size) > 0,
    )


def assess(panel: Panel, team: Team, strengths: Sequence[Strength]) -> tuple[Evidence, Correction, Floats]:
    """Pool and correct each datum. The last result is the variance of ln σ_h² in its scenario."""
    chosen = [
        (strength.sigma_h2, strength.doubt) if pins.sigma_h2 is None else (pins.sigma_h2, 0)
        for strength, pins in zip(strengths, panel.pins, strict=True)
    ]
    sigma_h2, doubt = np.array(chosen, dtype=float).reshape(-1, 2)[panel.scenario].T
    found = evidence(panel, team, strengths)
    return found, correction(panel, team, found, sigma_h2), doubt


def suspects(team: Team, found: Evidence) -> Bools:
    """Which counted estimates may well be inverted, on the word of the known ratio or else of the other estimates."""
    rows, odds = found.rows, found.pool.odds
    if found.known.any():
        variance = found.errors.single * level(team.growth, found.q * team.scale**2)[rows.datum]
        against = slip_odds_against(rows, found.errors.scale * team.scale, variance, found.z)
        odds = np.where(found.known[rows.datum], against, odds)
    return slip_chance(odds, team.slip_rate) >= SUSPECT
