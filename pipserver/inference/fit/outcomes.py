"""Checks on the size of L″ and of its sum, from which way the data point and how scenarios turned out.

If L″ is right, a datum of that size points at the true hypothesis with a known frequency, softmax(L″), and so does the
sum of a scenario's data. The first gives a likelihood for the team's scale, and the second one for overlap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pipserver.inference.fit.analysts import phase_in
from pipserver.inference.model.correction import TIMID, Correction
from pipserver.inference.overlap import LONE, Overlap, effective_size
from pipserver.inference.panel import Bools, Floats, Ints, Panel, mean_square
from pipserver.inference.posterior import log_posterior
from pipserver.inference.sums import blocks, normalised, total

MOST_DATA = 40  # A scenario counts for at most this many data, in case they are not independent.
DATUM_WEIGHT = 0.5  # Data that overlap repeat each other's word on the scale, so each counts for this much of one.

SUSPICION = 0.15  # the chance beforehand that scale, or overlap, is amiss; so low that learning costs little when not
SURPRISE = 1e-4  # No outcome counts as less likely than this, in case it was recorded wrongly.

# The values to choose among, and how likely each is if something is amiss.
_LN_STRETCH = np.arange(-12, 13) / 10
_STRETCH_SHAPE = np.exp(-((_LN_STRETCH / 0.5) ** 2) / 2)
EXPONENTS = np.linspace(0, 1, 21)  # τ = n^−exponent: n data that are all one finding have τ = 1/n
_EXPONENT_SHAPE = EXPONENTS**3 * (1.05 - EXPONENTS)  # slight overlap does little harm, and is hard to tell from luck


@dataclass(frozen=True)
class Cases:
    """Scenarios with the same number of hypotheses, as they stand before any outcome is used."""

    # Per scenario.
    team: Ints
    log_prior: Floats  # (scenarios, K)
    total: Floats  # (scenarios, K): the summed log likelihoods, after groups and sources
    truth: Ints  # −1 while unresolved

    # Per datum.
    scenario: Ints
    adjusted: Floats  # (data, K): L″, or zeros if it does not count
    estimated: Bools  # it rests on analysts' estimates and on no pin, so their scale bears on it

    # Per scenario: how many past cases were held out when its playbook was learned, and their `overlap_support`.
    held_out: Floats | float = 0.0
    support: Floats | float = 0.0


def learn_from_outcomes(panels: Sequence[Cases], teams: int) -> list[list[tuple[float, Overlap]]]:
    """For each scenario of each panel, its stretch and its overlap, from the outcomes of its team's other scenarios."""
    sizes = [_effective_size(cases) for cases in panels]

    def from_others(tables: list[Floats]) -> list[Floats]:
        """For each scenario, the sum of these rows over the rest of its team."""
        pairs = list(zip(panels, tables, strict=True))
        of_teams = np.sum([total(cases.team, table, teams) for cases, table in pairs], axis=0)
        return [of_teams[cases.team] - table for cases, table in pairs]

    counts = from_others([_counts(cases, size) for cases, size in zip(panels, sizes, strict=True)])
    for_stretch = from_others([_stretch_likelihoods(cases) for cases in panels])
    for_overlap = from_others([_overlap_likelihoods(cases, size) for cases, size in zip(panels, sizes, strict=True)])
    return list(map(_learn, panels, sizes, counts, for_stretch, for_overlap))


def _learn(
    cases: Cases, size: Floats, counts: Floats, for_stretch: Floats, for_overlap: Floats
) -> list[tuple[float, Overlap]]:
    """The expected stretch of each scenario, and given that, the chance of each τ."""
    resolved, telling = counts.T
    stretch = np.exp(_posterior(_LN_STRETCH, _STRETCH_SHAPE, resolved, for_stretch) @ _LN_STRETCH)
    overlaps = learn_overlaps(telling + cases.held_out, _at_stretch(for_overlap, stretch) + cases.support)
    return list(zip(stretch.tolist(), map(Overlap.at_size, overlaps, size.tolist()), strict=True))


def learn_overlaps(cases: Floats, support: Floats) -> list[Overlap]:
    """For each row of `support`, (…, exponents), which rests on so many `cases`. None has been given its size yet."""
    chances = _posterior(EXPONENTS, _EXPONENT_SHAPE, cases, support)
    chances = np.where(chances > 1e-4, chances, 0)
    chances /= chances.sum(axis=1, keepdims=True)
    exponents = EXPONENTS.round(2).tolist()
    return [
        Overlap(cases=count, exponents=tuple(compress(zip(exponents, row, strict=True), row)) if row[0] < 1 else ())
        for count, row in zip(cases.round().astype(int).tolist(), chances.tolist(), strict=True)
    ]


def overlap_support(log_prior: Floats, totals: Floats, size: Floats, truth: Ints) -> Floats:
    """(cases, …, exponents): the log chance that the posterior gives to what happened, under each exponent.

    `totals` are summed log likelihoods, (cases, …, K). `log_prior` broadcasts to them, and `size` to (cases, …).
    """
    tau = np.maximum(size, 1)[..., None] ** -EXPONENTS
    log_p = log_posterior(log_prior[..., None, :], totals[..., None, :] * tau[..., None])
    return np.logaddexp(log_p[np.arange(len(truth)), ..., truth], np.log(SURPRISE))


