"""Which estimates count. This is the one place where corrections, revisions and exclusions take effect."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, chain, compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from pipserver.inference.panel import Bools, Floats, Ints, Panel, variance_of_interval
from pipserver.inference.sums import mean
from pipserver.inference.vectors import vectors
from pipserver.ledger.format import INTERVAL, RATIO
from pipserver.ledger.rows import NUMBERS, Kind
from pipserver.ledger.setup import Setup, estimate_key
from pipserver.ledger.withdrawals import are_withdrawn

_PLACE = {name: place for place, name in enumerate(NUMBERS)}


class Standing(IntEnum):
    COUNTED = 0
    REPLACED = 1  # by a revision; if it was blind it still measures error
    INCOMPLETE = 2
    EXCLUDED = 3
    CORRECTED = 4  # or completed, by a later row
    WITHDRAWN = 5


class Part(NamedTuple):
    """A scenario, or some of its data, with their estimate rows in order of entry."""

    setup: Setup
    rows: Sequence[Sequence[Any]]  # each begins with the fields in NUMBERS
    numbers: Sequence[int] | None = None  # ascending; None for all

    @property
    def data(self) -> Sequence[int]:
        return range(self.setup.size) if self.numbers is None else self.numbers


@dataclass(frozen=True)
class Evidence:
    parts: Sequence[Part]
    panel: Panel
    spans: list[slice]  # each part's data in the panel

    # For each datum.
    excluded: Bools
    covered: Bools  # its known ratio, or without one, some estimate that counts, takes in the proposed hypotheses too

    # For each row, in the order given.
    standing: Ints
    y: Floats
    inconsistency: Floats
    borrows: Bools  # it lacks a hypothesis that was added later, and takes that from its datum's other estimates

    source: Ints  # for each of the panel's estimates, its row

    def for_fitting(self) -> Panel:
        """An excluded datum keeps its terms, to be shown, but teaches the fit nothing."""
        panel = self.panel
        if not self.excluded.any():
            return panel
        keep = ~self.excluded[panel.datum]
        known = np.where(self.excluded[:, None], np.nan, panel.known)
        return replace(panel, known=known, datum=panel.datum[keep], **panel.estimates(keep))


def gather_all(parts: Sequence[Part]) -> list[tuple[list[int], Evidence]]:
    """Any scenarios, gathered by shape, with the places in `parts` that each gathering holds."""
    alike = defaultdict(list)
    for place, part in enumerate(parts):
        statuses = tuple(hypothesis.status for hypothesis in part.setup.hypotheses)
        alike[statuses, tuple(_added_later(part.setup))].append(place)
    return [(places, gather([parts[place] for place in places])) for places in alike.values()]


def gather(parts: Sequence[Part]) -> Evidence:
    """Which of the parts' rows count, and the panel that they make. The parts' hypotheses must be alike."""
    rows = _Rows.of(parts[0].rows if len(parts) == 1 else list(chain.from_iterable(part.rows for part in parts)))
    setups, spans = [part.setup for part in parts], _spans([len(part.data) for part in parts])
    setup, size = setups[0], spans[-1].stop

    # Number the data across the parts, and mark what supervisors have left out.
    datum, excluded, standing = rows.datum, np.zeros(size, bool), np.zeros(len(rows.datum), np.intp)
    for part, span, own in zip(parts, spans, _spans([len(part.rows) for part in parts]), strict=True):
        if part.numbers is not None:
            datum[own] = np.searchsorted(part.numbers, datum[own])
        datum[own] += span.start
        _set_aside(part, excluded[span], standing[own])

    # Mark what later rows overtook, and what lacks ratios.
    order, revision = _follow_history(datum, rows.analyst, rows.repeat, rows.revises, standing)
    y, complete, inconsistency = rows.vectors(setup, setup.active)
    borrows = np.zeros(len(y), bool)
    if _added_later(setup) and (lacking := ~complete & (standing <= Standing.REPLACED) & ~rows.is_known).any():
        filled = _with_borrowed_ratios(setup, rows, standing == Standing.COUNTED, complete, size)
        borrows = lacking & ~np.isnan(filled[:, 0])
        y[borrows] = filled[borrows]
    standing[~complete & ~borrows & (standing <= Standing.REPLACED)] = Standing.INCOMPLETE
    counts = standing == Standing.COUNTED

    answers = counts & rows.is_known
    known, known_variance = np.full((size, y.shape[1]), np.nan), np.zeros(size)
    known[datum[answers]] = y[answers]
    intervals = map(itemgetter(_PLACE["intervals"]), compress(rows.stored, answers.tolist()))
    known_variance[datum[answers]] = list(map(_variance, intervals))

    usable = (standing[order] <= Standing.REPLACED) & ~rows.is_known[order]
    source = order[usable]
    panel = Panel(
        datum=datum[source],
        analyst=rows.analyst[source],
        y=y[source],
        blind=rows.blind[source],
        revision=revision[usable],
        counted=counts[source],
        analysts=rows.analysts,
        scenario=np.arange(len(parts)).repeat([span.stop - span.start for span in spans]),
        known=known,
        known_variance=known_variance,
        pins=[setup.pins for setup in setups],
        log_prior=np.array([setup.log_prior for setup in setups]),
        truth=np.array([s.active.index(s.truth) if s.truth in s.active else -1 for s in setups]),
    )
    covered = _covered(setup, rows, counts, size)
    return Evidence(parts, panel, spans, excluded, covered, standing, y, inconsistency, borrows, source)


class _Rows(NamedTuple):
    """Estimate rows as arrays."""

    stored: Sequence[Sequence[Any]]
    datum: Ints
    analyst: Ints  # a place in `analysts`
    analysts: list[str]
    is_known: Bools
    repeat: Ints
    revises: Bools
    blind: Bools
    ratios: Any  # the records of RATIO of all the rows
    owner: Ints  # the row of each

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]]) -> "_Rows":
        def column(name: str) -> Iterator[Any]:
            return map(itemgetter(_PLACE[name]), rows)

        def integers(values: Iterator[int]) -> Ints:
            return np.fromiter(values, np.intp, len(rows))

        names, packed = list(column("analyst")), list(column("ratios"))
        analysts = sorted(set(names) - {None})
        code = {None: -1} | {name: place for place, name in enumerate(analysts)}
        analyst = integers(map(code.__getitem__, names))
        return cls(
            stored=rows,
            datum=integers(column("datum")),
            analyst=analyst,
            analysts=analysts,
            is_known=analyst < 0,
            repeat=integers(column("repeat")),
            revises=np.fromiter(map(Kind.REVISION.value.__eq__, column("kind")), bool, len(rows)),
            blind=integers(column("blind")) > 0,
            ratios=np.frombuffer(b"".join(packed), RATIO),
            owner=np.arange(len(rows)).repeat(integers(map(len, packed)) // RATIO.itemsize),
        )

    def vectors(self, setup: Setup, hypotheses: list[int]) -> tuple[Floats, Bools, Floats]:
        """Each row's log likelihoods of these hypotheses by ascending number, whether it links them, and its misfit."""
        wanted = np.zeros(len(setup.hypotheses), bool)
        wanted[hypotheses] = True
        ratios = self.ratios
        return vectors(self.owner, ratios["hypothesis"], ratios["versus"], ratios["ln"], len(self.datum), wanted)


