"""Data that are not independent: a group counts once, and a doubtful source counts for no more than it can be trusted.

Every vector holds K log likelihoods along its last axis. Results are centred, like a datum's terms.
"""

import numpy as np

from pipserver.inference.panel import Floats, Ints


def count_once(members: Floats, group: Ints) -> Floats:
    """What each member adds to its group, beyond the members before it. A group's members must be adjacent.

    Against each hypothesis, only the member that tells most against it counts. Shapes: (members, ..., K), (members,).
    """
    least = _against_the_likeliest(members)
    # A running minimum within each group: after each pass, every member has looked twice as far back.
    reach = 1
    while (together := np.flatnonzero(group[reach:] == group[:-reach])).size:
        least[together + reach] = np.minimum(least[together + reach], least[together])
        reach *= 2
    added = least.copy()
    follows = np.flatnonzero(group[1:] == group[:-1]) + 1
    added[follows] -= least[follows - 1]
    return _centred(added)


def discount(reports: Floats, reliability: Floats | float) -> Floats:
    """What a source's reports count for, given their sum if true: r·ℓ + (1 − r), with the largest of ℓ at 1."""
    return _centred(_trusted(_against_the_likeliest(reports), np.asarray(reliability)[..., None]))


def share_trusted(reports: Floats, reliability: Floats) -> Floats:
    """How much of the strength of each source's summed reports, (sources, K), is left by `discount`."""
    if_true, counted = np.ptp(reports, axis=1), np.ptp(discount(reports, reliability), axis=1)
    return np.where(if_true < 1e-9, reliability, counted / np.maximum(if_true, 1e-9))


def passed_on(reports: Floats, variance: Floats, reliability: Floats) -> Floats:
    """The share of an error in the sum of a source's reports that survives `discount`. `reports` are (sources, K).

    It is the slope across two standard errors either way, since at the sum itself the discount may be flat.
    """
    gaps = np.sort(-_against_the_likeliest(reports))[:, 1:]
    reach, trust = 2 * np.sqrt(np.maximum(variance, 1e-12))[:, None], reliability[:, None]

    def counted(gap: Floats) -> Floats:
        return -np.sign(gap) * _trusted(-abs(gap), trust)

    return ((counted(gaps + reach) - counted(gaps - reach)) / (2 * reach)).max(axis=1)


def _trusted(log_likelihoods: Floats, reliability: Floats) -> Floats:
    with np.errstate(divide="ignore"):  # a reliability of 0 or 1 has a log of −∞, which logaddexp takes
        return np.logaddexp(np.log(reliability) + log_likelihoods, np.log1p(-reliability))


def _against_the_likeliest(vectors: Floats) -> Floats:
    return vectors - vectors.max(axis=-1, keepdims=True)


def _centred(vectors: Floats) -> Floats:
    return vectors - vectors.mean(axis=-1, keepdims=True)
