"""The running sums of a scenario's terms, with each group counted once and each source discounted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipserver.inference.combining import count_once, discount, passed_on
from pipserver.inference.panel import Floats, Ints
from pipserver.ledger.format import totals_type, widened
from pipserver.ledger.setup import Setup

TermArray = NDArray[Any]  # of `term_type`, one record a datum
Numbers = Sequence[int] | None  # which data some terms belong to, ascending; None for all


class Counted(NamedTuple):
    """The log likelihoods that reach the posteriors, and the doubt that goes with the adjusted ones."""

    both: Floats  # (2, K): naive, then adjusted
    swing: Floats
    spread: float
    allowance: float


@dataclass(frozen=True)
class Totals:
    """Plain sums, so that a change to a few data is a subtraction and an addition.

    Row 0 is for the data that have no source, and row n + 1 for the reports of source n, as if they were true.
    """

    rows: NDArray[Any]  # of `totals_type`
    reliability: Floats  # of each source

    @classmethod
    def zero(cls, k: int) -> "Totals":
        return cls(np.zeros(1, totals_type(k)), np.empty(0))

    @classmethod
    def read(cls, packed: bytes, setup: Setup) -> "Totals":
        dtype = totals_type(len(setup.active))
        return cls(np.frombuffer(widened(packed, 1 + len(setup.sources), dtype), dtype), setup.reliabilities)

    @classmethod
    def of(cls, terms: TermArray, setup: Setup, numbers: Numbers = None) -> "Totals":
        """`numbers` must hold whole groups."""
        both, weight = after_grouping(terms, setup, numbers)
        each = np.zeros(len(terms), totals_type(both.shape[-1]))
        each["both"] = both
        each["swing"] = terms["swing"] * weight[:, None]
        each["spread"] = terms["spread"] * weight**2
        each["allowance"] = terms["allowance"] * weight**2
        each["counted"] = terms["share"] > 0
        each["ratings"] = terms["raters"] * ~terms["excluded"]
        for flag in ("suspect", "excluded", "uncovered"):
            each[flag] = terms[flag]
        if setup.sources:
            sums = np.zeros((1 + len(setup.sources), each.itemsize // 8))
            np.add.at(sums, 1 + setup.source_of[_places(terms, numbers)], _as_table(each))
        else:
            sums = _as_table(each).sum(axis=0, keepdims=True)
        return cls(sums.view(each.dtype)[:, 0], setup.reliabilities)

    def changed(self, numbers: list[int], old: tuple[Setup, TermArray], new: tuple[Setup, TermArray]) -> "Totals":
        """With the part of these data replaced. `numbers` are the `affected_data`, and the terms are theirs."""
        (before, old_terms), (after, new_terms) = old, new
        if before.size != after.size:
            before = before.but(size=after.size)
        totals = Totals.of(new_terms, after, numbers)
        totals.sums[: len(self.rows)] += self.sums - Totals.of(old_terms, before, numbers).sums
        return totals

    @property
    def sums(self) -> Floats:
        return _as_table(self.rows)

    @cached_property
    def by_source(self) -> Floats:
        """What each source's reports count for: (sources, 2, K)."""
        return discount(self.rows["both"][1:], self.reliability[:, None])

    @cached_property
    def _counted(self) -> Counted:
        direct, reports = self.rows[0], self.rows[1:]
        if not len(reports):
            return Counted(direct["both"], direct["swing"], float(direct["spread"]), float(direct["allowance"]))
        share = passed_on(reports["both"][:, 1], reports["spread"] + reports["allowance"], self.reliability)
        return Counted(
            both=direct["both"] + self.by_source.sum(axis=0),
            swing=direct["swing"] + share @ reports["swing"],
            spread=float(direct["spread"] + share**2 @ reports["spread"]),
            allowance=float(direct["allowance"] + share**2 @ reports["allowance"]),
        )

    @property
    def both(self) -> Floats:
        """Naive, then adjusted, before any overlap is allowed for: (2, K)."""
        return self._counted.both

    @property
    def naive(self) -> Floats:
        return self.both[0]

    @property
    def adjusted(self) -> Floats:
        return self.both[1]

    @property
    def swing(self) -> Floats:
        return self._counted.swing

    @property
    def spread(self) -> float:
        return self._counted.spread

    @property
    def allowance(self) -> float:
        return self._counted.allowance

    @property
    def suspect(self) -> int:
        return self._count("suspect")

    @property
    def counted(self) -> int:
        return self._count("counted")

    @property
    def excluded(self) -> int:
        return self._count("excluded")

    @property
    def uncovered(self) -> int:
        return self._count("uncovered")

    @property
    def ratings(self) -> int:
        """Pairs of a datum and an analyst that count."""
        return self._count("ratings")

    def _count(self, field: str) -> int:
        return int(self.rows[field].sum())


