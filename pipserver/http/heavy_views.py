"""Marking the views whose work grows with the data. `ops/heavy/` runs them where they keep nobody waiting.

    @blueprint.get("/analysts")
    @allow.scenario_supervisor
    @heavy("Leaving out each analyst")
    def analysts(scenario_id: int) -> str: ...

The view is written like any other. On large data the whole request is answered by another process.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

from flask import g, request
from sqlalchemy import func, select

from pipserver.db.tables.ledger import data, estimates
from pipserver.http.allow import View
from pipserver.http.context import actor, db
from pipserver.ledger.scenario import Scenario

# Below these, the work takes less time than starting another process would.
MANY_ROWS = 5_000  # data and estimates
MANY_BYTES = 100_000
MANY_GROUPED = 2_000  # data

Reporter = Callable[[str, int, int], None]
reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def progress(stage: str, done: int = 0, total: int = 0) -> None:
    """Tells whoever waits for this request how far it is. Outside heavy work it does nothing."""
    if report := reporter.get():
        report(stage, done, total)


def large_upload() -> bool:
    return g.get("body_size", 0) > MANY_BYTES


def large_scenario(times: int = 1) -> bool:
    """The scenario in the address, or all of them together where it names none. `times` raises the limit."""
    scenario_id = (request.view_args or {}).get("scenario_id")
    return (scenario_id is None or _opened() is not None) and _many_rows(scenario_id, times * MANY_ROWS)


def very_large_scenario() -> bool:
    """For work that reads only the stored terms, which is far quicker than reading the estimates."""
    return large_scenario(times=20) or many_grouped()


def many_grouped() -> bool:
    """For a decision's tolerance, which takes some two hundred passes over the data that are in groups."""
    return (scenario := _opened()) is not None and len(scenario.setup.groups) >= MANY_GROUPED


def large_installation() -> bool:
    return _many_rows(None, MANY_ROWS)


class Heavy(NamedTuple):
    label: str  # what a person who waits is told, such as "Checking the record"
    when: Callable[[], bool]

    def __call__(self, view: View) -> View:
        vars(view)["heavy"] = self
        return view


def heavy(label: str, *, when: Callable[[], bool] = lambda: large_upload() or large_scenario()) -> Heavy:
    """Marks a view. `when` says whether the present request is large enough to be worth another process."""
    return Heavy(label, when)


def _opened() -> Scenario | None:
    """The scenario in the address. Whoever may not open it is refused by the view, and learns nothing of its size."""
    try:
        with db.read() as conn:
            return g.rule.load(conn, actor, (request.view_args or {})["scenario_id"])
    except Exception:  # a refusal or a damaged record, which the view will meet too and has its own words for
        return None


def _many_rows(scenario_id: int | None, limit: int) -> bool:
    """It stops counting at the limit, so it costs the same however many there are."""
    rows = 0
    with db.read() as conn:
        for table in (data, estimates):
            found = select(table.c.datum).limit(limit)
            if scenario_id is not None:
                found = found.where(table.c.scenario_id == scenario_id)
            rows += conn.scalar(select(func.count()).select_from(found.subquery())) or 0
    return rows >= limit
