"""What each indicator is worth now: the information that it would bring, and its chance of changing a decision."""

from dataclasses import dataclass

import numpy as np

from pipserver.indicators.forecasting import Forecast, forecast, overlap_at
from pipserver.indicators.repetition import novelty
from pipserver.inference.combining import discount
from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.overlap import averaged_posterior
from pipserver.inference.panel import Bools, Floats, Ints
from pipserver.inference.posterior import log_odds
from pipserver.ledger.indicators import Catalogue
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Decision, Setup
from pipserver.ledger.totals import TermArray


@dataclass(frozen=True)
class Ranking:
    forecast: Forecast
    order: Ints  # the indicators that can still be observed, the most bits first

    # For each result.
    chance: Floats  # of getting it
    changes: Bools  # (results, live decisions): whether it would turn that decision, either way

    # For each indicator.
    bits: Floats
    chance_of_change: Floats
    novelty: Floats


def rank(scenario: Scenario, catalogue: Catalogue, terms: TermArray) -> Ranking:
    """The catalogue must have indicators. `terms` are those of all the scenario's data."""
    setup, ahead = scenario.setup, forecast(scenario, catalogue, terms)
    starts = ahead.stated.starts
    chance = ahead.stated.chances @ np.exp(ahead.now)
    changes = decisions_met(setup, ahead.after) != decisions_met(setup, ahead.now)
    new = novelty(catalogue, list(setup.findings))
    # Information grows with the square of the evidence's size.
    bits = _information(chance, ahead.after, starts, ahead.stated.owner) * new**2
    order = np.argsort(-bits, kind="stable")
    return Ranking(
        forecast=ahead,
        order=order[ahead.open[order]],
        chance=chance,
        changes=changes,
        bits=bits,
        chance_of_change=np.minimum(np.add.reduceat(chance * changes.any(axis=1), starts), 1),
        novelty=new,
    )


def decisions_met(setup: Setup, log_p: Floats) -> Bools:
    """For log probabilities (…, K), whether each live decision's threshold is reached: (…, decisions)."""
    met = np.zeros((*log_p.shape[:-1], len(setup.live_decisions)), bool)
    odds = log_odds(log_p) if setup.live_decisions else log_p
    for place, decision in enumerate(setup.live_decisions):
        met[..., place] = meets(odds[..., setup.active.index(decision.hypothesis)], decision.odds)
    return met


def _information(chance: Floats, after: Floats, starts: Ints, owner: Ints) -> Floats:
    """The mutual information of each indicator's result and the hypotheses, in bits.

    It is how far the posteriors that the results would leave are expected to lie from their mean. That mean is the
    present posterior, unless a group, a source or overlap discounts the finding, which then tells less.
    """
    joint = chance[:, None] * np.exp(after)
    mean = np.log(np.maximum(np.add.reduceat(joint, starts), 1e-300))
    nats = np.add.reduceat((joint * (after - mean[owner])).sum(axis=1), starts)
    return np.maximum(nats, 0) / np.log(2)


def furthest_odds(scenario: Scenario, ahead: Forecast, decision: Decision) -> float:
    """A bound on where all that is left could take the decision's log odds, going towards its threshold."""
    setup, place = scenario.setup, scenario.setup.active.index(decision.hypothesis)
    direction = -1 if meets(log_odds(ahead.now)[place], decision.odds) else 1
    if (ahead.open & ahead.tangled).any():
        return direction * np.inf  # where groups and sources cross, there is no simple bound
    furthest = scenario.totals.adjusted - direction * _greatest_shift(scenario, ahead, place, direction)
    against = furthest - furthest[place]
    # Learned overlap depends on how many data there will be. Against each hypothesis, take the number that helps most.
    factors, weights = overlap_at(setup, np.where(direction * against < 0, 1, setup.size + ahead.open.sum()))
    return float(log_odds(averaged_posterior(setup.log_prior + factors * against, weights))[place])


def _greatest_shift(scenario: Scenario, ahead: Forecast, place: int, direction: int) -> Floats:
    """How far all that is left could move one hypothesis against each of the others: up for 1, and down for −1."""
    stated, totals = ahead.stated, scenario.totals

    def lead(vectors: Floats) -> Floats:
        return direction * (vectors[..., [place]] - vectors)

    def best(vectors: Floats) -> Floats:
        """Of each indicator's results. It can also be left unobserved."""
        return np.maximum(np.maximum.reduceat(lead(vectors), stated.starts), 0) * ahead.open[:, None]

    counted, if_true = best(ahead.added), best(stated.ln)
    shift = counted[(stated.group < 0) & (ahead.source < 0)].sum(axis=0)
    for group in range(len(stated.labels)):
        shift += counted[stated.group == group].max(axis=0)
    for source in np.unique(ahead.source[ahead.open & (ahead.source >= 0)]).tolist():
        gap = lead(totals.rows["both"][1 + source, 1]) + if_true[ahead.source == source].sum(axis=0)
        if len(gap) > 2:
            gap = np.maximum(gap, 0)  # reports that favour a third hypothesis blur a lead that is against this one
        pair = discount(np.column_stack([gap, np.zeros_like(gap)]), totals.reliability[source])
        shift += pair[:, 0] - pair[:, 1] - lead(totals.by_source[source, 1])
    return shift