def _added_later(setup: Setup) -> list[int]:
    """The active hypotheses that the scenario did not begin with, in their order of admission."""
    return sorted((number for number in setup.admitted if number in setup.active), key=lambda n: (setup.admitted[n], n))


def _with_borrowed_ratios(setup: Setup, rows: _Rows, counts: Bools, complete: Bools, size: int) -> Floats:
    """Each row's vector, with the hypotheses that were added later filled in where it lacks them; NaN if none can be.

    A row puts such a hypothesis as far from the mean of the earlier ones as its datum's other estimates do on average,
    or failing those its known ratio. So what it said of the earlier ones counts exactly as before.
    """
    added = _added_later(setup)
    earlier = [number for number in setup.active if number not in added] or [added.pop(0)]
    anchor, (y, linked, _) = earlier[0], rows.vectors(setup, earlier)
    filled = np.full((len(y), len(setup.hypotheses)), np.nan)
    filled[np.ix_(np.flatnonzero(linked), np.array(earlier))] = (y - y[:, :1])[linked]
    for number in added:
        pair, has_it, _ = rows.vectors(setup, [anchor, number])
        own = (pair[:, 1] - pair[:, 0]) * np.sign(number - anchor)
        level = filled[:, earlier].mean(axis=1)
        can_lend = counts & has_it & ~np.isnan(level)
        distance = np.full(size, np.nan)
        for lends in (can_lend & rows.is_known & complete, can_lend & ~rows.is_known):
            lenders = rows.datum[lends]
            distance[lenders] = mean(lenders, (own - level)[lends], size)[lenders]
        filled[:, number] = np.where(has_it, own, level + distance[rows.datum])
        earlier.append(number)
    filled = filled[:, setup.active]
    return filled - filled.mean(axis=1, keepdims=True)