def _posterior(values: Floats, shape: Floats, cases: Floats, likelihood: Floats) -> Floats:
    """(scenarios, values). A value of 0 means that nothing is amiss, and suspicion phases in with the cases."""
    suspicion = SUSPICION * phase_in(cases)[:, None]
    prior = (1 - suspicion) * (values == 0) + suspicion * shape / shape.sum()
    with np.errstate(divide="ignore"):
        return normalised(np.log(prior) + likelihood)


def _counts(cases: Cases, size: Floats) -> Floats:
    """(scenarios, 2): 1 if its outcome tells of the scale, and 1 if of overlap, which a lone datum cannot show."""
    return 1.0 * ((cases.truth >= 0)[:, None] & (size[:, None] > [0, LONE]))


def _effective_size(cases: Cases) -> Floats:
    size, q = len(cases.truth), mean_square(cases.adjusted)
    return effective_size(total(cases.scenario, np.sqrt(q), size), total(cases.scenario, q, size))


def _stretch_likelihoods(cases: Cases) -> Floats:
    """(scenarios, stretches): how likely its data were to point as they did. It is 0 for an unresolved scenario."""
    size, data = len(cases.truth), cases.estimated & (cases.truth >= 0)[cases.scenario] & cases.adjusted.any(axis=1)
    scenario, adjusted = cases.scenario[data], cases.adjusted[data]
    true = np.arange(len(scenario)), cases.truth[scenario]
    table = np.array([total(scenario, _pointing(np.exp(ln) * adjusted)[true], size) for ln in _LN_STRETCH]).T
    # A ratio points the right way as often as it claims only if every hypothesis comes true equally often. A finding
    # that is nearly always absent, in cases that are nearly always harmless, would otherwise seem understated.
    rarity = np.exp(cases.log_prior.min(axis=1) - cases.log_prior[np.arange(size), cases.truth])
    return table * (DATUM_WEIGHT * rarity * _share_counted(scenario, size))[:, None]


def _overlap_likelihoods(cases: Cases, size: Floats) -> Floats:
    """(scenarios, stretches × exponents): the log chance that the posterior gave to what happened, or 0 if open."""
    estimated = total(cases.scenario[cases.estimated], cases.adjusted[cases.estimated], len(size))
    table = np.zeros((len(size), len(_LN_STRETCH), len(EXPONENTS)))
    resolved, is_estimated = (cases.truth >= 0) & (size > 0), estimated.any(axis=1)
    # A scenario of known ratios alone is the same at every stretch, so one is enough.
    for wanted, ln_stretch in ((resolved & is_estimated, _LN_STRETCH), (resolved & ~is_estimated, np.zeros(1))):
        for at in blocks(wanted.nonzero()[0], len(ln_stretch) * len(EXPONENTS) * cases.total.shape[1]):
            totals = cases.total[at, None] + np.expm1(ln_stretch)[:, None] * estimated[at, None]
            table[at] = overlap_support(cases.log_prior[at, None], totals, size[at, None], cases.truth[at])
    return table.reshape(len(size), -1)


def _at_stretch(table: Floats, stretch: Floats) -> Floats:
    """(scenarios, exponents), interpolated from (scenarios, stretches × exponents)."""
    table = table.reshape(len(stretch), len(_LN_STRETCH), len(EXPONENTS))
    place = np.interp(np.log(stretch), _LN_STRETCH, np.arange(len(_LN_STRETCH)))
    weight = np.maximum(1 - np.abs(place[:, None] - np.arange(len(_LN_STRETCH))), 0)
    return np.einsum("ns,nse->ne", weight, table)


def signs_of_timidity(panel: Panel, made: Correction) -> Floats:
    """For each scenario, the log likelihood ratio that its data agree as they would if L″ were too small."""
    size, scenario, adjusted = len(panel.pins), panel.scenario[made.free], made.adjusted[made.free]
    right, timid = (np.logaddexp.reduce(total(scenario, _pointing(by * adjusted), size), axis=1) for by in (1, TIMID))
    # Scenarios that are settled either way must not outvote those that the change would sway.
    unsettled = 4 / np.maximum(total(scenario, mean_square(adjusted), size), 4)
    return (timid - right) * unsettled * _share_counted(scenario, size)


def fit_easing(signs: Floats) -> Floats:
    """The share of its shrinking that each team is spared, from the sum of its `signs_of_timidity`.

    A team that understates its evidence is made worse by any shrinking, and nothing in its spread reveals that.
    """
    return np.clip((signs - 1.5) / 3, 0, 1)  # gradually, so that one more estimate cannot make every posterior jump


def _share_counted(scenario: Ints, size: int) -> Floats:
    return MOST_DATA / np.maximum(np.bincount(scenario, minlength=size), MOST_DATA)


def _pointing(adjusted: Floats) -> Floats:
    """(data, K): the log chance that a datum points as it does, under each hypothesis.

    One wild datum must not decide the matter, so each has at least one chance in a hundred.
    """
    by_column = np.ascontiguousarray(adjusted.T)
    weight = np.exp(by_column - by_column.max(axis=0))
    return np.log(0.99 * weight / weight.sum(axis=0) + 0.01 / len(weight)).T
