"""Which stored sitting an estimate in a file means, when the file does not number them."""

from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from pipserver.db.stamps import stamp
from pipserver.estimates.comparing import compared, says_nothing_new
from pipserver.estimates.rules import AMENDING, Situation, is_complete
from pipserver.ledger.rows import EstimateRow, Kind
from pipserver.notation.times import is_date

LATER = (Kind.REPEAT, Kind.REVISION)

History = dict[int, list[EstimateRow]]  # one analyst on one datum: by repeat, each version of that sitting

_MINUTE, _QUARTER, _DAY = timedelta(minutes=1), timedelta(minutes=15), timedelta(days=1)


class Draft(NamedTuple):
    """One estimate as a file gives it."""

    new: EstimateRow
    row: int  # its first, in the submission
    numbered: bool = True  # the file gave its repeat
    situation: Situation = Situation()

    @property
    def kind(self) -> Kind:
        return self.situation.asked


def in_order(draft: Draft) -> tuple[Any, ...]:
    """A key for sorting. Numbered sittings claim their numbers first, and a correction follows what it corrects."""
    new = draft.new
    if draft.numbered:
        return 0, new.repeat, draft.kind in AMENDING, new.time or "", draft.row
    return 1, new.time or "", draft.kind != Kind.FIRST, draft.row


def reserved_for_later(history: History, drafts: list[Draft]) -> set[int]:
    """The stored sittings that the file's own repeats and revisions will claim."""
    later = {(draft.kind, draft.new.time) for draft in drafts if draft.kind in LATER}
    return {
        repeat
        for repeat, (first, *_) in history.items()
        if later and any((kind, first.time) in later for kind in _kinds_behind(first))
    }


def sitting_meant(history: History, draft: Draft, claimed: set[int], hypotheses: Sequence[int]) -> int:
    """The repeat number of a draft: that of a stored sitting which is not yet `claimed`, or the next."""
    new = draft.new
    if draft.numbered:
        return new.repeat
    free = {repeat: history[repeat] for repeat in sorted(history) if repeat not in claimed}
    following = max(history, default=0) + 1
    if draft.kind in LATER:
        free = {repeat: free[repeat] for repeat in free if draft.kind in _kinds_behind(free[repeat][0], new.reason)}
    same = [repeat for repeat, versions in free.items() if says_nothing_new(new, versions)]
    if not new.time:
        if same or draft.kind in LATER:
            return next(iter(same), following)
        revised = [repeat for repeat, versions in free.items() if versions[0].kind == Kind.REVISION]
        return max(revised, default=min(free, default=following))

    is_part = not is_complete(new.ratios, hypotheses)  # and so may be what completed a sitting of another time
    untimed = [repeat for repeat, versions in free.items() if versions[0].time is None]
    best_first = (
        [repeat for repeat, versions in free.items() if versions[0].time == new.time],
        [repeat for repeat in same if any(same_moment(old.time, new.time) for old in free[repeat])],
        [repeat for repeat in same if repeat in untimed or (is_part and len(free[repeat]) > 1)],
        untimed,
        [repeat for repeat in free if is_part and compared(new, free[repeat][-1]).added == new.unpacked()],
    )
    return next((repeats[0] for repeats in best_first if repeats), following)


def _kinds_behind(stored: EstimateRow, reason: str | None = None) -> list[str]:
    """What a file may have called this row. In a discussion a repeat is stored as a revision, with its own reason."""
    was_repeat = stored.kind == Kind.REVISION and reason in (None, stored.reason)
    return [stored.kind, Kind.REPEAT.value] if was_repeat else [stored.kind]


def as_stored(time: str | None, stored: Container[str | None], zone: tzinfo) -> str | None:
    """A file's time, in the form that version 0.1.0 gave it if that is the one among the `stored`.

    That version kept a bare date as midnight in the importer's zone, and let a time fall on midnight in UTC.
    """
    if not time or time in stored:
        return time
    moment = datetime.fromisoformat(time)
    with suppress(OverflowError):  # within hours of the year 1 or 9999
        if is_date(moment):
            moment = moment.replace(tzinfo=zone)
        elif is_date(moment - timedelta.resolution):
            moment -= timedelta.resolution
        if stamp(moment) in stored:
            return stamp(moment)
    return time


def same_moment(one: str | None, other: str | None) -> bool:
    """A spreadsheet drops the seconds, or rounds them."""
    if not (one and other):
        return one == other
    return abs(datetime.fromisoformat(one) - datetime.fromisoformat(other)) < _MINUTE


def looks_misread(one: str | None, other: str | None) -> bool:
    """Whether these could be one time read in two zones, or with its day and month swapped."""
    if not (one and other):
        return False
    first, second = datetime.fromisoformat(one), datetime.fromisoformat(other)
    readings = [first]
    for shift in (-_DAY, 0 * _DAY, _DAY):  # the date as written may be a day from the date in UTC
        with suppress(ValueError, OverflowError):
            written = first + shift
            readings.append(written.replace(month=written.day, day=written.month) - shift)
    gaps = (abs(second - reading) + _MINUTE for reading in readings)
    return any(gap < _DAY and gap % _QUARTER < 2 * _MINUTE for gap in gaps)  # zones are whole quarter hours apart
