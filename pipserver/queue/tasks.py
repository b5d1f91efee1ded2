"""The one rule for what each datum still needs, and what that asks of each analyst.

The queue serves these tasks, and `outstanding` adds them up for the supervisor's pages.
"""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from pipserver.db.bulk import fetch
from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import estimates
from pipserver.estimates.known import known_but_uncovered
from pipserver.estimates.rules import find_incomplete, is_complete, unreplaced
from pipserver.inference.panel import Bools, Ints
from pipserver.ledger.renamings import names_of, renamed
from pipserver.ledger.rows import EstimateRow, bounds, visible
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, estimate_key, ranges
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import TermArray
from pipserver.ledger.withdrawals import not_withdrawn, shows_a_sitting
from pipserver.queue.assignments import Ask, Assignment, standing
from pipserver.queue.staff import deactivated_people, takes_work

EXTREME = math.log(100) - 1e-9  # a ratio this large is confirmed by its author, and goes to a second rater

# By default the first data, and a share of the rest, get a second rater: enough to measure disagreement.
ALL_SHARED, THEN_SHARED = 12, 0.2
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, and follow no period that a file's rows might have


class Task(IntEnum):
    """What one datum asks of one analyst."""

    NONE = 0
    DONE = 1
    DECLINED = 2
    LEFT_INCOMPLETE = 3  # their estimate lacks ratios, and they cannot be asked for them
    # The rest are waiting, and are served in this order.
    ASSIGNED = 4
    COMPLETION = 5
    ESTIMATE = 6


WAITING = (Task.ASSIGNED, Task.COMPLETION, Task.ESTIMATE)


class Needs(NamedTuple):
    """What a span of data lacks, whoever is asked. Each array has an element for each datum."""

    span: range
    deactivated: frozenset[str]
    by_hand: list[Assignment]
    excluded: Bools
    unrated: Bools  # nothing that was said of it counts
    raters: Ints
    short: Bools  # of the raters that the plan wants
    uncovered: Bools  # a proposed hypothesis is waiting for analysts' ratios
    known_uncovered: set[int]  # or for its known ratio, which only a supervisor can complete
    open_to_all: Bools  # every member who has not rated it is asked


class Tasks(NamedTuple):
    each: NDArray[np.uint8]  # a Task for each datum of the span
    repeats: dict[int, str]  # that a supervisor asked for, each with the time of the estimate to repeat
    due: dict[int, str]  # of the data that are assigned, where a supervisor gave a date


class OwnRow(NamedTuple):
    """As much of an EstimateRow as tasks depend on."""

    datum: int
    batch: int
    entry: int
    analyst: str
    repeat: int
    kind: str
    blind: int
    ratios: bytes
    time: str | None


_IN_SPAN = visible(estimates) & estimates.c.datum.between(bindparam("first"), bindparam("last"))
_SITTINGS = select(estimates.c.datum, estimates.c.ratios).where(_IN_SPAN, estimates.c.analyst == bindparam("name"))
_ALL_SITTINGS = RawStatement(_SITTINGS)
_OWN_ROWS = (
    select(*estimates.c[OwnRow._fields])
    .where(_IN_SPAN, estimates.c.analyst.in_(bindparam("names")))
    .order_by(estimates.c.datum, estimates.c.id)
)


def raters_wanted(setup: Setup, span: range, terms: TermArray) -> Ints:
    numbers = np.arange(span.start, span.stop)
    shared = (numbers < ALL_SHARED) | (numbers * _GOLDEN % 1 < THEN_SHARED)
    extreme = np.ptp(terms["naive"], axis=1) >= EXTREME
    return np.maximum(setup.raters or 1 + shared, 1 + extreme)


def read_needs(conn: Connection, scenario: Scenario, span: range) -> Needs:
    setup, deactivated = scenario.setup, deactivated_people(conn)
    terms, by_hand = read_terms(conn, scenario, span.start, span.stop), standing(conn, scenario, span)
    included, raters = ~terms["excluded"], terms["raters"].astype(np.intp)
    vacancies = raters_wanted(setup, span, terms) - raters
    # A finding's ratios are its indicator's, so nobody is asked for them.
    vacancies[[one.datum - span.start for one in setup.findings.values() if one.datum in span]] = 0
    short = included & (vacancies > 0)
    for one in by_hand:
        # An assignment holds a place only while its analyst can come and fill it.
        if one.kind == Ask.ESTIMATE and takes_work(setup, one.name, deactivated):
            vacancies[one.datum - span.start] -= 1
    known_uncovered = known_but_uncovered(conn, scenario, span)
    uncovered = terms["uncovered"].copy()
    uncovered[[datum - span.start for datum in known_uncovered]] = False
    return Needs(
        span=span,
        deactivated=deactivated,
        by_hand=by_hand,
        excluded=~included,
        unrated=included & (terms["share"] == 0) & (raters == 0),
        raters=raters,
        short=short,
        uncovered=uncovered,
        known_uncovered=known_uncovered,
        open_to_all=included & ((vacancies > 0) | uncovered),
    )


