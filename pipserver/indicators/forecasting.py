"""Where each result of each indicator would leave the adjusted posterior, by the rules that will count it.

All results are worked on at once, as the rows of one array. Vectors have one value for each active hypothesis.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipserver.indicators.stating import lacking
from pipserver.inference.combining import count_once, discount, share_trusted
from pipserver.inference.overlap import averaged_posterior, effective_size
from pipserver.inference.panel import Bools, Floats, Ints, mean_square
from pipserver.inference.sums import total
from pipserver.ledger.indicators import Catalogue
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.ledger.totals import TermArray, after_grouping


@dataclass(frozen=True)
class Likelihoods:
    """A catalogue as arrays."""

    starts: Ints  # each indicator's first row
    owner: Ints  # each row's indicator
    ln: Floats  # (results, K): the log of each chance, as it was stated
    chances: Floats  # the same chances, made to add up exactly
    strength: Floats  # for each result, the log of its largest ratio
    complete: Bools  # for each indicator, whether it has chances for every hypothesis. If not, its rows say nothing
    labels: list[str]  # of the groups
    group: Ints  # each indicator's place in `labels`, or −1
    source_names: list[str]
    source: Ints  # each indicator's place in `source_names`


@lru_cache(maxsize=32)
def likelihoods_of(catalogue: Catalogue, hypotheses: tuple[int, ...]) -> Likelihoods:
    indicators = catalogue.indicators
    sizes = np.array([len(one.results) for one in indicators], np.intp)
    starts, owner = sizes.cumsum() - sizes, np.arange(len(indicators)).repeat(sizes)
    complete = np.array([not lacking(one, hypotheses) for one in indicators], bool)
    stated = np.array([result.chances.get(n, 1.0) for one in indicators for result in one.results for n in hypotheses])
    stated = np.where(complete[owner, None], stated.reshape(-1, len(hypotheses)), 1.0)
    labels = {label: place for place, label in enumerate(sorted({one.group for one in indicators} - {""}))}
    source_names, source = np.unique(np.array([one.source for one in indicators], object), return_inverse=True)
    return Likelihoods(
        starts=starts,
        owner=owner,
        ln=np.log(stated),
        chances=stated / np.add.reduceat(stated, starts)[owner],
        strength=np.ptp(np.log(stated), axis=1),
        complete=complete,
        labels=list(labels),
        group=np.array([labels.get(one.group, -1) for one in indicators], np.intp),
        source_names=source_names.tolist(),
        source=source,
    )


@dataclass(frozen=True)
class Forecast:
    """What would follow from each result, if it were the next finding."""

    stated: Likelihoods
    open: Bools  # for each indicator, whether it can still be observed
    source: Ints  # each indicator's source among the scenario's, or −1
    tangled: Bools  # for each indicator, whether its group has to do with a rated source
    added: Floats  # (results, K): what each would add to the summed log likelihoods, after groups and sources
    now: Floats  # (K,): the present log probabilities
    after: Floats  # (results, K): those that each result would leave


def forecast(scenario: Scenario, catalogue: Catalogue, terms: TermArray) -> Forecast:
    """`terms` are those of all the scenario's data."""
    setup, stated = scenario.setup, likelihoods_of(catalogue, tuple(scenario.setup.active))
    still_open = stated.complete.copy()
    still_open[list(setup.findings)] = False
    rated = [-1 if (number := setup.find_source(name)) is None else number for name in stated.source_names]
    source = np.array(rated, np.intp)[stated.source]
    group_of = _groups_of_data(setup, catalogue, stated, terms)
    with_a_source = np.concatenate([stated.group[source >= 0], group_of[setup.source_of >= 0]])

    counted = after_grouping(terms, setup)[0][:, 1]
    parts = _parts(setup, stated, source, group_of, terms, counted)
    added, sizes = _after_discounting(setup, counted, parts, len(stated.owner))
    factors, weights = overlap_at(setup, sizes)
    # Laid out with the hypotheses first, as `averaged_posterior` works on it.
    weighed = setup.log_prior[:, None, None] + factors * (scenario.totals.adjusted + added).T.copy()[:, None]
    return Forecast(
        stated=stated,
        open=still_open,
        source=source,
        tangled=(stated.group >= 0) & np.isin(stated.group, with_a_source),
        added=added,
        now=setup.log_posteriors(scenario.totals.both)[1],
        after=averaged_posterior(np.moveaxis(weighed, 0, -1), weights),
    )


