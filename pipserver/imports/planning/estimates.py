"""From rows to the estimates and known answers that are to be stored.

There may be millions, so they are made a column at a time, as bare tuples. Only those with a history to weigh go to
`merging`, one by one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, pairwise, repeat, starmap
from operator import eq, itemgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.estimates import rules
from pipserver.estimates.known import KNOWN_IS_INCOMPLETE, known_answer
from pipserver.estimates.sightings import Sight
from pipserver.imports.columns import Column, Indices, Mask, any_in, first_filled, group
from pipserver.imports.messages import quoted
from pipserver.imports.planning.confirming import confirm
from pipserver.imports.planning.matching import Draft
from pipserver.imports.planning.merging import NEEDS_REASON, Merger
from pipserver.imports.planning.sittings import Matched, Sittings, find_sittings
from pipserver.imports.planning.targets import Target, spans, tally
from pipserver.imports.submission import Ratios, Submission
from pipserver.ledger.format import RATIO
from pipserver.ledger.rows import EstimateRow, Kind, Ratio, pack, read_estimates
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.display import count

_SAME_KNOWN = 1e-6  # in logs: rows that restate a known ratio may round it differently
_MOST_NAMED = 10  # incomplete estimates


def _fields(*names: str) -> Any:
    """Reads these fields from an estimate that may be a bare tuple."""
    return itemgetter(*map(EstimateRow._fields.index, names))


_DATUM, _RATIOS, _WHOSE = _fields("datum"), _fields("ratios"), _fields("datum", "analyst")
_SITTING, _CONTENT = _fields("datum", "analyst", "repeat"), _fields("ratios", "time", "note")


class _Estimates(NamedTuple):
    """The file's estimates as they would be stored if nothing else were, by target and then by datum."""

    rows: list[tuple[Any, ...]]  # the fields of EstimateRow
    head: Matched  # the first row of each
    history: Indices  # shared by one analyst's sittings on one datum
    numbered: Mask
    plain: Mask  # with nothing stored, it needs no more thought
    situations: Column
    is_repeat: Mask

    def draft(self, at: int) -> Draft:
        new = EstimateRow._make(self.rows[at])
        return Draft(new, int(self.head.row[at]), bool(self.numbered[at]), self.situations[at])


def plan_estimates(
    conn: Connection, actor: Actor, targets: list[Target], matched: Matched, analysts: Column, merger: Merger
) -> None:
    submission = merger.submission
    usable = (matched.hypothesis >= 0) & (matched.versus >= 0)
    stored = [_stored(conn, target) for target in targets]
    if (rated := usable & submission.rows.lr.filled).any():
        estimates = _estimates(submission, actor, targets, matched if rated.all() else matched.take(rated), analysts)
        _plan_rated(targets, estimates, stored, merger)
        _point_out_incomplete(submission, targets, estimates.head)
    if (known := usable & submission.rows.true_lr.filled).any():
        _plan_known(targets, matched.take(known), stored, merger)
    merger.check_for_shifted_times()
    merger.point_out_outdated()
    for target in targets:
        target.estimates.sort(key=_DATUM)
    confirm(conn, targets, stored)


def _stored(conn: Connection, target: Target) -> list[EstimateRow]:
    """The standing rows of the stored data that the import names."""
    numbers = chain.from_iterable(starmap(range, target.named_data))
    stored = not_withdrawn(target.before.setup, read_estimates(conn, target.before, numbers))
    target.stored_analysts = {row.analyst for row in stored}
    return stored