def read_tasks(conn: Connection, scenario: Scenario, name: str, span: range, needs: Needs | None = None) -> Tasks:
    """What these data ask of one analyst. A caller who has the span's `needs` saves reading them again."""
    setup, start = scenario.setup, span.start
    if not span:
        return Tasks(np.zeros(0, np.uint8), {}, {})
    needs = needs or read_needs(conn, scenario, span)
    rows = _sittings(conn, scenario, name, span)
    answered = np.zeros(len(span), bool)
    answered[np.fromiter(map(itemgetter(0), rows), np.intp, len(rows)) - start] = True

    each = needs.open_to_all * np.uint8(Task.ESTIMATE)
    each[answered] = Task.DONE
    if can_be_incomplete(setup) and name not in setup.excluded_analysts:
        partial_rows = find_incomplete(list(map(itemgetter(1), rows)), setup.numbers("active", "proposed"))
        for datum, own in _own_rows(conn, scenario, name, {rows[place][0] for place in partial_rows}):
            if not needs.excluded[datum - start] and sitting_to_complete(setup, own):
                each[datum - start] = Task.COMPLETION

    is_asked = takes_work(setup, name, needs.deactivated)
    to_repeat, due = set(), {}
    for one in needs.by_hand:
        place = one.datum - start
        if one.name != name:
            continue
        if not answered[place]:
            if one.declined:
                each[place] = Task.DECLINED
            elif not needs.excluded[place]:
                each[place] = Task.ASSIGNED
                if one.due and is_asked:
                    due[one.datum] = one.due
        elif one.kind == Ask.DECLINED and each[place] == Task.COMPLETION:
            each[place] = Task.LEFT_INCOMPLETE
        elif one.kind == Ask.REPEAT and is_asked and not needs.excluded[place] and each[place] == Task.DONE:
            to_repeat.add(one.datum)
    if not is_asked:
        each[each == Task.COMPLETION] = Task.LEFT_INCOMPLETE
        each[each >= min(WAITING)] = Task.NONE
    repeats = {datum: own[-1].time or "" for datum, own in _own_rows(conn, scenario, name, to_repeat)}
    return Tasks(each, repeats, due)


def _sittings(conn: Connection, scenario: Scenario, name: str, span: range) -> list[tuple[int, bytes]]:
    """The datum and the ratios of at least one row of each of the analyst's standing sittings, in no order."""
    withdrawn, rows = scenario.setup.withdrawn_imports, []
    for stored_name in names_of(scenario.setup, name):
        theirs = bounds(scenario, name=stored_name, first=span.start, last=span.stop - 1)
        if withdrawn:
            rows += fetch(conn, _SITTINGS.where(shows_a_sitting(withdrawn)), theirs)
        else:
            rows += _ALL_SITTINGS.rows(conn, theirs)
    return rows


def _own_rows(conn: Connection, scenario: Scenario, name: str, data: set[int]) -> Iterator[tuple[int, list[OwnRow]]]:
    """The analyst's standing rows on each of these data: the few whose history has to be looked into."""
    setup = scenario.setup
    for start, stop in ranges(sorted(data), bridging=50):
        rows = fetch(conn, _OWN_ROWS, bounds(scenario, names=names_of(setup, name), first=start, last=stop - 1))
        for datum, own in groupby(not_withdrawn(setup, renamed(setup, rows)), itemgetter(0)):
            if datum in data:
                yield datum, list(map(OwnRow._make, own))


def can_be_incomplete(setup: Setup) -> bool:
    """Any one ratio links two hypotheses."""
    return len(setup.hypotheses) > 2


def sitting_to_complete(setup: Setup, rows: Sequence[Any]) -> EstimateRow | None:
    """Of one analyst's rows for one datum, the latest sitting that would count if it had all its ratios, or None."""
    hypotheses = setup.numbers("active", "proposed")
    kept = [row for row in rows if estimate_key(row.datum, row.analyst, row.repeat) not in setup.excluded_estimates]
    return next((row for row in reversed(unreplaced(kept)) if not is_complete(row.ratios, hypotheses)), None)
