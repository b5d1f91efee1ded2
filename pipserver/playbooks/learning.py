"""A playbook from past cases: priors and chances from their counts, and overlap from each case held out in turn."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pipserver.indicators.repetition import learn_repeats
from pipserver.inference.fit.outcomes import overlap_support
from pipserver.inference.overlap import effective_size
from pipserver.inference.panel import Floats, Ints, mean_square
from pipserver.ledger.indicators import Catalogue, Indicator, Result
from pipserver.ledger.setup import HeldOut, Hypothesis
from pipserver.playbooks.contents import Contents, matching_numbers, renumbered_decisions
from pipserver.playbooks.recognising import fingerprint

ADDED = 0.5  # to every count (Jeffreys's prior), so that a result that was never seen rules nothing out


class PastCases(NamedTuple):
    hypotheses: list[str]
    indicators: dict[str, list[str]]  # the names of each one's results
    outcomes: Ints  # for each case, a place in `hypotheses`
    results: Ints  # (cases, indicators): a place among that indicator's results, or −1 where it was not done
    names: Sequence[str] = ()  # of the cases, if the table has them


def learn(name: str, past: PastCases) -> Contents:
    k = len(past.hypotheses)
    cases_of = np.bincount(past.outcomes, minlength=k)
    counts = [
        count_results(column, past.outcomes, len(results), k)
        for column, results in zip(past.results.T, past.indicators.values(), strict=True)
    ]
    counted = Catalogue.of(map(_indicator, past.indicators, past.indicators.values(), counts))
    contents = Contents.new(name, list(map(Hypothesis, past.hypotheses, cases_of.tolist())))
    contents = contents.with_indicators(learn_repeats(counted, range(k), past.results, past.outcomes))
    contents = contents.with_held_out(_held_out(past, counts, contents.setup.log_prior))
    return contents._replace(learned_from=b"".join(sorted(_fingerprints(past))))


def _fingerprints(past: PastCases) -> Iterable[bytes]:
    for name, outcome, places in zip(past.names, past.outcomes.tolist(), past.results.tolist(), strict=False):
        row = zip(past.indicators.items(), places, strict=True)
        found = ((indicator, results[place]) for (indicator, results), place in row if place >= 0)
        yield fingerprint(name, past.hypotheses[outcome], found)


def relearned(old: Contents, learned: Contents) -> Contents:
    """What was learned anew, with all from the old version that past cases cannot tell: decisions, costs and words."""

    def described(indicator: Indicator) -> Indicator:
        if (number := old.catalogue.find(indicator.name)) is None:
            return indicator
        was = old.catalogue.indicators[number]
        return replace(indicator, description=was.description, cost=was.cost, source=was.source, group=was.group)

    numbers, hypotheses = matching_numbers(old.setup, learned.setup), list(learned.setup.hypotheses)
    for was, number in numbers.items():
        hypotheses[number] = replace(hypotheses[number], description=old.setup.hypotheses[was].description)
    return learned.with_indicators(map(described, learned.catalogue.indicators)).but(
        description=old.setup.description,
        hypotheses=hypotheses,
        decisions=renumbered_decisions(old.setup.decisions, numbers),
        sources=old.setup.sources,
    )


def count_results(results: Ints, outcomes: Ints, kinds: int, k: int) -> Ints:
    """(results, K): in how many cases with each outcome one indicator had each result."""
    done = results >= 0
    return np.bincount(results[done] * k + outcomes[done], minlength=kinds * k).reshape(kinds, k)


def _indicator(name: str, results: list[str], counts: Ints) -> Indicator:
    """Each chance is the mean of its beta distribution, and its interval holds the central 95% of that."""
    from scipy.special import betaincinv  # slow to load

    seen = counts + ADDED
    others = seen.sum(axis=0) - seen
    figures = np.stack([seen / (seen + others), betaincinv(seen, others, 0.025), betaincinv(seen, others, 0.975)], -1)

    def result(name: str, row: list[list[float]]) -> Result:
        chances, lows, highs = ([float(f"{value:.4g}") for value in column] for column in zip(*row, strict=True))
        return Result(name, dict(enumerate(chances)), dict(enumerate(zip(lows, highs, strict=True))))

    return Indicator(name, list(map(result, results, figures.tolist())))


def _held_out(past: PastCases, counts: list[Ints], log_prior: Floats) -> HeldOut:
    """Judges each case by the counts of all the others, so that no case vouches for chances that it helped to make."""
    cases, k = len(past.outcomes), len(past.hypotheses)
    totals, sum_of_roots, sum_of_q = np.zeros((cases, k)), np.zeros(cases), np.zeros(cases)
    for results, table in zip(past.results.T, counts, strict=True):
        done = np.flatnonzero(results >= 0)
        itself = np.eye(k)[past.outcomes[done]]
        ln = np.log((table[results[done]] - itself + ADDED) / (table.sum(axis=0) - itself + ADDED * len(table)))
        ln -= ln.mean(axis=1, keepdims=True)
        q = mean_square(ln)
        totals[done] += ln
        sum_of_roots[done] += np.sqrt(q)
        sum_of_q[done] += q
    size = effective_size(sum_of_roots, sum_of_q)
    support = sum(
        overlap_support(log_prior, totals[some], size[some], past.outcomes[some]).sum(axis=0)
        for some in np.array_split(np.arange(cases), 1 + cases // 2_000)  # a piece at a time, to bound the memory
    )
    return HeldOut(int((past.results >= 0).any(axis=1).sum()), (support - np.max(support)).round(2).tolist())
