"""Which estimates count. This is the one place where corrections, revisions and exclusions take effect."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from pipserver.inference.panel import Bools, Floats, Ints, Panel
from pipserver.inference.vectors import vectors
from pipserver.ledger.format import RATIO
from pipserver.ledger.rows import NUMBERS, Kind
from pipserver.ledger.setup import Setup, estimate_key
from pipserver.ledger.withdrawals import are_withdrawn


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
        alike[tuple(hypothesis.status for hypothesis in part.setup.hypotheses)].append(place)
    return [(places, gather([parts[place] for place in places])) for places in alike.values()]


def gather(parts: Sequence[Part]) -> Evidence:
    """The parts' hypotheses must match in number and status."""
    rows = parts[0].rows if len(parts) == 1 else list(chain.from_iterable(part.rows for part in parts))
    column = {name: itemgetter(place) for place, name in enumerate(NUMBERS)}

    def integers(name: str) -> Ints:
        return np.fromiter(map(column[name], rows), np.intp, len(rows))

    names = list(map(column["analyst"], rows))
    analysts = sorted(set(names) - {None})
    code = {None: -1} | {name: place for place, name in enumerate(analysts)}
    analyst = np.fromiter(map(code.__getitem__, names), np.intp, len(rows))
    revises = np.fromiter(map(Kind.REVISION.value.__eq__, map(column["kind"], rows)), bool, len(rows))

    spans = _spans([len(part.data) for part in parts])
    datum, excluded = integers("datum"), np.zeros(spans[-1].stop, bool)
    standing = np.zeros(len(rows), np.intp)
    for part, span, own in zip(parts, spans, _spans([len(part.rows) for part in parts]), strict=True):
        if part.numbers is not None:
            datum[own] = np.searchsorted(part.numbers, datum[own])
        datum[own] += span.start
        _set_aside(part, excluded[span], standing[own])

    statuses = np.array([hypothesis.status for hypothesis in parts[0].setup.hypotheses])
    packed = list(map(column["ratios"], rows))
    ratios = np.frombuffer(b"".join(packed), RATIO)
    owner = np.arange(len(rows)).repeat(np.fromiter(map(len, packed), np.intp, len(rows)) // RATIO.itemsize)
    links = owner, ratios["hypothesis"], ratios["versus"], ratios["ln"], len(rows)
    y, complete, inconsistency = vectors(*links, statuses == "active")

    order, revision = _follow_history(datum, analyst, integers("repeat"), revises, standing)
    standing[~complete & (standing <= Standing.REPLACED)] = Standing.INCOMPLETE
    counts, usable, answer = standing == Standing.COUNTED, standing[order] <= Standing.REPLACED, analyst < 0
    known = np.full((len(excluded), y.shape[1]), np.nan)
    known[datum[counts & answer]] = y[counts & answer]
    covered = np.ones(len(excluded), bool)
    if parts[0].setup.numbers("proposed"):
        covered[:] = False
        covers = vectors(*links, statuses != "retired")[1]
        covered[datum[counts & covers]] = True
        covered[datum[counts & answer & ~covers]] = False

    usable &= ~answer[order]
    source = order[usable]
    setups = [part.setup for part in parts]
    panel = Panel(
        datum=datum[source],
        analyst=analyst[source],
        y=y[source],
        blind=integers("blind")[source] > 0,
        revision=revision[usable],
        counted=counts[source],
        analysts=analysts,
        scenario=np.arange(len(parts)).repeat([span.stop - span.start for span in spans]),
        known=known,
        pins=[setup.pins for setup in setups],
        log_prior=np.array([setup.log_prior for setup in setups]),
        truth=np.array([s.active.index(s.truth) if s.truth in s.active else -1 for s in setups]),
    )
    return Evidence(parts, panel, spans, excluded, covered, standing, y, inconsistency, source)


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
