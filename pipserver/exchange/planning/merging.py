"""Weighing a file's estimates against those that are stored: the same, new, more complete, or in contradiction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

from pipserver.db.stamps import now
from pipserver.estimates.ratios import in_words
from pipserver.exchange.findings import quoted
from pipserver.exchange.planning.sittings import AMENDING
from pipserver.exchange.planning.targets import Target
from pipserver.exchange.submission import Submission
from pipserver.ledger.rows import EstimateRow, Kind, Ratio, pack

_SAME = 1e-9  # in logs: 1/3 and 0.333333333333 are one ratio

_LATER = (Kind.REPEAT, Kind.REVISION)
_WHOSE = itemgetter(*map(EstimateRow._fields.index, ("datum", "analyst")))
_SITTING = itemgetter(*map(EstimateRow._fields.index, ("datum", "analyst", "repeat")))
_CONTENT = itemgetter(*map(EstimateRow._fields.index, ("ratios", "time")))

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


def _compared(given: EstimateRow, stored: EstimateRow) -> tuple[list[Ratio], list[Ratio]]:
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


def _says_nothing_new(given: EstimateRow, versions: Iterable[EstimateRow]) -> bool:
    return any(given.ratios == stored.ratios or _compared(given, stored) == ([], []) for stored in versions)


def _overlaid(given: EstimateRow, stored: EstimateRow) -> list[Ratio]:
    """The given ratios, with those stored ones that they neither restate nor imply."""
    ratios = given.unpacked()
    return ratios + [old for old in stored.unpacked() if old.hypothesis not in implied(ratios, old.versus)]


@dataclass
class Merger:
    submission: Submission
    amend: bool
    source: str

    def has_history(self, stored: list[EstimateRow], rows: list[Any]) -> Iterator[bool]:
        return map(set(map(_WHOSE, stored)).__contains__, map(_WHOSE, rows))

    def is_stored(self, stored: list[EstimateRow], rows: list[Any]) -> Iterator[bool]:
        """A quick test for rows that are stored exactly as they stand, as in a second import of one file."""
        latest = dict(zip(map(_SITTING, stored), map(_CONTENT, stored), strict=True))
        return map(tuple.__eq__, (latest.get(sitting, ()) for sitting in map(_SITTING, rows)), map(_CONTENT, rows))

    def merge(self, target: Target, stored: list[EstimateRow], histories: Iterable[list[Draft]]) -> None:
        """Each list of drafts is one analyst's on one datum."""
        pending = {_WHOSE(drafts[0].new): drafts for drafts in histories}
        old: dict[Any, History] = defaultdict(dict)
        for row in stored if pending else ():
            if (whose := _WHOSE(row)) in pending:
                old[whose].setdefault(row.repeat, []).append(row)
        for whose, drafts in pending.items():
            history, claimed = old[whose], set[int]()
            # A file that tells the corrections too describes the past, and does not ask to go back to it.
            restores = self.amend and not any(draft.kind in AMENDING for draft in drafts)
            told = {(draft.kind, draft.new.time) for draft in drafts if draft.kind in _LATER}
            reserved = {repeat for repeat, (first, *_) in history.items() if (first.kind, first.time) in told}
            for draft in sorted(drafts, key=_in_order):
                if draft.kind in AMENDING:
                    self._correct(target, history, draft)
                    continue
                taken = claimed if draft.kind in _LATER else claimed | reserved
                repeat = _sitting_meant(history, draft, taken, len(target.setup.active) - 1)
                claimed.add(repeat)
                if repeat in history:
                    self._restate(target, history[repeat], draft, restores)
                else:
                    follows = draft.new.analyst and any(earlier < repeat for earlier in history)
                    kind = draft.kind or (Kind.REPEAT.value if follows else draft.new.kind)
                    self._add(target, history.setdefault(repeat, []), draft, repeat=repeat, kind=kind)

    def _restate(self, target: Target, versions: list[EstimateRow], draft: Draft, restores: bool) -> None:
        new, old = draft.new, versions[-1]
        if _says_nothing_new(new, [old] if restores else versions):
            target.tally["skipped"] += 1
            return
        added, contrary = _compared(new, old)
        if contrary and not self.amend:
            self._refuse(target, draft, old)
            return
        ratios, typed = pack(_overlaid(new, old) if contrary else old.unpacked() + added)
        kind = (Kind.CORRECTION if contrary else Kind.COMPLETION).value if new.analyst else new.kind
        reason = new.reason or (f"Amended by importing {self.source}." if contrary else "")
        place = {"repeat": old.repeat, "kind": kind, "blind": old.blind & new.blind, "time": now()}
        self._add(
            target, versions, draft, ratios=ratios, typed=typed, note=new.note or old.note, reason=reason, **place
        )

    def _correct(self, target: Target, history: History, draft: Draft) -> None:
        """A row that calls itself a correction needs no --amend."""
        new = draft.new
        repeat = new.repeat if draft.numbered else max(history, default=1)
        if repeat not in history:
            advice = "Import that estimate too, or leave this cell blank."
            self.submission.error(draft.row, "kind", f"There is no estimate {repeat} for this to correct. {advice}")
            return
        versions = history[repeat]
        meant = [versions] if draft.numbered else history.values()  # the latest may since have become another
        stored = [old for sitting in meant for old in sitting[1:] if old.batch != new.batch]
        if _says_nothing_new(new, (old for old in stored if not new.time or _same_second(old.time, new.time))):
            target.tally["skipped"] += 1
            return
        ratios, typed = pack(_overlaid(new, versions[-1]) if draft.kind == Kind.COMPLETION else new.unpacked())
        blind = versions[-1].blind & new.blind
        self._add(
            target, versions, draft, repeat=repeat, ratios=ratios, typed=typed, blind=blind, time=new.time or now()
        )

    def _add(self, target: Target, versions: list[EstimateRow], draft: Draft, **changes: Any) -> None:
        row, setup = draft.new._replace(**changes), target.setup
        for number in setup.numbers("retired"):
            if any(number in ratio[:2] for ratio in draft.new.unpacked()):
                retired = f"{quoted(setup.hypotheses[number].name)} has been retired, and takes no new ratios."
                self.submission.error(draft.row, "hypothesis", retired)
        if row.analyst is None:
            target.tally["known"] += 1
        elif versions:
            target.tally["corrections" if row.kind == Kind.CORRECTION else "completions"] += 1
        else:
            short = row.typed.count("\t") + 2 < len(setup.active)
            target.tally.update(estimates=1, repeats=int(row.kind == Kind.REPEAT), incomplete=int(short))
        versions.append(row)
        target.estimates.append(row)

    def _refuse(self, target: Target, draft: Draft, old: EstimateRow) -> None:
        # Showing analysts their earlier answer would spoil any repeat.
        stored = f": {in_words(target.setup, old.unpacked()[:5])}" if target.supervised else ""
        what = f"{old.analyst}'s stored estimate {old.repeat}" if old.analyst else "the stored known ratio"
        as_repeat = " If it is a repeat, give it the next number in a column repeat." if old.analyst else ""
        message = f"This contradicts {what}{stored}. If it is a correction, use the option --amend.{as_repeat}"
        self.submission.error(draft.row, "lr" if old.analyst else "true_lr", message)


