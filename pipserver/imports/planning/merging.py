"""Weighing a file's estimates against those that are stored: the same, new, more complete, or in contradiction."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pipserver.db.stamps import now
from pipserver.estimates import rules
from pipserver.estimates.comparing import (
    AMENDED,
    compared,
    completed,
    has_note,
    merged,
    says_nothing_new,
    with_ratios,
    without_outdated,
)
from pipserver.estimates.ratios import in_words, intervals_of, pair_of
from pipserver.imports.messages import quoted
from pipserver.imports.planning.footprint import Statement
from pipserver.imports.planning.matching import (
    LATER,
    Draft,
    History,
    as_stored,
    in_order,
    looks_misread,
    reserved_for_later,
    same_moment,
    sitting_meant,
)
from pipserver.imports.planning.targets import Replacement, Target
from pipserver.imports.submission import Submission
from pipserver.ledger.rows import EstimateRow, Kind

NEEDS_REASON = "A correction or a revision needs a reason. Say why in a column reason."

_SEVERAL = 3  # repeats with the very same ratios, at which chance stops being the likelier cause


@dataclass
class Merger:
    submission: Submission
    amend: bool
    source: str
    # The rows that only their time makes new, each with whether that time looks misread.
    new_by_time: dict[int, bool] = field(default_factory=dict)
    outdated: list[int] = field(default_factory=list)  # rows that say what has since been put right

    def merge(self, target: Target, stored: list[EstimateRow], histories: Iterable[list[Draft]]) -> None:
        """Adds to the target what is new. Each list of drafts is one analyst's on one datum."""
        pending = {(drafts[0].new.datum, drafts[0].new.analyst): drafts for drafts in histories}
        old: dict[tuple[int, str | None], History] = defaultdict(dict)
        for row in stored if pending else ():
            if (row.datum, row.analyst) in pending:
                old[row.datum, row.analyst].setdefault(row.repeat, []).append(row)
        for whose, drafts in pending.items():
            self._merge_history(target, old[whose], drafts)

    def _merge_history(self, target: Target, history: History, drafts: list[Draft]) -> None:
        times, zone = {row.time for versions in history.values() for row in versions}, self.submission.zone
        drafts = [one._replace(new=one.new._replace(time=as_stored(one.new.time, times, zone))) for one in drafts]
        # A file that tells the corrections too describes the past, and does not ask to go back to it.
        goes_back = self.amend and not any(draft.kind in rules.AMENDING for draft in drafts)
        claimed, reserved = set[int](), reserved_for_later(history, drafts)
        for draft in sorted(drafts, key=in_order):
            if draft.kind in rules.AMENDING:
                self._amend(target, history, draft)
                continue
            taken = claimed if draft.kind in LATER else claimed | reserved
            repeat = sitting_meant(history, draft, taken, target.setup.active)
            claimed.add(repeat)
            if repeat in history:
                self._restate(target, history, repeat, draft, goes_back)
            else:
                self._open(target, history, repeat, draft)

    def _open(self, target: Target, history: History, repeat: int, draft: Draft) -> None:
        """For a draft that is a new sitting."""
        row = draft.new._replace(repeat=repeat)
        stored = [versions for versions in history.values() if versions[0].batch != row.batch]
        if stored and row.time and not draft.numbered:
            twins = (versions[0] for versions in stored if says_nothing_new(row, versions))
            self.new_by_time[draft.row] = any(looks_misread(twin.time, row.time) for twin in twins)
        if row.analyst:
            situation = draft.situation._replace(has_other_sittings=any(other < repeat for other in history))
            situation = target.in_a_file(situation)
            row = row._replace(kind=rules.kind_of(situation).value, blind=int(rules.is_blind(situation)))
            target.tally.update(estimates=1, repeats=int(row.kind == Kind.REPEAT))
        else:
            target.tally["known"] += 1
        if row.kind == Kind.REVISION:
            for old in rules.unreplaced([version for versions in stored for version in versions]):
                if old.repeat < repeat:
                    self._name_replacement(target, draft, old, row)
        history[repeat] = []
        self._add(target, history[repeat], draft, row)

    def _restate(self, target: Target, history: History, repeat: int, draft: Draft, goes_back: bool) -> None:
        """For a draft that means a stored sitting, and does not say that it changes it."""
        versions = history[repeat]
        _remember(target, versions, draft)
        given, old = without_outdated(draft.new, versions, amending=goes_back), versions[-1]
        if self.amend and given.ratios != draft.new.ratios:
            self.outdated.append(draft.row)
        if (row := merged(given, old)) is None:
            target.tally["skipped"] += 1
            return
        if row.kind == Kind.CORRECTION and old.ratios and not self.amend:
            self._refuse(target, draft, given, old)
            return
        if row.kind == Kind.CORRECTION and not row.reason:
            if not target.supervised and row.ratios != old.ratios:
                self.submission.error(draft.row, "reason", NEEDS_REASON)
            row = row._replace(reason=f"{AMENDED} {self.source}.")
        self._add_version(target, history, draft, row._replace(time=now()))

    def _amend(self, target: Target, history: History, draft: Draft) -> None:
        """For a draft that calls itself a correction or a completion, and so needs no --amend."""
        new = draft.new
        repeat = new.repeat if draft.numbered else max(history, default=1)
        if repeat not in history:
            advice = "Import that estimate too, or leave this cell blank."
            self.submission.error(draft.row, "kind", f"There is no estimate {repeat} for this to correct. {advice}")
            return
        # Without a number it meant the latest sitting, which may since have become another.
        for versions in [history[repeat]] if draft.numbered else history.values():
            stored = (old for old in versions[1:] if old.batch != new.batch and has_note(old, new.note))
            if says_nothing_new(new, (old for old in stored if not new.time or same_moment(old.time, new.time))):
                _remember(target, versions, draft)
                target.tally["skipped"] += 1
                return
        _remember(target, history[repeat], draft)
        row, old = new._replace(repeat=repeat, kind=draft.kind, time=new.time or now()), history[repeat][-1]
        if draft.kind == Kind.COMPLETION:
            if not set(map(pair_of, old.unpacked())).isdisjoint(map(pair_of, compared(new, old).contrary)):
                self.submission.error(draft.row, "kind", "A completion only adds ratios. Call this a correction.")
            row = with_ratios(row, completed(old, new.unpacked()))._replace(note=new.note or old.note)
        self._add_version(target, history, draft, row)

    def _add_version(self, target: Target, history: History, draft: Draft, row: EstimateRow) -> None:
        """Stores a correction or a completion of the sitting `row.repeat`."""
        versions = history[row.repeat]
        old = versions[-1]
        only_the_note = row.note != old.note and (row.ratios, row.intervals) == (old.ratios, old.intervals)
        if row.kind == Kind.CORRECTION and old.batch != row.batch:
            self._name_replacement(target, draft, old, row)
        if not row.analyst:
            target.tally["known"] += 1
            row = row._replace(kind=Kind.KNOWN.value)
        elif only_the_note:
            target.tally["notes"] += 1
            row = row._replace(blind=old.blind)
        else:
            target.tally["corrections" if row.kind == Kind.CORRECTION else "completions"] += 1
            stored = [version for sitting in history.values() for version in sitting if version.batch != row.batch]
            if row.kind == Kind.CORRECTION and rules.is_replaced(stored, row.repeat):
                self.submission.error(draft.row, "lr", rules.REPLACED)
            situation = draft.situation._replace(
                asked=Kind(row.kind),
                has_other_sittings=len(history) > 1,
                not_blind_anyway=draft.situation.not_blind_anyway or not old.blind,
            )
            row = row._replace(blind=int(rules.is_blind(target.in_a_file(situation))))
        self._add(target, versions, draft, row)

    def _add(self, target: Target, versions: list[EstimateRow], draft: Draft, row: EstimateRow) -> None:
        already = versions[-1].unpacked() if versions else []
        for number in target.setup.numbers("retired"):
            if any(number in pair_of(ratio) for ratio in draft.new.unpacked() if ratio not in already):
                retired = f"{quoted(target.setup.hypotheses[number].name)} has been retired, and takes no new ratios."
                self.submission.error(draft.row, "hypothesis", retired)
        versions.append(row)
        target.estimates.append(row)

    def _name_replacement(self, target: Target, draft: Draft, old: EstimateRow, new: EstimateRow) -> None:
        datum = self.submission.rows.datum[draft.row]
        target.replacements.append(Replacement(target.setup, datum, old, new, shows_old=target.supervised))

    def _refuse(self, target: Target, draft: Draft, given: EstimateRow, old: EstimateRow) -> None:
        what = f"{old.analyst}'s stored estimate {old.repeat}" if old.analyst else "the stored known ratio"
        if not compared(given, old).contrary:
            message = f"This differs from the note on {what}. To replace that note, use the option --amend."
            self.submission.error(draft.row, "note", message)
            return
        # Showing analysts their earlier answer would spoil any repeat.
        stored = f": {in_words(target.setup, old.unpacked()[:5], intervals_of(old)[:5])}" if target.supervised else ""
        as_repeat = " If it is a repeat, give it the next number in a column repeat." if old.analyst else ""
        message = f"This contradicts {what}{stored}. If it is a correction, use the option --amend.{as_repeat}"
        self.submission.error(draft.row, "lr" if old.analyst else "true_lr", message)

    def point_out_outdated(self) -> None:
        if self.outdated:
            lines = "; ".join(map(self.submission.cite, sorted(self.outdated)[:5]))
            more = f" and {len(self.outdated) - 5:,} more" if self.outdated[5:] else ""
            self.submission.messages.notice(
                f"Some ratios were corrected after the file was written, and stay as corrected: {lines}{more}. "
                "To go back to the file's, call each a correction in a column kind."
            )

    def check_for_shifted_times(self) -> None:
        """A file whose times were read otherwise the first time would come in again as perfect repeats."""
        shifted = [row for row, misread in self.new_by_time.items() if misread]
        if len(shifted) < _SEVERAL:
            return
        cause = (
            f"{len(shifted):,} estimates have exactly the ratios of stored ones, at times that differ as if by a time "
            "zone or by a swap of day and month."
        )
        if len(shifted) < len(self.new_by_time):
            self.submission.messages.notice(f"{cause} They are taken as repeats. Check that they are.")
        else:
            fix = (
                "If they are the same estimates, set the option --zone and the option --dates as they were the first "
                "time; if those were wrong, withdraw that import first. If they are repeats, number them in a column "
                "repeat."
            )
            self.submission.error(min(shifted), "time", f"{cause} {fix}")


def _remember(target: Target, versions: list[EstimateRow], draft: Draft) -> None:
    """Keeps the file's own words on a sitting that rests on an earlier import, in case that is withdrawn."""
    new = draft.new
    if any(version.batch not in (0, new.batch) for version in versions):
        statement = Statement(
            datum=new.datum,
            analyst=new.analyst,
            repeat=versions[0].repeat,
            ratios=new.ratios,
            typed=new.typed,
            intervals=new.intervals,
            kind=draft.kind if draft.kind in rules.AMENDING else "",
            note=new.note,
        )
        target.statements.append(statement)
