"""Which rows make one estimate. All by column, since there may be millions."""

from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from pipserver.estimates.rules import AMENDING
from pipserver.imports.columns import Column, Indices, Mask, any_in, group, rank_within
from pipserver.imports.messages import MOST_ERRORS
from pipserver.imports.submission import Submission
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import MOST_HYPOTHESES


@dataclass(frozen=True)
class Matched:
    """Rows of a submission, with their names turned into numbers."""

    row: Indices
    place: Indices  # of the target
    datum: Indices
    analyst: Indices  # a code in the column of stored names
    hypothesis: Indices
    versus: Indices

    def take(self, rows: Indices | Mask) -> "Matched":
        return Matched(*(getattr(self, each.name)[rows] for each in fields(self)))

    @property
    def pair(self) -> Indices:
        """The same for a ratio and its inverse."""
        return np.minimum(self.hypothesis, self.versus) * MOST_HYPOTHESES + np.maximum(self.hypothesis, self.versus)


@dataclass(frozen=True)
class Sittings:
    of_row: Indices

    # For each sitting.
    first: Indices  # its first row
    history: Indices  # shared by one analyst's sittings on one datum
    repeat: Indices  # as given, or as it would be if nothing were stored
    numbered: Mask  # the file gave the repeat
    plain: Mask  # with nothing stored, its history needs no more thought
    time: Column


def find_sittings(submission: Submission, rated: Matched, needed: Indices) -> Sittings:
    """Parts the rows by their repeat number, or else by their kind and time.

    `needed` is the fewest ratios that could make a whole estimate, for each target.
    """
    rows, pair = submission.rows, rated.pair
    history, _ = group(group(rated.place, rated.datum)[0], rated.analyst)
    repeat = rows.repeat.take(rated.row).numbers().astype(int)  # a workbook's whole numbers are floats
    kind, times = rows.kind.take(rated.row), _sorted(rows.time)
    time, amends = times.codes[rated.row], kind.holds(*AMENDING)

    # Part the rows.
    numbered, later = repeat > 0, kind.filled & ~kind.holds(Kind.FIRST.value)
    moment = np.where(amends | (later & ~numbered), time, 0)
    loose = ~numbered & ~later
    untimed = loose & any_in(history, loose & (time == 0))  # a time tells nothing apart from no time
    repeat = np.where(untimed, 1, repeat)
    if (timed := loose & ~untimed).any():
        moment[timed] = _moments(history[timed], pair[timed], time[timed], needed[rated.place[timed]])
    sitting, first = group(history, repeat, np.where(amends | (later & ~numbered), kind.codes, 0), moment)
    _refuse_twins(submission, rated, sitting)

    # Date each sitting by its earliest row, and number by time those that the file did not.
    earliest = np.full(len(first), len(times.values))
    np.minimum.at(earliest, sitting, np.where(time > 0, time, len(times.values)))
    earliest %= len(times.values)  # back to the blank, where no row has a time
    history, repeat, by_time = history[first], repeat[first], repeat[first] == 0
    plain = ~any_in(history, amends[first] | (by_time & later[first]) | (by_time & any_in(history, ~by_time)))
    in_order = np.flatnonzero(by_time)[np.argsort(earliest[by_time], kind="stable")]
    repeat[in_order] = rank_within(history[in_order]) + 1
    return Sittings(sitting, first, history, repeat, numbered[first], plain, Column(earliest, times.values))


def _sorted(column: Column) -> Column:
    order = sorted(range(len(column.values)), key=column.values.__getitem__)
    return Column(np.argsort(order)[column.codes], [column.values[code] for code in order])


def _moments(history: Indices, pair: Indices, time: Indices, needed: Indices) -> Indices:
    """When each row's sitting began. Ratios typed a few seconds apart are one estimate, until a pair comes again."""
    comparison, first = group(history, pair)
    repeated = any_in(history, first[comparison] != np.arange(len(history)))
    moment = np.where(repeated, time, 0)
    piece, _ = group(history, time)
    whole = np.bincount(piece)[piece] >= needed

    scattered = np.flatnonzero(repeated & any_in(history, ~whole))
    scattered = scattered[np.lexsort((time[scattered], history[scattered]))]
    starts = np.flatnonzero(np.diff(piece[scattered], prepend=-1, append=-1)).tolist()
    pairs, seen, opener = pair[scattered].tolist(), set[int](), -1
    for start, stop in pairwise(starts):
        row = scattered[start]
        if opener < 0 or history[row] != history[opener] or not seen.isdisjoint(pairs[start:stop]):
            seen, opener = set(), row
        seen.update(pairs[start:stop])
        moment[scattered[start:stop]] = time[opener]
    return moment


def _refuse_twins(submission: Submission, rated: Matched, sitting: Indices) -> None:
    ratio, first = group(sitting, group(rated.pair)[0])
    twins = np.flatnonzero(first[ratio] != np.arange(len(ratio)))
    original = dict(zip(rated.row[twins[:MOST_ERRORS]].tolist(), rated.row[first[ratio[twins]]].tolist(), strict=False))
    submission.errors(
        rated.row[twins],
        "lr",
        lambda row: (
            f"This analyst has already given this ratio at {submission.cite(original[row])}. "
            "If it is a repeat, give the two different numbers in a column repeat, or different times. "
            "Otherwise delete one."
        ),
    )
