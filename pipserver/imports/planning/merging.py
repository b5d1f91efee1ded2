"""Weighing a file's estimates against those that are stored: the same, new, more complete, or in contradiction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from pipserver.db.stamps import now
from pipserver.estimates.ratios import in_words
from pipserver.imports.findings import quoted
from pipserver.imports.planning.matching import (
    LATER,
    Draft,
    History,
    compared,
    in_order,
    kinds_behind,
    overlaid,
    says_nothing_new,
    sitting_meant,
)
from pipserver.imports.planning.sittings import AMENDING
from pipserver.imports.planning.targets import Target
from pipserver.imports.planning.times import looks_misread, same_moment
from pipserver.imports.submission import Submission
from pipserver.ledger.rows import EstimateRow, Kind, pack

NEEDS_REASON = "A correction or a revision needs a reason. Say why in a column reason."

_SEVERAL = 3
_WHOSE = itemgetter(*map(EstimateRow._fields.index, ("datum", "analyst")))
_SITTING = itemgetter(*map(EstimateRow._fields.index, ("datum", "analyst", "repeat")))
_CONTENT = itemgetter(*map(EstimateRow._fields.index, ("ratios", "time")))


@dataclass
class Merger:
    submission: Submission
    amend: bool
    source: str
    later: list[tuple[int, bool]] = field(
        default_factory=list
    )  # rows that only a time makes new, and if it looks misread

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
            told = {(draft.kind, draft.new.time) for draft in drafts if draft.kind in LATER}
            reserved = {
                repeat
                for repeat, (first, *_) in history.items()
                if told and any((kind, first.time) in told for kind in kinds_behind(first))
            }
            for draft in sorted(drafts, key=in_order):
                if draft.kind in AMENDING:
                    self._correct(target, history, draft)
                    continue
                taken = claimed if draft.kind in LATER else claimed | reserved
                repeat = sitting_meant(history, draft, taken, len(target.setup.active) - 1)
                claimed.add(repeat)
                if repeat in history:
                    self._restate(target, history[repeat], draft, restores)
                else:
                    self._note_if_later(history, draft)
                    follows = draft.new.analyst and any(earlier < repeat for earlier in history)
                    kind = draft.kind or (Kind.REPEAT.value if follows else draft.new.kind)
                    self._add(target, history.setdefault(repeat, []), draft, repeat=repeat, kind=kind)

    def _note_if_later(self, history: History, draft: Draft) -> None:
        new = draft.new
        stored = [versions for versions in history.values() if versions[0].batch != new.batch]
        if stored and new.time and not draft.numbered:
            twins = (versions[0] for versions in stored if says_nothing_new(new, versions))
            self.later.append((draft.row, any(looks_misread(twin.time, new.time) for twin in twins)))

    def check_for_shifted_times(self) -> None:
        """A file whose times were read otherwise the first time would come in again as perfect repeats."""
        shifted = [row for row, misread in self.later if misread]
        if len(shifted) < _SEVERAL:
            return
        cause = (
            f"{len(shifted):,} estimates have exactly the ratios of stored ones, at times that differ as if by a time "
            "zone or by a swap of day and month."
        )
        if len(shifted) < len(self.later):
            self.submission.findings.notice(f"{cause} They are taken as repeats. Check that they are.")
        else:
            fix = (
                "If they are the same estimates, set the option --zone and the option --dates as they were the first "
                "time; if those were wrong, withdraw that import first. If they are repeats, number them in a column "
                "repeat."
            )
            self.submission.error(min(shifted), "time", f"{cause} {fix}")

    def _restate(self, target: Target, versions: list[EstimateRow], draft: Draft, restores: bool) -> None:
        new, old = draft.new, versions[-1]
        if says_nothing_new(new, [old] if restores else versions):
            target.tally["skipped"] += 1
            return
        added, contrary = compared(new, old)
        if contrary and not self.amend:
            self._refuse(target, draft, old)
            return
        if contrary and not (new.reason or target.supervised):
            self.submission.error(draft.row, "reason", NEEDS_REASON)
        ratios, _, typed = pack(overlaid(new, old) if contrary else old.unpacked() + added)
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
        if says_nothing_new(new, (old for old in stored if not new.time or same_moment(old.time, new.time))):
            target.tally["skipped"] += 1
            return
        ratios, _, typed = pack(overlaid(new, versions[-1]) if draft.kind == Kind.COMPLETION else new.unpacked())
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
