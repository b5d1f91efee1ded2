"""From rows to the estimates and known answers that are to be stored."""

from collections import defaultdict
from itertools import compress, pairwise, repeat
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import Connection

from pipserver.imports.columns import Column, Indices, Mask, any_in, first_filled, group
from pipserver.imports.findings import quoted
from pipserver.imports.planning.blindness import discussed
from pipserver.imports.planning.matching import Draft, implied
from pipserver.imports.planning.merging import NEEDS_REASON, Merger
from pipserver.imports.planning.sittings import Matched, Sittings, find_sittings
from pipserver.imports.planning.targets import Target, spans, tally
from pipserver.imports.submission import Ratios, Submission
from pipserver.ledger.format import RATIO
from pipserver.ledger.rows import EstimateRow, Kind, read_estimates
from pipserver.ledger.withdrawals import not_withdrawn

_KINDS = ["", *(kind.value for kind in Kind)]
_SAME_RATIO = 1e-6  # in logs


def plan_estimates(
    conn: Connection, submission: Submission, targets: list[Target], matched: Matched, analysts: Column, merger: Merger
) -> None:
    rows = submission.rows
    usable = (matched.hypothesis >= 0) & (matched.versus >= 0)
    stored = _stored(conn, targets, matched)
    if (rated := usable & rows.lr.filled).any():
        _plan_rated(submission, targets, matched if rated.all() else matched.take(rated), analysts, stored, merger)
    if (known := usable & rows.true_lr.filled).any():
        _plan_known(submission, targets, matched.take(known), stored, merger)
    for target in targets:
        target.estimates.sort(key=itemgetter(0))


def _stored(conn: Connection, targets: list[Target], matched: Matched) -> list[list[EstimateRow]]:
    """For each target, the standing rows of the stretch of data that the import touches."""
    low, high = np.full(len(targets), 2**31), np.full(len(targets), -1)
    np.minimum.at(low, matched.place, matched.datum)
    np.maximum.at(high, matched.place, matched.datum)
    stored = []
    for target, first, last in zip(targets, low.tolist(), high.tolist(), strict=True):
        setup = target.before.setup
        rows = read_estimates(conn, target.before, range(first, last + 1)) if first < setup.size else []
        stored.append(not_withdrawn(setup, rows))
        target.stored_analysts = {row.analyst for row in stored[-1]}
    return stored


def _plan_rated(
    submission: Submission,
    targets: list[Target],
    rated: Matched,
    analysts: Column,
    stored: list[list[EstimateRow]],
    merger: Merger,
) -> None:
    needed = np.array([len(target.setup.active) - 1 for target in targets])
    sittings = find_sittings(submission, rated, needed)
    head, size = rated.take(sittings.first), len(sittings.first)
    order = np.lexsort((head.datum, head.place))
    said = submission.agreed("kind", sittings.of_row, size, rated.row)
    kind = _kinds(said, sittings)
    reasons = _all_said(submission.rows.reason.take(rated.row), sittings)
    by_analyst = ~np.array([target.supervised for target in targets])[head.place]
    unexplained = by_analyst & said.holds(Kind.CORRECTION.value, Kind.REVISION.value) & ~reasons.filled
    submission.errors(head.row[unexplained], "reason", lambda _: NEEDS_REASON)
    everything = list(
        zip(
            Column(head.datum[order], list(range(head.datum.max() + 1))),
            Column.of([target.batch for target in targets]).take(head.place[order]),
            repeat(0),
            Column(head.analyst[order], analysts.values),
            sittings.repeat[order].tolist(),
            kind.take(order),
            _blind(submission, rated, sittings, kind, discussed(targets, head, analysts))[order].tolist(),
            *_packed(rated, submission.rows.lr, np.argsort(order)[sittings.of_row]),
            _all_said(submission.rows.note.take(rated.row), sittings).take(order),
            reasons.take(order),
            Column(sittings.time.codes[order], [None, *sittings.time.values[1:]]),
            repeat(None),
        )
    )

    fresh = np.ones(size, bool)  # in `order`: taken as it stands, with no stored rows or corrections to weigh
    retired = any_in(sittings.of_row, _names_retired(targets, rated))[sittings.first]
    plain, history = (sittings.plain & ~any_in(sittings.history, retired))[order], sittings.history[order]
    for target, old, span in zip(targets, stored, spans(head.place, len(targets)), strict=True):
        rows = everything[span]
        if not old and plain[span].all():
            target.estimates = rows
            continue
        own = group(history[span])[0]
        fresh[span] = plain[span] & ~np.fromiter(merger.has_history(old, rows), bool, len(rows))
        settled = ~any_in(own, ~(plain[span] & np.fromiter(merger.is_stored(old, rows), bool, len(rows))))
        target.estimates = list(compress(rows, fresh[span]))
        target.tally["skipped"] += int(settled.sum())
        drafts = defaultdict(list)
        for at in np.flatnonzero(~fresh[span] & ~settled).tolist():
            sitting = order[span][at]
            flags = bool(sittings.numbered[sitting]), said[sitting], int(head.row[sitting])
            drafts[own[at]].append(Draft(EstimateRow._make(rows[at]), *flags))
        merger.merge(target, old, drafts.values())
    merger.check_for_shifted_times()

    added = order[fresh]
    tally(targets, "estimates", head.place[added])
    tally(targets, "repeats", head.place[added[kind.holds(Kind.REPEAT.value)[added]]])
    tally(targets, "incomplete", head.place[added[(np.bincount(sittings.of_row) < needed[head.place])[added]]])