def _estimates(
    submission: Submission, actor: Actor, targets: list[Target], rated: Matched, analysts: Column
) -> _Estimates:
    needed = np.array([len(target.setup.active) - 1 for target in targets])
    sittings = find_sittings(submission, rated, needed)
    head = rated.take(sittings.first)
    order = np.lexsort((head.datum, head.place))
    asked = submission.agreed("kind", sittings.of_row, len(order), rated.row)
    reasons = _all_said(submission.rows.reason.take(rated.row), sittings)
    by_analyst = ~np.array([target.supervised for target in targets])[head.place]
    unexplained = by_analyst & asked.holds(*filter(rules.needs_reason, Kind)) & ~reasons.filled
    submission.errors(head.row[unexplained], "reason", lambda _: NEEDS_REASON)

    situations, rulings = _situations(submission, actor, targets, rated, sittings, asked, analysts)
    kind = Column(situations.codes[order], [rules.kind_of(situation).value for situation in rulings])
    head, (ratios, typed) = head.take(order), _packed(rated, submission.rows.lr, np.argsort(order)[sittings.of_row])
    columns: dict[str, Iterable[Any]] = {
        "datum": Column(head.datum, list(range(head.datum.max() + 1))),
        "batch": Column.of([target.batch for target in targets]).take(head.place),
        "entry": repeat(0),
        "analyst": Column(head.analyst, analysts.values),
        "repeat": sittings.repeat[order].tolist(),
        "kind": kind,
        "blind": Column(kind.codes, [int(rules.is_blind(situation)) for situation in rulings]),
        "ratios": ratios,
        "typed": typed,
        "note": _all_said(submission.rows.note.take(rated.row), sittings).take(order),
        "reason": reasons.take(order),
        "time": Column(sittings.time.codes[order], [None, *sittings.time.values[1:]]),
    }
    retired = any_in(sittings.of_row, _names_retired(targets, rated))[sittings.first]
    return _Estimates(
        rows=list(zip(*(columns.get(name, repeat(None)) for name in EstimateRow._fields), strict=False)),
        head=head,
        history=sittings.history[order],
        numbered=sittings.numbered[order],
        plain=(sittings.plain & ~any_in(sittings.history, retired))[order],
        situations=situations.take(order),
        is_repeat=kind.holds(Kind.REPEAT.value),
    )


def _situations(
    submission: Submission,
    actor: Actor,
    targets: list[Target],
    rated: Matched,
    sittings: Sittings,
    asked: Column,
    analysts: Column,
) -> tuple[Column, list[rules.Situation]]:
    """Each sitting's situation; and each distinct one as the rules are to take it, so that they are asked just once."""
    head, said = rated.take(sittings.first), submission.rows.blind.take(rated.row)
    says_blind, says_not = (any_in(sittings.of_row, said.holds(answer))[sittings.first] for answer in (True, False))
    lowest = np.full(sittings.history.max() + 1, sittings.repeat.max())
    np.minimum.at(lowest, sittings.history, sittings.repeat)
    follows = sittings.repeat > lowest[sittings.history]
    saw = _sights(actor, targets, head, Column(head.analyst, analysts.values), says_blind)
    supervised = np.array([target.supervised for target in targets])[head.place]

    flags = follows, says_not, supervised, *saw.values()
    codes, examples = group(asked.codes, *(flag.view(np.int8) for flag in flags))
    distinct = [
        rules.Situation(
            asked=Kind(asked[at] or Kind.FIRST),
            has_other_sittings=bool(follows[at]),
            not_blind_anyway=bool(says_not[at]),
            knows_own_answer=bool(saw[Sight.OWN_ANSWER][at]),
            saw_results=bool(saw[Sight.SUPERVISING][at]),
            discussed=bool(saw[Sight.DISCUSSION][at]),
        )
        for at in examples
    ]
    rulings = [targets[head.place[at]].in_a_file(one) for at, one in zip(examples, distinct, strict=True)]
    return Column(codes, distinct), rulings


def _sights(
    actor: Actor, targets: list[Target], head: Matched, analysts: Column, says_blind: Mask
) -> dict[Sight, Mask]:
    """What each estimate's author had seen. The importer may vouch that a colleague's came before a discussion."""
    saw = {sight: np.zeros(len(head.row), bool) for sight in Sight}
    any_seen = np.array([bool(target.sightings.lately) for target in targets])[head.place]
    discussed = np.array([target.sightings.any_discussion for target in targets])[head.place]
    own = analysts.holds(actor.name)
    for at in np.flatnonzero((own & (any_seen | discussed)) | (discussed & ~says_blind)).tolist():
        for sight in targets[head.place[at]].sightings.of(analysts[at], int(head.datum[at])):
            saw[sight][at] = True
    return saw