def overlap_at(setup: Setup, sizes: Floats) -> tuple[Floats, Floats]:
    """The values of τ if the scenario's data had these effective sizes, as (values, sizes), and their chances."""
    overlap = setup.overlap
    if not overlap.exponents:
        return np.outer(overlap.factors, np.ones(len(sizes))), np.array(overlap.weights)
    exponents, weights = np.array(overlap.exponents).T
    return np.exp(-np.outer(exponents, np.log(np.maximum(sizes, 1)))), weights


def _groups_of_data(setup: Setup, catalogue: Catalogue, stated: Likelihoods, terms: TermArray) -> Ints:
    """For each datum that counts, the place of the group in which a further finding would meet it, or −1."""
    places = {label: place for place, label in enumerate(stated.labels)}
    labels = {one.datum: catalogue.indicators[number].group for number, one in setup.findings.items()}
    labels |= setup.groups
    found = np.full(setup.size, -1)
    found[list(labels)] = [places.get(label, -1) for label in labels.values()]
    return np.where(terms["share"] > 0, found, -1)


class _Parts(NamedTuple):
    """The data that each result would count or recount: itself, and those in its group, from which it may take over."""

    result: Ints
    source: Ints
    before: Floats  # (parts, K): the log likelihoods that each adds now, if its source is honest
    after: Floats


def _parts(
    setup: Setup, stated: Likelihoods, source: Ints, group_of: Ints, terms: TermArray, counted: Floats
) -> _Parts:
    """Each result is put with a copy of its group, and every copy is then counted once."""
    results, group = np.arange(len(stated.owner)), stated.group[stated.owner]
    grouped = np.flatnonzero(group_of >= 0)
    result, place = np.nonzero(group[:, None] == group_of[grouped])
    data = grouped[place]

    result = np.concatenate([result, results])
    source = np.concatenate([setup.source_of[data], source[stated.owner]])
    strength = np.concatenate([np.ptp(terms["naive"][data], axis=1), stated.strength])
    alone = np.vstack([terms["adjusted"][data], stated.ln])
    before = np.vstack([counted[data], np.zeros_like(stated.ln)])
    # The same order as in the totals: the most reliable first, and then the strongest.
    order = np.lexsort((source, -strength, -np.append(setup.reliabilities, 1)[source], result))
    return _Parts(result[order], source[order], before[order], count_once(alone[order], result[order]))


class _Sums(NamedTuple):
    """Over the data of one source, or of none, as if it were honest. Each array has a row for each such sum."""

    ln: Floats  # (sums, K)
    roots: Floats  # of √q and of q, which give the effective number of data
    q: Floats

    @classmethod
    def of(cls, vectors: Floats, place: Ints, size: int) -> "_Sums":
        q = mean_square(vectors)
        return cls(total(place, vectors, size), total(place, np.sqrt(q), size), total(place, q, size))

    def trusted(self, reliability: Floats) -> "_Sums":
        if (reliability == 1).all():
            return self
        share = share_trusted(self.ln, reliability)
        return _Sums(discount(self.ln, reliability), self.roots * share, self.q * share**2)


def _after_discounting(setup: Setup, counted: Floats, parts: _Parts, results: int) -> tuple[Floats, Floats]:
    """What each result would add in all, and the effective number of data that it would leave.

    A part from a rated source adds only what that source still can. Place 0 is for the data that have none.
    """
    reliability = np.append(1, setup.reliabilities)
    now = _Sums.of(counted, 1 + setup.source_of, len(reliability))
    pairs, pair = np.unique(parts.result * len(reliability) + 1 + parts.source, return_inverse=True)
    result, source = np.divmod(pairs, len(reliability))
    lost, gained = (_Sums.of(vectors, pair, len(pairs)) for vectors in (parts.before, parts.after))
    then = _Sums(*(whole[source] - less + more for whole, less, more in zip(now, lost, gained, strict=True)))

    now, then = now.trusted(reliability), then.trusted(reliability[source])
    change = _Sums(*(total(result, new - old[source], results) for old, new in zip(now, then, strict=True)))
    return change.ln, effective_size(now.roots.sum() + change.roots, now.q.sum() + change.q)
