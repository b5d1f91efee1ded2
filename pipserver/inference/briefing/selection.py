"""Which few data to show a decision maker, and in what order, so that they follow the whole evidence."""

from dataclasses import dataclass

import numpy as np

from pipserver.inference.briefing.ordering import shortest, strongest_first
from pipserver.inference.briefing.sequential import Reader, running_sum
from pipserver.inference.decisions.tolerance import ROUNDING, meets
from pipserver.inference.panel import Floats, Ints
from pipserver.inference.posterior import log_odds

CONCLUSIVE_ODDS = 9.0
CONVINCING_ODDS = 19.0
FEWEST_ITEMS, MOST_ITEMS = 3, 12
ITEMS_A_SIDE = 3  # when there is no verdict


@dataclass(frozen=True)
class Selection:
    leader: int
    rival: int
    conclusive: bool
    tied: bool
    prior: float  # log odds of the leader against its rival
    evidence: Floats  # each datum's log ratio of the leader to its rival
    supporting: Ints  # the data to show for the leader, in order
    contrary: Ints  # the data to show for the rival, strongest first
    # The shortest sequence that stops the reader. `supporting` opens with it, unless it is too long to show.
    stopping: Ints | None


def item_variance(sigma_h2: Floats, error_variance: Floats) -> Floats:
    """How widely a datum's L″ varies under one hypothesis: less than σ_h², for the correction shrinks it."""
    return sigma_h2**2 / (sigma_h2 + error_variance)


def select(
    log_prior: Floats, terms: Floats, variance: Floats, reader: Reader | None = None, posterior: Floats | None = None
) -> Selection:
    """`terms` (N, K) are the data's adjusted log likelihoods, and `variance` (N) is their `item_variance`.

    `posterior` has the log probabilities that the verdict follows, where they are not just the sum of those.
    """
    total = log_prior + terms.sum(axis=0) if posterior is None else posterior
    leader, rival = (int(index) for index in np.argsort(-total, kind="stable")[:2])
    prior = float(log_prior[leader] - log_prior[rival])
    evidence = terms[:, leader] - terms[:, rival]
    evidence[np.abs(evidence) < ROUNDING] = 0.0
    supporting, contrary = strongest_first(evidence, 1), strongest_first(evidence, -1)

    if not meets(log_odds(total)[leader], CONCLUSIVE_ODDS):
        tied = bool(total[leader] - total[rival] < ROUNDING)
        supporting, contrary = supporting[:ITEMS_A_SIDE], contrary[:ITEMS_A_SIDE]
        return Selection(leader, rival, False, tied, prior, evidence, supporting, contrary, None)

    stopping = None if reader is None else shortest(evidence, variance, prior, reader, 1)
    opening = stopping if stopping is not None and len(stopping) <= MOST_ITEMS else supporting[:0]
    strongest = supporting[: 2 * MOST_ITEMS]
    order = np.concatenate([opening, strongest[~np.isin(strongest, opening)]])[:MOST_ITEMS]
    goal = min(np.log(CONVINCING_ODDS), prior + evidence.sum())
    enough = int(np.searchsorted(prior + running_sum(evidence[order]), goal - ROUNDING))
    shown = order[: max(enough, len(opening), FEWEST_ITEMS)]
    return Selection(leader, rival, True, False, prior, evidence, shown, contrary[:1], stopping)