def _in_order(draft: Draft) -> tuple[Any, ...]:
    """Numbered sittings claim their numbers first. A correction follows what it corrects."""
    new, amends = draft.new, draft.kind in AMENDING
    if draft.numbered:
        return 0, new.repeat, amends, new.time or "", draft.row
    return 1, new.time or "", draft.kind not in ("", Kind.FIRST), draft.row


def _sitting_meant(history: History, draft: Draft, claimed: set[int], needed: int) -> int:
    """The repeat number of a draft: that of a stored sitting, or the next."""
    new = draft.new
    if draft.numbered:
        return new.repeat
    free = {repeat: history[repeat] for repeat in sorted(history) if repeat not in claimed}
    following = max(history, default=0) + 1
    if draft.kind in _LATER:
        free = {repeat: versions for repeat, versions in free.items() if versions[0].kind == draft.kind}
    same = [repeat for repeat, versions in free.items() if _says_nothing_new(new, versions)]
    if not new.time:
        if same or draft.kind in _LATER:
            return next(iter(same), following)
        revised = [repeat for repeat, versions in free.items() if versions[0].kind == Kind.REVISION]
        return max(revised, default=min(free, default=following))

    is_part = len(new.unpacked()) < needed  # and so may be the piece that completed a sitting of another time
    untimed = [repeat for repeat, versions in free.items() if versions[0].time is None]
    choices = (
        [repeat for repeat, versions in free.items() if versions[0].time == new.time],
        # A spreadsheet drops the fractions of a second.
        [repeat for repeat in same if any(_same_second(old.time, new.time) for old in free[repeat])],
        [repeat for repeat in same if repeat in untimed or (is_part and len(free[repeat]) > 1)],
        untimed,
        [repeat for repeat, versions in free.items() if is_part and _compared(new, versions[-1])[0] == new.unpacked()],
    )
    return next((repeats[0] for repeats in choices if repeats), following)


def _same_second(one: str | None, other: str | None) -> bool:
    return (one or "")[:19] == (other or "")[:19]