def _plan_rated(targets: list[Target], estimates: _Estimates, stored: list[list[EstimateRow]], merger: Merger) -> None:
    fresh = np.ones(len(estimates.rows), bool)  # taken as it stands, with no stored rows or corrections to weigh
    for target, old, span in zip(targets, stored, spans(estimates.head.place, len(targets)), strict=True):
        rows, plain = estimates.rows[span], estimates.plain[span]
        if not old and plain.all():
            target.estimates = rows
            continue
        history = group(estimates.history[span])[0]
        identical = ~any_in(history, ~(plain & np.fromiter(_is_stored(old, rows), bool, len(rows))))
        fresh[span] = False if identical.all() else plain & ~np.fromiter(_has_history(old, rows), bool, len(rows))
        target.estimates = list(compress(rows, fresh[span]))
        target.tally["skipped"] += int(identical.sum())
        target.identical = list(map(_SITTING, compress(rows, identical)))
        drafts = defaultdict(list)
        for at in np.flatnonzero(~fresh[span] & ~identical).tolist():
            drafts[history[at]].append(estimates.draft(span.start + at))
        merger.merge(target, old, drafts.values())
    tally(targets, "estimates", estimates.head.place[fresh])
    tally(targets, "repeats", estimates.head.place[fresh & estimates.is_repeat])


def _has_history(stored: list[EstimateRow], rows: Sequence[Any]) -> Iterator[bool]:
    return map(set(map(_WHOSE, stored)).__contains__, map(_WHOSE, rows))


def _is_stored(stored: list[EstimateRow], rows: Sequence[Any]) -> Iterator[bool]:
    """A quick test for rows that are stored exactly as they stand, as in a second import of one file."""
    latest = dict(zip(map(_SITTING, stored), map(_CONTENT, stored), strict=True))
    return map(eq, map(latest.get, map(_SITTING, rows)), map(_CONTENT, rows))


def _point_out_incomplete(submission: Submission, targets: list[Target], head: Matched) -> None:
    named: list[str] = []
    for place, target in enumerate(targets):
        if len(target.setup.hypotheses) == 2:  # any ratio links them
            continue
        rows = target.estimates
        if not (lacking := rules.find_incomplete(list(map(_RATIOS, rows)), target.setup.active)):
            continue
        last_version = {_SITTING(row): at for at, row in enumerate(rows)}
        lacking = [at for at in lacking if last_version[_SITTING(rows[at])] == at]
        target.tally["incomplete"] = len(lacking)
        for at in lacking[: _MOST_NAMED - len(named)]:
            row = EstimateRow._make(rows[at])
            datum = submission.rows.datum[head.row[(head.place == place) & (head.datum == row.datum)][0]]
            _, *apart = sorted(rules.unlinked(row.ratios, target.setup.active), key=len, reverse=True)
            missing = ", ".join(quoted(target.setup.hypotheses[n].name) for linked in apart for n in linked)
            where = f" in {quoted(target.setup.name)}" if len(targets) > 1 else ""
            named.append(f"{row.analyst} on {quoted(datum)}{where} has none that links {missing} to the rest")
    if total := sum(target.tally["incomplete"] for target in targets):
        more = f"; and {total - len(named):,} more" if total > len(named) else ""
        notice = f"Kept but not counted, since some ratios are missing: {count(total, 'incomplete estimate')}"
        notice = f"{notice} ({'; '.join(named)}{more})."
        if any(target.tally["incomplete"] and target.setup.admitted for target in targets):
            notice += " One that lacks only a hypothesis added later does count, if its datum has that from another."
        submission.messages.notice(notice)


