"""Two statements of one estimate: what the later adds to the earlier, where it contradicts it, and both together."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pipserver.estimates.ratios import SAME, Interval, intervals_of, pair_of
from pipserver.ledger.rows import EstimateRow, Kind, Ratio, pack

AMENDED = "Amended by importing"  # how the reason for a correction begins, when a file gives none of its own


class Difference(NamedTuple):
    added: list[Ratio]  # the stored estimate has no such ratio, or no interval round it
    contrary: list[Ratio]  # it gives another value, directly or by implication


def implied(ratios: Sequence[Ratio], start: int) -> dict[int, float]:
    """The log likelihood of each hypothesis that the ratios link to `start`, relative to it."""
    found = {start: 0.0}
    while True:
        reached = len(found)
        for hypothesis, versus, ln, _ in ratios:
            if versus in found:
                found.setdefault(hypothesis, found[versus] + ln)
            elif hypothesis in found:
                found[versus] = found[hypothesis] - ln
        if len(found) == reached:
            return found


def compared(given: EstimateRow, stored: EstimateRow) -> Difference:
    old, old_intervals, new_intervals = stored.unpacked(), _intervals(stored), _intervals(given)
    direct = {(r.hypothesis, r.versus): r.ln for r in old} | {(r.versus, r.hypothesis): -r.ln for r in old}
    found = Difference([], [])
    for ratio in given.unpacked():
        pair = ratio.hypothesis, ratio.versus
        ln = direct[pair] if pair in direct else implied(old, ratio.versus).get(ratio.hypothesis)
        interval, old_interval = new_intervals.get(pair), old_intervals.get(pair)
        if ln is None:
            found.added.append(ratio)
        elif _differ([ratio.ln], [ln]) or (interval and old_interval and _differ(interval, old_interval)):
            found.contrary.append(ratio)
        elif interval and not old_interval:
            found.added.append(ratio)
    return found


def says_nothing_new(given: EstimateRow, versions: Iterable[EstimateRow]) -> bool:
    """Whether one of these versions already holds the given ratios. Notes are left aside."""
    return any(
        (given.ratios, given.intervals) == (stored.ratios, stored.intervals) or not any(compared(given, stored))
        for stored in versions
    )


def has_note(stored: EstimateRow, note: str) -> bool:
    """An estimate that came in several rows has a line of its note from each."""
    return set(note.splitlines()) <= set(stored.note.splitlines())


def without_outdated(given: EstimateRow, versions: Sequence[EstimateRow], *, amending: bool) -> EstimateRow:
    """`given` without what an earlier version of the sitting said, and a later one put right.

    A file that is older than a correction must not undo it. Amending can go back only on an earlier amendment.
    """

    def was_put_right(agreeing: list[int]) -> bool:
        if not agreeing or agreeing[-1] == len(versions) - 1:
            return False
        return not (amending and versions[agreeing[-1] + 1].reason.startswith(AMENDED))

    if len(versions) == 1:
        return given
    disputed = [{*added, *contrary} for added, contrary in (compared(given, version) for version in versions)]
    current = [
        ratio
        for ratio in given.unpacked()
        if not was_put_right([place for place, ratios in enumerate(disputed) if ratio not in ratios])
    ]
    old_note = was_put_right([place for place, version in enumerate(versions) if has_note(version, given.note)])
    return with_ratios(given, current, _intervals(given))._replace(note="" if old_note else given.note)


def merged(given: EstimateRow, stored: EstimateRow) -> EstimateRow | None:
    """`given` as the next version of `stored`, keeping what it neither restates nor implies. None if it is no news."""
    added, contrary = compared(given, stored)
    new_note = not has_note(stored, given.note)
    if not (added or contrary or new_note):
        return None
    if contrary:
        ratios = given.unpacked()
        ratios += [old for old in stored.unpacked() if old.hypothesis not in implied(ratios, old.versus)]
    else:
        ratios = completed(stored, added)
    # An interval belongs to the value that it was given with.
    restated = set(map(pair_of, contrary))
    intervals = {pair: ends for pair, ends in _intervals(stored).items() if frozenset(pair) not in restated}
    kind = Kind.CORRECTION if contrary or (new_note and stored.note) else Kind.COMPLETION
    return with_ratios(given, ratios, intervals | _intervals(given))._replace(
        repeat=stored.repeat, kind=kind.value, note=given.note if new_note else stored.note
    )


def completed(stored: EstimateRow, ratios: Iterable[Ratio]) -> list[Ratio]:
    """The stored ratios, then those of `ratios` that compare other pairs."""
    old = stored.unpacked()
    pairs = set(map(pair_of, old))
    return old + [ratio for ratio in ratios if pair_of(ratio) not in pairs]


def with_ratios(
    row: EstimateRow, ratios: Sequence[Ratio], intervals: dict[tuple[int, int], Interval] | None = None
) -> EstimateRow:
    bounds = [intervals.get((ratio.hypothesis, ratio.versus)) for ratio in ratios] if intervals else []
    return row._replace(**pack(ratios, bounds)._asdict())


def _intervals(row: EstimateRow) -> dict[tuple[int, int], Interval]:
    """By (hypothesis, versus), either way round."""
    found = {}
    if row.intervals is not None:
        for ratio, interval in zip(row.unpacked(), intervals_of(row), strict=True):
            if interval:
                low, high = found[ratio.hypothesis, ratio.versus] = interval
                found[ratio.versus, ratio.hypothesis] = -high, -low
    return found


def _differ(one: Sequence[float], other: Sequence[float]) -> bool:
    return any(abs(first - second) > SAME for first, second in zip(one, other, strict=True))
