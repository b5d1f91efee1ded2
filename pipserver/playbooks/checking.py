"""Whether a playbook's indicators behave in its resolved cases as their stated chances say."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.db.tables.ledger import scenarios
from pipserver.ledger.indicators import Indicator, Result, catalogue_of
from pipserver.ledger.scenario import load_all, supervised_by
from pipserver.notation.display import count
from pipserver.notation.names import name_key
from pipserver.playbooks.versions import Playbook

FALSE_ALARMS = 0.05  # the most often that a playbook whose figures are all right has any indicator marked
_EXACT = 1e9  # the number of cases that a chance without an interval is taken to rest on


class Comparison(NamedTuple):
    """One result under one hypothesis: as stated, and as it turned out."""

    result: str
    hypothesis: str
    stated: float
    seen: int
    cases: int  # with that outcome, in which the indicator was observed
    p_value: float

    @property
    def sentence(self) -> str:
        often = f"{self.seen:,} of {count(self.cases, 'case')} ({100 * self.seen / self.cases:.3g}%)"
        stated = f"The playbook says {100 * self.stated:.3g}%."
        return f"When “{self.hypothesis}” was true, the result was “{self.result}” in {often}. {stated}"


class Behaviour(NamedTuple):
    indicator: str
    cases: int
    furthest: Comparison  # from what is stated
    unlike: bool  # that is more than chance explains


def check_indicators(conn: Connection, actor: Actor, playbook: Playbook) -> list[Behaviour]:
    """For each indicator that was observed in the resolved cases that the actor supervises. The oddest come first."""
    seen = _count_findings(conn, actor, playbook)
    compared = {one.name: _compare(playbook, one, seen) for one in playbook.catalogue.indicators}
    # With two results, one count fixes the other, so they make a single test.
    tests = sum(len(own) // 2 if len({one.result for one in own}) == 2 else len(own) for own in compared.values())
    found = []
    for name, comparisons in compared.items():
        if comparisons:
            furthest = min(
                comparisons, key=lambda one: (round(np.log(one.p_value), 6), one.stated - one.seen / one.cases)
            )
            cases = sum(one.seen for one in comparisons)
            found.append(Behaviour(name, cases, furthest, furthest.p_value < FALSE_ALARMS / tests))
    return sorted(found, key=lambda one: one.furthest.p_value)


def headline(found: list[Behaviour]) -> str:
    if not found:
        return "There is nothing to check yet. That takes resolved cases that the playbook was not learned from."
    checked = f"Of {count(len(found), 'indicator')} observed in resolved cases"
    if unlike := sum(one.unlike for one in found):
        return f"{checked}, {count(unlike, 'behaves', 'behave')} unlike the stated chances."
    return f"{checked}, none differs from the stated chances by more than luck could explain."


def _count_findings(conn: Connection, actor: Actor, playbook: Playbook) -> Counter[tuple[str, ...]]:
    """By the keys of the indicator, its result and the outcome, which hold across versions."""
    named: Counter[tuple[str, ...]] = Counter()
    for case in load_all(conn, playbook.its_cases, scenarios.c.status == "resolved", supervised_by(actor)):
        setup = case.setup
        if setup.truth is None or setup.stands_alone or setup.past_case:
            continue
        indicators, outcome = catalogue_of(conn, setup).indicators, setup.hypotheses[setup.truth].name
        named.update(
            (indicators[number].name, indicators[number].results[finding.result].name, outcome)
            for number, finding in setup.findings.items()
            if finding.datum not in setup.excluded_data
        )
    keyed: Counter[tuple[str, ...]] = Counter()
    for names, times in named.items():
        keyed[tuple(map(name_key, names))] += times
    return keyed


def _compare(playbook: Playbook, indicator: Indicator, seen: Counter[tuple[str, ...]]) -> list[Comparison]:
    comparisons = []
    for number in indicator.results[0].chances:
        hypothesis = playbook.setup.names[number]
        counts = [seen[name_key(indicator.name), name_key(one.name), name_key(hypothesis)] for one in indicator.results]
        if cases := sum(counts):
            for result, times in zip(indicator.results, counts, strict=True):
                stated = result.chances[number]
                p_value = _p_value(times, cases, stated, _cases_behind(indicator, result, number))
                comparisons.append(Comparison(result.name, hypothesis, stated, times, cases, p_value))
    return comparisons


def _cases_behind(indicator: Indicator, result: Result, hypothesis: int) -> float:
    """How many cases would give a chance the interval that is stated for it.

    An interval on LR+ or LR− does not say which of the two chances is in doubt, so each may have all of it.
    """
    chance = result.chances[hypothesis]
    if bounds := result.intervals.get(hypothesis):
        deviation = (bounds[1] - bounds[0]) / 3.92
    else:
        on_ratios = [(one.chances[hypothesis], one.ratio_interval) for one in indicator.results if one.ratio_interval]
        deviation = min((own * np.log(high / low) / 3.92 for own, (low, high) in on_ratios), default=0)
    return float(np.clip(chance * (1 - chance) / max(deviation**2, 1e-300) - 1, 1, _EXACT))


def _p_value(seen: int, cases: int, chance: float, behind: float) -> float:
    """The two-sided chance of a count so far out, by the beta-binomial distribution."""
    from scipy.special import betaln  # slow to load

    counts, (a, b) = np.arange(cases + 1), (chance * behind, max(1 - chance, 1e-12) * behind)
    ways = -np.log(cases + 1) - betaln(counts + 1, cases - counts + 1)
    mass = np.exp(ways + betaln(counts + a, cases - counts + b) - betaln(a, b))
    return float(np.clip(2 * min(mass[: seen + 1].sum(), mass[seen:].sum()), 1e-300, 1))