def _plan_known(targets: list[Target], known: Matched, stored: list[list[EstimateRow]], merger: Merger) -> None:
    submission, rows = merger.submission, merger.submission.rows
    known = _each_known_ratio_once(submission, known)
    by_datum = defaultdict(list)
    for place, datum, *ratio in zip(
        *(column.tolist() for column in (known.place, known.datum, known.row, known.hypothesis, known.versus)),
        strict=True,
    ):
        by_datum[place, datum].append(ratio)

    ln, low, high, has_interval = rows.true_lr.ln, rows.true_lr_low.ln, rows.true_lr_high.ln, rows.true_lr_low.filled
    drafts: dict[int, dict[int, Draft]] = defaultdict(dict)
    for (place, datum), given in by_datum.items():
        ratios = [Ratio(hypothesis, versus, ln[row], rows.true_lr.typed[row]) for row, hypothesis, versus in given]
        intervals = [(low[row], high[row]) if has_interval[row] else None for row, *_ in given]
        new = known_answer(datum, pack(ratios, intervals))._replace(batch=targets[place].batch)
        drafts[place][datum] = Draft(new, row=given[0][0])
    for place, own in drafts.items():
        target, start = targets[place], len(targets[place].estimates)
        merger.merge(target, stored[place], ([draft] for draft in own.values()))
        for added in target.estimates[start:]:
            if not rules.is_complete(_RATIOS(added), target.setup.active):
                submission.error(own[_DATUM(added)].row, "true_lr", KNOWN_IS_INCOMPLETE)


def _each_known_ratio_once(submission: Submission, known: Matched) -> Matched:
    """Every row of a datum may restate its known ratio. This keeps one, with the interval if any has it."""
    rows = submission.rows
    has_interval = rows.true_lr_low.filled
    known = known.take(np.argsort(~has_interval[known.row], kind="stable"))
    ratio, first = group(known.place, known.datum, known.pair)
    # With each pair in one direction, so that a ratio and its inverse agree.
    direction = np.sign(known.versus - known.hypothesis)
    ln = rows.true_lr.ln[known.row] * direction
    ends = np.sort([rows.true_lr_low.ln[known.row] * direction, rows.true_lr_high.ln[known.row] * direction], axis=0)
    other_interval = has_interval[known.row] & (np.abs(ends - ends[:, first[ratio]]) > _SAME_KNOWN).any(axis=0)
    for at in np.flatnonzero((np.abs(ln - ln[first[ratio]]) > _SAME_KNOWN) | other_interval).tolist():
        earlier = int(known.row[first[ratio[at]]])
        disagrees = f"This disagrees with {quoted(rows.true_lr.typed[earlier])} at {submission.cite(earlier)}"
        submission.error(int(known.row[at]), "true_lr", f"{disagrees}. A datum has one true ratio, and one interval.")
    return known.take(first[np.argsort(known.row[first])])


def _packed(matched: Matched, ratios: Ratios, owner: Indices) -> tuple[list[bytes], list[str]]:
    """The `ratios` and `typed` of `ledger.rows.pack`, for every owner at once."""
    order = np.argsort(owner, kind="stable")
    records = np.empty(len(order), RATIO)
    records["hypothesis"], records["versus"] = matched.hypothesis[order], matched.versus[order]
    records["ln"] = ratios.ln[matched.row[order]]
    typed, sizes = ratios.typed.take(matched.row[order]).tolist(), np.bincount(owner)
    size = int(sizes.max())
    if sizes.min() == size:  # the usual case, which needs no loop
        joined = typed if size == 1 else list(map("\t".join, zip(*[iter(typed)] * size, strict=True)))
        return records.view(f"V{size * RATIO.itemsize}").tolist(), joined
    bounds = list(pairwise([0, *np.cumsum(sizes).tolist()]))
    packed = [records[start:stop].tobytes() for start, stop in bounds]
    return packed, ["\t".join(typed[start:stop]) for start, stop in bounds]


def _all_said(texts: Column, sittings: Sittings) -> Column:
    """For each sitting, the different texts of its rows, one a line."""
    first = first_filled(texts, sittings.of_row, len(sittings.first))
    several: dict[int, dict[str, None]] = {}
    for row in np.flatnonzero(texts.filled & (texts.codes != first.codes[sittings.of_row])).tolist():
        sitting = int(sittings.of_row[row])
        several.setdefault(sitting, {first[sitting]: None})[texts[row]] = None
    first.codes[list(several)] = len(first.values) + np.arange(len(several))
    return Column(first.codes, [*first.values, *map("\n".join, several.values())])


def _names_retired(targets: list[Target], rated: Matched) -> Mask:
    retired = np.zeros((len(targets), max(len(target.setup.hypotheses) for target in targets)), bool)
    for place, target in enumerate(targets):
        retired[place, target.setup.numbers("retired")] = True
    return retired[rated.place, rated.hypothesis] | retired[rated.place, rated.versus]