def _covered(setup: Setup, rows: _Rows, counts: Bools, size: int) -> Bools:
    """See `Evidence.covered`."""
    if not setup.numbers("proposed"):
        return np.ones(size, bool)
    covered, covers = np.zeros(size, bool), rows.vectors(setup, setup.numbers("active", "proposed"))[1]
    covered[rows.datum[counts & covers]] = True
    covered[rows.datum[counts & rows.is_known & ~covers]] = False
    return covered


@lru_cache(maxsize=10_000)  # the cases of a playbook repeat the same few
def _variance(intervals: bytes | None) -> float:
    """Of a known answer: the mean over those of its ratios that have an interval."""
    if intervals is None:
        return 0.0
    ends = np.frombuffer(intervals, INTERVAL)
    return float(np.nanmean(variance_of_interval(ends["low"], ends["high"])))


def _spans(lengths: list[int]) -> list[slice]:
    return [slice(stop - length, stop) for length, stop in zip(lengths, accumulate(lengths), strict=True)]


def _set_aside(part: Part, excluded: Bools, standing: Ints) -> None:
    """Marks the data and rows that a supervisor has left out."""
    setup = part.setup
    if setup.excluded_data or setup.withdrawn_data:
        out = np.zeros(setup.size, bool)
        out[list(setup.excluded_data)] = True
        for start, stop in setup.withdrawn_data:
            out[start:stop] = True
        excluded[:] = out if part.numbers is None else out[list(part.numbers)]
    if setup.excluded_analysts or setup.excluded_estimates:
        for place, (datum, _, _, analyst, repeat, *_) in enumerate(part.rows):
            if analyst is not None and (
                analyst in setup.excluded_analysts or estimate_key(datum, analyst, repeat) in setup.excluded_estimates
            ):
                standing[place] = Standing.EXCLUDED
    if setup.withdrawn_imports:
        standing[np.fromiter(are_withdrawn(setup, part.rows), bool, len(standing))] = Standing.WITHDRAWN


def _follow_history(datum: Ints, analyst: Ints, repeat: Ints, revises: Bools, standing: Ints) -> tuple[Ints, Ints]:
    """Marks the rows that later ones overtook. Returns the rows in the panel's order, and each one's revision."""
    order = np.lexsort((repeat, analyst, datum))  # stable, so a correction follows what it corrects
    order = order[standing[order] != Standing.WITHDRAWN]
    datum, analyst, repeat = datum[order], analyst[order], repeat[order]
    opens = np.ones(len(order), bool)  # the first row of one analyst on one datum
    opens[1:] = (datum[1:] != datum[:-1]) | (analyst[1:] != analyst[:-1])
    excluded = standing == Standing.EXCLUDED
    standing[order[:-1][~opens[1:] & (repeat[1:] == repeat[:-1])]] = Standing.CORRECTED

    revision = revises[order].astype(np.intp)
    if revision.any():
        starts, history = opens.nonzero()[0], opens.cumsum() - 1
        so_far = revision.cumsum()
        revision = so_far - (so_far - revision)[starts][history]
        # An excluded revision replaces nothing. It still parts the repeats before it from those after it.
        latest = np.maximum.reduceat(revision * (revises & ~excluded)[order], starts)
        replaced = order[revision < latest[history]]
        standing[replaced] = np.maximum(standing[replaced], Standing.REPLACED)
    return order, revision
