"""Which stored estimate a row of a file means, and what it says that is new."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pipserver.imports.planning.sittings import AMENDING
from pipserver.imports.planning.times import same_moment
from pipserver.ledger.rows import EstimateRow, Kind, Ratio

_SAME = 1e-9  # in logs: 1/3 and 0.333333333333 are one ratio

LATER = (Kind.REPEAT, Kind.REVISION)

History = dict[int, list[EstimateRow]]  # one analyst on one datum: by repeat, each version of that sitting


class Draft(NamedTuple):
    new: EstimateRow
    numbered: bool  # the file gave its repeat
    kind: str  # as the file gave it, or blank
    row: int  # in the submission


def implied(ratios: Sequence[Ratio], start: int) -> dict[int, float]:
    """The log likelihood of each hypothesis that the ratios link to `start`, relative to it."""
    found, size = {start: 0.0}, 0
    while size < (size := len(found)):
        for hypothesis, versus, ln, _ in ratios:
            if versus in found:
                found.setdefault(hypothesis, found[versus] + ln)
            elif hypothesis in found:
                found[versus] = found[hypothesis] - ln
    return found


def compared(given: EstimateRow, stored: EstimateRow) -> tuple[list[Ratio], list[Ratio]]:
    """The given ratios that add to the stored ones, and those that contradict them, directly or by implication."""
    old = stored.unpacked()
    direct = {(r.hypothesis, r.versus): r.ln for r in old} | {(r.versus, r.hypothesis): -r.ln for r in old}
    added, contrary = [], []
    for ratio in given.unpacked():
        ln = direct.get(ratio[:2])
        if ln is None:
            ln = implied(old, ratio.versus).get(ratio.hypothesis)
        if ln is None:
            added.append(ratio)
        elif abs(ln - ratio.ln) > _SAME:
            contrary.append(ratio)
    return added, contrary


def says_nothing_new(given: EstimateRow, versions: Iterable[EstimateRow]) -> bool:
    return any(given.ratios == stored.ratios or compared(given, stored) == ([], []) for stored in versions)


def overlaid(given: EstimateRow, stored: EstimateRow) -> list[Ratio]:
    """The given ratios, with those stored ones that they neither restate nor imply."""
    ratios = given.unpacked()
    return ratios + [old for old in stored.unpacked() if old.hypothesis not in implied(ratios, old.versus)]


def in_order(draft: Draft) -> tuple[Any, ...]:
    """Numbered sittings claim their numbers first. A correction follows what it corrects."""
    new, amends = draft.new, draft.kind in AMENDING
    if draft.numbered:
        return 0, new.repeat, amends, new.time or "", draft.row
    return 1, new.time or "", draft.kind not in ("", Kind.FIRST), draft.row


def kinds_behind(stored: EstimateRow, reason: str | None = None) -> list[str]:
    """What a file may have called this row. In a discussion a repeat is stored as a revision, with its own reason."""
    was_repeat = stored.kind == Kind.REVISION and reason in (None, stored.reason)
    return [stored.kind, Kind.REPEAT.value] if was_repeat else [stored.kind]


def sitting_meant(history: History, draft: Draft, claimed: set[int], needed: int) -> int:
    """The repeat number of a draft: that of a stored sitting, or the next."""
    new = draft.new
    if draft.numbered:
        return new.repeat
    free = {repeat: history[repeat] for repeat in sorted(history) if repeat not in claimed}
    following = max(history, default=0) + 1
    if draft.kind in LATER:
        free = {
            repeat: versions for repeat, versions in free.items() if draft.kind in kinds_behind(versions[0], new.reason)
        }
    same = [repeat for repeat, versions in free.items() if says_nothing_new(new, versions)]
    if not new.time:
        if same or draft.kind in LATER:
            return next(iter(same), following)
        revised = [repeat for repeat, versions in free.items() if versions[0].kind == Kind.REVISION]
        return max(revised, default=min(free, default=following))

    is_part = len(new.unpacked()) < needed  # and so may be the piece that completed a sitting of another time
    untimed = [repeat for repeat, versions in free.items() if versions[0].time is None]
    choices = (
        [repeat for repeat, versions in free.items() if versions[0].time == new.time],
        [repeat for repeat in same if any(same_moment(old.time, new.time) for old in free[repeat])],
        [repeat for repeat in same if repeat in untimed or (is_part and len(free[repeat]) > 1)],
        untimed,
        [repeat for repeat, versions in free.items() if is_part and compared(new, versions[-1])[0] == new.unpacked()],
    )
    return next((repeats[0] for repeats in choices if repeats), following)
