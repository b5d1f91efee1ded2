"""Checking the ratios of one estimate against a scenario, and reading them back."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from pipserver.errors import Invalid
from pipserver.ledger.format import INTERVAL
from pipserver.ledger.rows import EstimateRow, Ratio
from pipserver.ledger.setup import Setup
from pipserver.notation.display import likelier, times
from pipserver.notation.ratios import as_typed, check_interval, parse_ratio, split_interval

SAME = 1e-9  # in logs: 1/3 and 0.333333333333 are one ratio

Interval = tuple[float, float]  # the logs of a known ratio's 95% bounds


class Given(NamedTuple):
    """P(datum | hypothesis) / P(datum | versus), all as typed."""

    hypothesis: str
    versus: str
    lr: str
    low: str = ""  # a known ratio may have a 95% interval
    high: str = ""


def pair_of(ratio: Ratio) -> frozenset[int]:
    """The same for a ratio and its inverse."""
    return frozenset((ratio.hypothesis, ratio.versus))


def clean_ratios(setup: Setup, given: Sequence[Given]) -> list[Ratio]:
    ratios: dict[frozenset[int], Ratio] = {}
    faults: dict[str, str] = {}
    for place, one in enumerate(given):
        try:
            ratio = _clean(setup, one, f"ratios.{place}")
        except Invalid as invalid:
            faults |= invalid.fields
            continue
        if ratios.setdefault(pair_of(ratio), ratio) is not ratio:
            faults[f"ratios.{place}.versus"] = "This pair of hypotheses already has a ratio in this estimate."
    if faults:
        raise Invalid(faults)
    return list(ratios.values())


def _clean(setup: Setup, given: Given, field: str) -> Ratio:
    hypothesis = setup.hypothesis_named(given.hypothesis, f"{field}.hypothesis")
    versus = setup.hypothesis_named(given.versus, f"{field}.versus")
    if hypothesis == versus:
        raise Invalid({f"{field}.versus": "A ratio compares two different hypotheses."})
    return Ratio(hypothesis, versus, _parsed(given.lr, f"{field}.lr"), as_typed(given.lr))


def _parsed(text: str, field: str) -> float:
    try:
        return parse_ratio(text)
    except ValueError as fault:
        raise Invalid({field: str(fault)}) from None


def clean_interval(given: Given, ratio: Ratio, field: str) -> Interval | None:
    ends = {f"{field}.low": given.low.strip(), f"{field}.high": given.high.strip()}
    if not any(ends.values()):
        return None
    if not all(ends.values()):
        raise Invalid({end: "Give both ends of the 95% interval, or neither." for end in ends if not ends[end]})
    low, high = (_parsed(text, end) for end, text in ends.items())
    try:
        check_interval(ratio.ln, low, high)
    except ValueError as fault:
        raise Invalid({f"{field}.{'low' if low > ratio.ln else 'high'}": str(fault)}) from None
    return low, high


def with_interval_apart(given: Given, field: str) -> Given:
    """For a ratio that was typed with its interval, as in `3.4 (2.4–4.8)`."""
    if given.low.strip() or given.high.strip():
        return given
    try:
        return Given(given.hypothesis, given.versus, *split_interval(given.lr))
    except ValueError as fault:
        raise Invalid({f"{field}.lr": str(fault)}) from None


def intervals_of(row: EstimateRow) -> list[Interval | None]:
    """One for each of the row's ratios."""
    if row.intervals is None:
        return [None] * len(row.unpacked())
    return [None if math.isnan(low) else (low, high) for low, high in np.frombuffer(row.intervals, INTERVAL).tolist()]


def bounds_as_text(interval: Interval | None) -> tuple[str, str]:
    """The two ends as a form shows them, or two blanks."""
    return (f"{math.exp(interval[0]):.12g}", f"{math.exp(interval[1]):.12g}") if interval else ("", "")


def in_words(setup: Setup, ratios: Sequence[Ratio], intervals: Sequence[Interval | None] = ()) -> str:
    names = [f"“{hypothesis.name}”" for hypothesis in setup.hypotheses]
    return "; ".join(
        likelier(ratio.ln, names[ratio.hypothesis], names[ratio.versus]) + _interval_in_words(ratio, interval)
        for ratio, interval in zip_longest(ratios, intervals)
    )


def _interval_in_words(ratio: Ratio, interval: Interval | None) -> str:
    if interval is None:
        return ""
    low, high = interval
    if ratio.ln < 0 and times(ratio.ln) != "1":  # the words put the likelier hypothesis first
        low, high = -high, -low
    ends = (times(end) if end >= 0 else f"{math.exp(end):.3g}" for end in (low, high))
    return f" (95% interval {' to '.join(ends)})"