def _plan_known(
    submission: Submission, targets: list[Target], known: Matched, stored: list[list[EstimateRow]], merger: Merger
) -> None:
    """Every row of a datum may restate its known ratio."""
    truth = submission.rows.true_lr
    ratio, first = group(known.place, known.datum, known.pair)
    ln = truth.ln[known.row] * np.sign(known.versus - known.hypothesis)
    for at in np.flatnonzero(np.abs(ln - ln[first][ratio]) > _SAME_RATIO).tolist():
        earlier = int(known.row[first[ratio[at]]])
        disagrees = f"This disagrees with {quoted(truth.typed[earlier])} at {submission.cite(earlier)}"
        submission.error(int(known.row[at]), "true_lr", f"{disagrees}. A datum has one true ratio.")

    known = known.take(first)
    answer, first = group(known.place, known.datum)
    head = known.take(first)
    drafts = defaultdict(list)
    about = head.row.tolist(), head.place.tolist(), head.datum.tolist(), *_packed(known, truth, answer)
    for row, place, datum, ratios, intervals, typed in zip(*about, strict=True):
        new = EstimateRow(datum, targets[place].batch, 0, None, 1, Kind.KNOWN.value, 1, ratios, intervals, typed)
        drafts[place].append([Draft(new, True, "", row)])
    for place, histories in drafts.items():
        target, rows = targets[place], {draft.new.datum: draft.row for [draft] in histories}
        start = len(target.estimates)
        merger.merge(target, stored[place], histories)
        for added in map(EstimateRow._make, target.estimates[start:]):
            if not implied(added.unpacked(), target.setup.active[0]).keys() >= set(target.setup.active):
                submission.error(rows[added.datum], "true_lr", "A known answer needs a ratio for every hypothesis.")


def _packed(matched: Matched, ratios: Ratios, owner: Indices) -> tuple[list[bytes], list[None], list[str]]:
    """`ledger.rows.pack` for every owner at once."""
    order = np.argsort(owner, kind="stable")
    records = np.empty(len(order), RATIO)
    records["hypothesis"], records["versus"] = matched.hypothesis[order], matched.versus[order]
    records["ln"] = ratios.ln[matched.row[order]]
    typed, sizes = ratios.typed.take(matched.row[order]).tolist(), np.bincount(owner)
    if sizes.min() == (size := int(sizes.max())):
        joined = typed if size == 1 else list(map("\t".join, zip(*[iter(typed)] * size, strict=True)))
        return records.view(f"V{size * RATIO.itemsize}").tolist(), [None] * len(sizes), joined
    bounds = list(pairwise([0, *np.cumsum(sizes).tolist()]))
    packed = [records[start:stop].tobytes() for start, stop in bounds]
    return packed, [None] * len(sizes), ["\t".join(typed[start:stop]) for start, stop in bounds]


def _kinds(said: Column, sittings: Sittings) -> Column:
    lowest = np.full(sittings.history.max() + 1, sittings.repeat.max())
    np.minimum.at(lowest, sittings.history, sittings.repeat)
    opens = sittings.repeat == lowest[sittings.history]
    derived = Column(np.where(opens, _KINDS.index(Kind.FIRST), _KINDS.index(Kind.REPEAT)), _KINDS)
    return said.otherwise(derived)


def _blind(submission: Submission, rated: Matched, sittings: Sittings, kind: Column, discussion: Mask) -> Indices:
    """Once its datum has been discussed, an estimate is blind only if the file says so."""
    said = submission.rows.blind.take(rated.row)
    yes, no = (any_in(sittings.of_row, said.holds(answer))[sittings.first] for answer in (True, False))
    return (~no & (yes | ~discussion) & ~kind.holds(Kind.REVISION.value)).astype(int)


def _all_said(texts: Column, sittings: Sittings) -> Column:
    """For each sitting, the different texts of its rows, one a line."""
    first = first_filled(texts, sittings.of_row, len(sittings.first))
    several: dict[int, dict[str, None]] = {}
    for row in np.flatnonzero(texts.filled & (texts.codes != first.codes[sittings.of_row])).tolist():
        sitting = int(sittings.of_row[row])
        several.setdefault(sitting, {first[sitting]: None})[texts[row]] = None
    first.codes[list(several)] = len(first.values) + np.arange(len(several))
    return Column(first.codes, [*first.values, *map("\n".join, several.values())])


def _names_retired(targets: list[Target], rated: Matched) -> Any:
    retired = np.zeros((len(targets), max(len(target.setup.hypotheses) for target in targets)), bool)
    for place, target in enumerate(targets):
        retired[place, target.setup.numbers("retired")] = True
    return retired[rated.place, rated.hypothesis] | retired[rated.place, rated.versus]