def after_grouping(terms: TermArray, setup: Setup, numbers: Numbers = None) -> tuple[Floats, Floats]:
    """What each datum adds if its source is honest, as (data, 2, K), and the weight of its error in the range."""
    weight = terms["share"].copy()
    both = np.empty((len(terms), 2, terms["naive"].shape[1]))
    both[:, 0], both[:, 1] = terms["naive"], terms["adjusted"]
    both *= weight[:, None, None]
    if not setup.groups:
        return both, weight
    data = _places(terms, numbers)
    # The first method gave a group's members shares below 1, and those still stand in what was signed under it.
    members = np.flatnonzero((setup.group_of[data] >= 0) & (weight == 1))
    group, source = setup.group_of[data[members]], setup.source_of[data[members]]
    # The most reliable go first, so that doubt about a source touches only what it adds to them.
    reliability, strength = np.append(setup.reliabilities, 1)[source], np.ptp(both[members, 0], axis=1)
    order = np.lexsort((source, -strength, -reliability, group))
    members, group = members[order], group[order]
    both[members] = count_once(both[members], group)
    weight[members] = (np.diff(group, prepend=-1) != 0) | both[members, 1].any(axis=1)
    return both, weight


def contributions(terms: TermArray, setup: Setup) -> Floats:
    """What each of a scenario's data adds to its totals, as (data, naive or adjusted, K).

    A member of a group adds what it says beyond the stronger ones. A report adds what it says beyond its source's
    earlier reports.
    """
    both = after_grouping(terms, setup)[0]
    for source, data in setup.reports_of.items():
        so_far = discount(both[data].cumsum(axis=0), setup.sources[source].reliability)
        both[data] = np.diff(so_far, axis=0, prepend=0)
    return both


def as_far_as_trusted(terms: TermArray, setup: Setup) -> Floats:
    """Each datum's L″, with a doubted source's reports shrunk as their sum is.

    Overlap grows with the amount of evidence, and reports that count for next to nothing must not add to that.
    """
    adjusted = after_grouping(terms, setup)[0][:, 1]
    for source, data in setup.reports_of.items():
        if_true, reliability = adjusted[data].sum(axis=0), setup.sources[source].reliability
        is_neutral = np.ptp(if_true) < 1e-9
        adjusted[data] *= reliability if is_neutral else np.ptp(discount(if_true, reliability)) / np.ptp(if_true)
    return adjusted


def affected_data(before: Setup, after: Setup, changed: Iterable[int]) -> list[int]:
    """The data that count differently once these have new terms and the setup has changed so."""
    numbers = set(changed)
    for old, new in ((before.groups, after.groups), (before.reports, after.reports)):
        if old is not new:
            numbers.update(number for number, _ in old.items() ^ new.items())
    if before.sources is not after.sources and before.sources != after.sources:
        numbers.update(after.groups.keys() & after.reports.keys())  # reliability decides the order within a group
    changing = list(numbers)
    for setup in (before, after):
        for label in {setup.groups[number] for number in changing if number in setup.groups}:
            numbers.update(setup.members_of[label])
    return sorted(numbers)


def _as_table(rows: NDArray[Any]) -> Floats:
    """The same memory, as plain numbers."""
    return rows.view(float).reshape(len(rows), rows.itemsize // 8)


def _places(terms: TermArray, numbers: Numbers) -> Ints:
    return np.arange(len(terms)) if numbers is None else np.asarray(numbers, np.intp)
