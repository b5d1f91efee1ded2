"""Each analyst's tasks, remembered between requests so that the next item costs the same at any size.

It is only a cache. A backlog catches up from the trail, so writers and other processes need not know of it.
"""

import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection, Engine, bindparam, false, select

from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import entries, members, scenarios
from pipserver.ledger.events import Event
from pipserver.ledger.scenario import Scenario, load
from pipserver.ledger.setup import Setup, ranges
from pipserver.queue.staff import deactivated_people
from pipserver.queue.tasks import WAITING, Needs, Task, read_tasks
from pipserver.queue.turns import repeat_share

FEW_SCENARIOS = 32
SURVEY_SECONDS = 300


class Backlog(NamedTuple):
    """One analyst's tasks in one scenario."""

    scenario: Scenario
    tasks: bytes  # a Task for each datum
    repeats: dict[int, str]  # see Tasks
    waiting: int
    assigned: int  # those of the waiting that were assigned by hand
    earns: int  # what those tasks will add to the analyst's account of repeats
    due: dict[int, str]  # see Tasks

    @property
    def first_due(self) -> str | None:
        """When the most urgent of it is due: an assignment, or else the whole scenario."""
        return min(filter(None, [self.scenario.setup.due, *self.due.values()]), default=None)


_SINCE = RawStatement(
    select(entries.c.hash, entries.c.event, entries.c.datum)
    .where(entries.c.scenario_id == bindparam("scenario"), entries.c.seq >= bindparam("seen"))
    .order_by(entries.c.seq)
    .limit(bindparam("most"))
)
# Found by the index alone, so that a playbook's thousands of routine cases are never read.
_MAY_HAVE_WORK = select(scenarios.c.id).where(scenarios.c.routine == false(), scenarios.c.status == "open")
_OPEN = RawStatement(
    select(scenarios.c.id, scenarios.c.edits)
    .join(members, members.c.scenario_id == scenarios.c.id)
    .where(members.c.name == bindparam("name"), members.c.scenario_id.in_(_MAY_HAVE_WORK.correlate(None)))
    .where(scenarios.c.visible, ~scenarios.c.archived)
    .order_by(members.c.scenario_id)
)


class Desk:
    """One analyst's backlogs. Give it snapshots only: what a write transaction sees may yet be rolled back."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._known: dict[int, Backlog] = {}
        self._with_work: dict[int, Backlog] = {}
        self._deactivated: frozenset[str] = frozenset()
        self._surveyed = 0.0
        self._lock = threading.RLock()

    def backlog(self, conn: Connection, scenario: Scenario, needs: Needs | None = None) -> Backlog:
        """Their tasks in this scenario. A caller who has its `needs` saves reading them again."""
        with self._lock:
            self._note_deactivations(needs.deactivated if needs else deactivated_people(conn))
            known = self._known.get(scenario.id)
            if known is None or known.scenario.head_hash != scenario.head_hash:
                known = self._known[scenario.id] = _caught_up(conn, scenario, self.name, known, needs)
            if known.waiting or known.repeats:
                self._with_work[scenario.id] = known
            else:
                self._with_work.pop(scenario.id, None)
            return known

    def with_work(self) -> list[Backlog]:
        """The backlogs that hold something to do, as each was last seen."""
        with self._lock:
            return list(self._with_work.values())

    def survey(self, conn: Connection) -> None:
        """Catches up with every scenario."""
        with self._lock:
            self._note_deactivations(deactivated_people(conn))
            edits = dict(_OPEN.rows(conn, {"name": self.name}))
            for gone in self._known.keys() - edits.keys():
                del self._known[gone]
                self._with_work.pop(gone, None)
            for scenario_id, count in edits.items():
                if (known := self._known.get(scenario_id)) is None or known.scenario.edits != count:
                    self.backlog(conn, load(conn, scenario_id))
            self._surveyed = time.monotonic()

    def _note_deactivations(self, deactivated: frozenset[str]) -> None:
        """They free the places that assignments held, and no trail tells of them."""
        changed, self._deactivated = deactivated ^ self._deactivated, deactivated
        for known in list(self._known.values()) if changed else ():
            if not changed.isdisjoint(known.scenario.setup.members):
                del self._known[known.scenario.id]
                self._with_work.pop(known.scenario.id, None)
                self._surveyed = 0.0

    @property
    def survey_is_due(self) -> bool:
        """Among thousands of scenarios, the count of what waits elsewhere may lag. The item served never does."""
        never = not self._surveyed
        return never or len(self._known) <= FEW_SCENARIOS or time.monotonic() - self._surveyed > SURVEY_SECONDS


_desks: WeakKeyDictionary[Engine, Callable[[str], Desk]] = WeakKeyDictionary()


def desk_of(conn: Connection, name: str) -> Desk:
    if conn.engine not in _desks:
        _desks[conn.engine] = lru_cache(maxsize=512)(Desk)
    return _desks[conn.engine](name)


def _caught_up(conn: Connection, scenario: Scenario, name: str, old: Backlog | None, needs: Needs | None) -> Backlog:
    each, repeats, due = np.zeros(scenario.setup.size, np.uint8), {}, {}
    spans = _changed(conn, old.scenario, scenario) if old else None
    if old and spans is not None:
        each[: len(old.tasks)] = np.frombuffer(old.tasks, np.uint8)
        repeats, due = _outside(spans, old.repeats), _outside(spans, old.due)
    for span in [range(len(each))] if spans is None else spans:
        tasks = read_tasks(conn, scenario, name, span, needs if needs and needs.span == span else None)
        each[span.start : span.stop] = tasks.each
        repeats |= tasks.repeats
        due |= tasks.due
    waiting = int(np.count_nonzero(each >= min(WAITING).value))
    firsts = waiting - int(np.count_nonzero(each == Task.COMPLETION.value))
    assigned = int(np.count_nonzero(each == Task.ASSIGNED.value))
    return Backlog(scenario, each.tobytes(), repeats, waiting, assigned, firsts * repeat_share(scenario.setup), due)


def _outside(spans: list[range], times: dict[int, str]) -> dict[int, str]:
    return {datum: when for datum, when in times.items() if not any(datum in span for span in spans)}


def _changed(conn: Connection, old: Scenario, new: Scenario) -> list[range] | None:
    """The data whose tasks may differ, or None where starting afresh is needed or quicker."""
    if new.setup is not old.setup and _rules(new.setup) != _rules(old.setup):
        return None
    most = 8 + new.setup.size // 100
    since = _SINCE.rows(conn, {"scenario": new.id, "seen": old.head, "most": most + 1})
    if not 0 < len(since) <= most or since[0][0] != old.head_hash:  # a restored database can hold another past
        return None
    if any(event == Event.WORK_PLANNED and datum is None for _, event, datum in since[1:]):
        return None
    touched = {datum for _, _, datum in since[1:] if datum is not None}
    return [range(*span) for span in ranges(sorted(touched.union(range(old.setup.size, new.setup.size))))]


def _rules(setup: Setup) -> Setup:
    """Without the parts that change often and alter no datum's task."""
    return setup.but(fit=None, size=0)
