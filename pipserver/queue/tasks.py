"""What each datum needs from one analyst."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from pipserver.db.prepared import Prepared
from pipserver.db.tables.ledger import estimates
from pipserver.estimates.known import known_but_uncovered
from pipserver.estimates.own import unlinked
from pipserver.inference.panel import Ints
from pipserver.ledger.rows import EstimateRow, bounds, visible
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, estimate_key
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import TermArray
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.queue.assignments import Ask, standing

EXTREME = math.log(100) - 1e-9  # a ratio this large is confirmed by its author, and goes to a second rater

# By default the first data, and a share of the rest, get a second rater: enough to measure disagreement.
ALL_SHARED, THEN_SHARED = 12, 0.2
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, and follow no period that a file's rows might have


class Task(IntEnum):
    NONE = 0
    DONE = 1
    DECLINED = 2
    # The rest are waiting, and are served in this order.
    ASSIGNED = 3
    COMPLETION = 4
    ESTIMATE = 5


WAITING = (Task.ASSIGNED, Task.COMPLETION, Task.ESTIMATE)


class Tasks(NamedTuple):
    each: NDArray[np.uint8]
    repeats: dict[int, str]  # that a supervisor asked for, each with the time of the estimate to repeat


_OWN = Prepared(
    select(*estimates.c["datum", "batch", "entry", "analyst", "repeat", "kind", "ratios", "time"])
    .where(
        visible(estimates),
        estimates.c.analyst == bindparam("name"),
        estimates.c.datum.between(bindparam("first"), bindparam("last")),
    )
    .order_by(estimates.c.datum, estimates.c.id)
)
_REPEAT = EstimateRow._fields.index("repeat")


def takes_work(setup: Setup, name: str) -> bool:
    welcome = name in setup.members and name not in setup.excluded_analysts
    return welcome and setup.status == "open" and not setup.archived


def raters_wanted(setup: Setup, span: range, terms: TermArray) -> Ints:
    numbers = np.arange(span.start, span.stop)
    shared = (numbers < ALL_SHARED) | (numbers * _GOLDEN % 1 < THEN_SHARED)
    extreme = np.ptp(terms["naive"], axis=1) >= EXTREME
    return np.maximum(setup.raters or 1 + shared, 1 + extreme)


def read_tasks(conn: Connection, scenario: Scenario, name: str, span: range) -> Tasks:
    setup, start = scenario.setup, span.start
    if not span:
        return Tasks(np.zeros(0, np.uint8), {})
    terms, by_hand = read_terms(conn, scenario, start, span.stop), standing(conn, scenario, span)
    latest = latest_estimates(conn, scenario, name, span)

    short = raters_wanted(setup, span, terms) - terms["raters"]
    for one in by_hand:
        short[one.datum - start] -= one.kind == Ask.ESTIMATE and one.name not in setup.excluded_analysts
    uncovered = terms["uncovered"].copy()
    uncovered[[datum - start for datum in known_but_uncovered(conn, scenario, span)]] = False
    each = ((short > 0) | uncovered) * np.uint8(Task.ESTIMATE)

    hypotheses = tuple(setup.numbers("active", "proposed"))
    each[np.fromiter(latest, np.intp, len(latest)) - start] = Task.DONE
    for datum, _, _, _, repeat, _, ratios, _ in latest.values():
        if len(unlinked(ratios, hypotheses)) > 1 and estimate_key(datum, name, repeat) not in setup.excluded_estimates:
            each[datum - start] = Task.COMPLETION

    wanted = ~terms["excluded"] & takes_work(setup, name)
    repeats = {}
    for one in (one for one in by_hand if one.name == name):
        place = one.datum - start
        if one.kind == Ask.DECLINED:
            each[place] = Task.DONE if one.datum in latest else Task.DECLINED
        elif one.datum not in latest:
            each[place] = Task.ASSIGNED
        elif one.kind == Ask.REPEAT and wanted[place] and each[place] == Task.DONE:
            repeats[one.datum] = latest[one.datum][-1] or ""
    each[~wanted & (each == Task.COMPLETION)] = Task.DONE
    each[~wanted & (each >= min(WAITING))] = Task.NONE
    return Tasks(each, repeats)


def latest_estimates(conn: Connection, scenario: Scenario, name: str, span: range) -> dict[int, Any]:
    """The analyst's last sitting on each datum, with the columns of `_OWN`."""
    rows = _OWN.rows(conn, bounds(scenario, name=name, first=span.start, last=span.stop - 1))
    latest: dict[int, Any] = {}
    for row in not_withdrawn(scenario.setup, rows):
        if row[_REPEAT] >= latest.get(row[0], row)[_REPEAT]:
            latest[row[0]] = row
    return latest
