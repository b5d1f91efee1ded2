"""A last check on the size of L″, from which way the data point.

If L″ is right, a datum of that size points at the true hypothesis with a known frequency: softmax(L″). That gives a
likelihood for any change to L″. A resolved scenario names its true hypothesis; an open one sums over all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pipserver.inference.panel import Floats, Ints, mean_square
from pipserver.inference.posterior import log_posterior
from pipserver.inference.sums import total

RESOLVED_FROM = 5  # scenarios
EASED_FROM = 30
MOST_DATA = 40  # A scenario counts for at most this many data, in case they are not independent.


@dataclass(frozen=True)
class Outcomes:
    """The data that were corrected by the full model, in one panel."""

    scenario: Ints
    naive: Floats
    adjusted: Floats
    truth: Ints  # per scenario


def fit_stretch(samples: Sequence[Outcomes], doubt: float) -> tuple[float, float] | None:
    """The factor on L″ that resolved scenarios call for and the variance of its log, or None with too few of them.

    `doubt` is that variance beforehand.
    """
    ln = np.linspace(-1, 1, 41) * min(6 * doubt**0.5, 1.5)
    likelihood, resolved = _likelihoods(samples, ln, lambda sample, x: np.exp(x) * sample.adjusted, open_too=False)
    if resolved < RESOLVED_FROM:
        return None
    chance = np.exp(log_posterior(-(ln**2) / (2 * doubt), likelihood))
    return float(np.exp(chance @ ln)), float(chance @ ln**2 - (chance @ ln) ** 2)


def fit_easing(samples: Sequence[Outcomes]) -> float:
    """How far to go back from L″ towards L′: 0, unless many scenarios show that the correction leaves too little.

    A team that understates its evidence is made worse by any shrinking, and nothing in its spread reveals that.
    """
    shares = np.linspace(0, 1, 6)
    likelihood, scenarios = _likelihoods(
        samples, shares, lambda sample, x: sample.adjusted + x * (sample.naive - sample.adjusted), open_too=True
    )
    gain = likelihood.max() - likelihood[0]
    if scenarios < EASED_FROM or gain < 2.5:
        return 0.0
    # From the first sign of it at 2.5 to sure at 5, so that one more estimate cannot make every posterior jump.
    return float(np.exp(log_posterior(np.zeros(len(shares)), likelihood)) @ shares * min((gain - 2.5) / 2.5, 1))


def _likelihoods(
    samples: Sequence[Outcomes], values: Floats, change: Callable[[Outcomes, float], Floats], *, open_too: bool
) -> tuple[Floats, int]:
    """The log likelihood of each value of a change to L″, and the number of scenarios that it rests on."""
    likelihood, scenarios = np.zeros(len(values)), 0
    for sample in samples:
        count, resolved = np.bincount(sample.scenario, minlength=len(sample.truth)), sample.truth >= 0
        weight = (count > 0) * (resolved | open_too) * MOST_DATA / np.maximum(count, MOST_DATA)
        if open_too:  # Scenarios that are settled either way must not outvote those that the change would sway.
            weight = weight * 4 / np.maximum(total(sample.scenario, mean_square(sample.adjusted), len(count)), 4)
        scenarios += int(np.count_nonzero(weight))
        for index, value in enumerate(values if weight.any() else ()):
            # One wild datum must not decide the matter, so each has at least one chance in a hundred.
            pointing = np.log(
                0.99 * np.exp(log_posterior(np.zeros(1), change(sample, value))) + 0.01 / sample.naive.shape[1]
            )
            sums = total(sample.scenario, pointing, len(count))
            each = np.where(resolved, sums[np.arange(len(count)), sample.truth], np.logaddexp.reduce(sums, axis=1))
            likelihood[index] += weight @ each
    return likelihood, scenarios
