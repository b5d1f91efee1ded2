"""Where a decision turns: at what error of the analysts, and at what overlap. Each holds the rest of the fit."""

import math
from collections.abc import Callable

import numpy as np

from pipserver.inference.decisions import tolerance
from pipserver.inference.decisions.tolerance import ROUNDING, meets
from pipserver.inference.overlap import with_overlap
from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
from pipserver.inference.searching import peak, root
from pipserver.inference.sums import total
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision, Setup
from pipserver.ledger.totals import TermArray, Totals


def has_overlap(setup: Setup) -> bool:
    """Whether any of the evidence is taken to be counted twice."""
    return setup.overlap.factors != (1.0,)


def adjusted_log_odds(setup: Setup, sums: Floats) -> Floats:
    """Each hypothesis's log odds, given sums of L″ as (…, K). The prior and the overlap are allowed for."""
    return log_odds(setup.log_prior + with_overlap(setup.log_prior, sums, setup.overlap))


def with_equal_error(setup: Setup, terms: TermArray, errors: Floats) -> Floats:
    """Each hypothesis's adjusted log odds if every analyst had the same σ_L², for each of these: (errors, K)."""
    return _equal_error_curve(setup, terms)(errors)


def _equal_error_curve(setup: Setup, terms: TermArray) -> Callable[[Floats], Floats]:
    """`with_equal_error` for any number of calls. The work that grows with the data is done once."""
    terms, numbers = _condensed(setup, terms)

    def sums(error: float) -> Floats:
        supposed = terms.copy()
        supposed["naive"] = tolerance.shrunk(terms["naive"], error * terms["dilution"], _sigma_h2(setup), setup.pins.mu)
        return Totals.of(supposed, setup, numbers).naive

    if setup.groups or setup.reports:  # which are not sums, so each value takes a pass over the terms
        return lambda errors: adjusted_log_odds(setup, np.array([sums(error) for error in errors]))
    return lambda errors: tolerance.what_if_log_odds(*_inputs(setup, terms), errors, setup.overlap)


def _condensed(setup: Setup, terms: TermArray) -> tuple[TermArray, list[int]]:
    """Fewer terms that give the same naive totals under any equal error, and the datum that each stands for.

    Ungrouped data of one source and one dilution shrink alike, so their mean stands for them all, with all their share.
    """
    grouped, alone = np.flatnonzero(setup.group_of >= 0), np.flatnonzero((setup.group_of < 0) & (terms["share"] > 0))
    dilution = np.unique(terms["dilution"][alone].round(12), return_inverse=True)[1]
    _, first, kind = np.unique(setup.source_of[alone] * len(alone) + dilution, return_index=True, return_inverse=True)
    share, means = terms["share"][alone], terms[alone[first]]
    means["share"] = total(kind, share, len(first))
    means["naive"] = total(kind, share[:, None] * terms["naive"][alone], len(first)) / means["share"][:, None]
    return np.concatenate([terms[grouped], means]), [*grouped.tolist(), *alone[first].tolist()]


def tolerable_error(scenario: Scenario, terms: TermArray, decision: Decision) -> float | None:
    """The least σ_L², the same for every analyst, at which the decision differs from naive PIP's.

    It is 0 where overlap alone makes it differ.
    """
    setup = scenario.setup
    place = setup.active.index(decision.hypothesis)
    if not (setup.groups or setup.reports or has_overlap(setup)):
        return tolerance.tolerable_sigma_l2(*_inputs(setup, terms), place, decision.odds)
    naive_met = bool(meets(log_odds(setup.log_prior + scenario.totals.naive)[place], decision.odds))
    curve = _equal_error_curve(setup, terms)
    return tolerance.first_change(
        lambda errors: meets(curve(errors)[:, place], decision.odds) != naive_met, _sigma_h2(setup)
    )


def with_overlap_of(scenario: Scenario, decision: Decision, tau: float) -> float:
    """The adjusted log odds on a decision's hypothesis, were τ pinned at this value."""
    setup = scenario.setup
    return float(log_odds(setup.log_prior + tau * scenario.totals.adjusted)[setup.active.index(decision.hypothesis)])


def tolerable_overlap(scenario: Scenario, decision: Decision) -> float | None:
    """The τ, coming down from 1, at which the decision first differs from what it is without overlap."""

    def excess(tau: float) -> float:
        return with_overlap_of(scenario, decision, tau) - math.log(decision.odds) + ROUNDING

    # The log odds are concave in τ. So they are least at one end, and have a single peak.
    is_met = excess(1) >= 0
    farthest = 0.0
    if not is_met and excess(0) < 0 and len(scenario.setup.active) > 2:
        farthest = peak(excess, 0, 1)
    if (excess(farthest) >= 0) == is_met:
        return None
    tau = root(excess, farthest, 1)
    return tau if tau > 1e-6 else None  # a prior that lies just on the threshold is reached only with no evidence


def _sigma_h2(setup: Setup) -> float:
    return setup.pins.sigma_h2 or setup.strength.sigma_h2


def _inputs(setup: Setup, terms: TermArray) -> tuple[Floats, Floats, Floats, Floats, float, float | None]:
    """The leading arguments of the functions in `tolerance`."""
    return setup.log_prior, terms["naive"], terms["dilution"], terms["share"], _sigma_h2(setup), setup.pins.mu
