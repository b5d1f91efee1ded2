"""What an analyst is asked next.

Data come in an order of the analyst's own. So a datum that comes round again is not out of place, and colleagues who
work at the same time seldom meet on one. The choice is drawn from the analyst's last turn, so that every tab and every
server process offers the same item.
"""

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from random import Random
from typing import NamedTuple

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.tables.ledger import scenarios
from pipserver.estimates.own import own_rows
from pipserver.estimates.rules import sittings
from pipserver.estimates.sightings import seen
from pipserver.ledger.scenario import Scenario, joined_by, load, load_as_member
from pipserver.queue.backlogs import Backlog, desk_of
from pipserver.queue.questions import Question, question
from pipserver.queue.skips import skipped
from pipserver.queue.staff import takes_work
from pipserver.queue.tasks import WAITING, Task
from pipserver.queue.turns import (
    CHOICE,
    SURELY_DUE,
    Gap,
    Turn,
    opening_turn,
    recent_turns,
    repeat_share,
    ripe_before,
)

_NEVER = "never"  # sorts after every date
_ASKED_FOR = 1 / 3  # of the items, while a supervisor's requests for repeats last


class Item(NamedTuple):
    question: Question
    done: int
    left: int  # with this one, and with the repeats that are expected
    skipped: bool


class Waiting(NamedTuple):
    scenario: Scenario
    items: int
    assigned: int = 0  # those of the items that were assigned by hand
    due: str | None = None  # when the most urgent of them is


def next_item(conn: Connection, actor: Actor, gap: Gap, only: int | None = None) -> Item | None:
    """What to ask this analyst now: from any scenario, or from `only` one."""
    return _Queue(conn, actor, gap, only).next()


def waiting(conn: Connection, actor: Actor, gap: Gap) -> tuple[list[Waiting], int]:
    """The scenarios with work, and the number of items in all. Each figure takes in its share of repeats."""
    queue = _Queue(conn, actor, gap, None)
    queue.desk.survey(conn)
    if (item := queue.next()) is None:
        return [], 0
    first = item.question.scenario
    backlogs = sorted(queue.desk.with_work(), key=lambda one: (one.scenario.id != first.id, *queue.place_of(one)))
    found, tasks, earns, counted = {first.id: Waiting(first, 0)}, 0, 0, 0
    for backlog in backlogs:
        if more := backlog.waiting + len(queue.asked_for(backlog)):
            tasks, earns = tasks + more, earns + backlog.earns
            so_far = tasks + queue.last.repeats_ahead(tasks, earns, gap)
            found[backlog.scenario.id] = Waiting(
                backlog.scenario, so_far - counted, backlog.assigned, backlog.first_due
            )
            counted = so_far
    found[first.id] = found[first.id]._replace(items=max(found[first.id].items, 1))
    return list(found.values()), item.left


def memberships(conn: Connection, actor: Actor, first: list[int]) -> list[int]:
    """The ids of the analyst's scenarios outside the archive: `first`, and then the newest."""
    theirs = select(scenarios.c.id).where(joined_by(actor), scenarios.c.visible, ~scenarios.c.archived)
    return list(dict.fromkeys([*first, *conn.scalars(theirs.order_by(scenarios.c.id.desc()))]))


class _Choice(NamedTuple):
    scenario: Scenario
    datum: int
    task: int


class _Queue:
    def __init__(self, conn: Connection, actor: Actor, gap: Gap, only: int | None) -> None:
        self.conn, self.name, self.gap = conn, actor.name, gap
        self.only = None if only is None else load_as_member(conn, actor, only)
        self.desk = desk_of(conn, self.name)
        self.last = next(iter(recent_turns(conn, self.name, 1)), Turn())
        self.skipped = skipped(conn, self.name)
        dice = Random(f"{self.name}/{self.last.turn}/{max(self.skipped.values(), default='')}")
        self.place, self.chance, self.pick = dice.random(), dice.random(), dice.random()

    def next(self) -> Item | None:
        surveyed = not self.only and self.desk.survey_is_due
        if surveyed:
            self.desk.survey(self.conn)
        found = self._task()
        if not (found or surveyed or self.only):
            self.desk.survey(self.conn)
            found = self._task()
        if self.last.repeat_is_due(self.chance if found else 0):
            found = self._repeat(found.scenario if found else self.only) or found
        if not (found := found or self._skipped()):
            return None
        scenario, datum, task = found
        if not self.last.turn:
            self.last = opening_turn(self.conn, self.name, scenario.setup)
        left = self._left([self._fresh(self.only.id)] if self.only else self.desk.with_work())
        asked = question(self.conn, scenario, self.name, datum, completing=task == Task.COMPLETION)
        return Item(asked, self.last.done, max(left, 1), (scenario.id, datum) in self.skipped)

    def _left(self, backlogs: list[Backlog]) -> int:
        tasks, earns = sum(map(attrgetter("waiting"), backlogs)), sum(map(attrgetter("earns"), backlogs))
        tasks += sum(len(self.asked_for(backlog)) for backlog in filter(attrgetter("repeats"), backlogs))
        return tasks + self.last.repeats_ahead(tasks, earns, self.gap)

    def _task(self) -> _Choice | None:
        for backlog in map(self._fresh, self._scenario_ids()):
            scenario = backlog.scenario
            datum = next((n for n in self._in_order(backlog) if (scenario.id, n) not in self.skipped), None)
            asked = [n for n in self.asked_for(backlog) if (scenario.id, n) not in self.skipped]
            if asked and (datum is None or self.pick < _ASKED_FOR):
                datum = asked[int(self.place * len(asked))]
            if datum is not None:
                return _Choice(scenario, datum, backlog.tasks[datum])
        return None

    def _scenario_ids(self) -> list[int]:
        if self.only:
            return [self.only.id]
        return [backlog.scenario.id for backlog in sorted(self.desk.with_work(), key=self.place_of)]

    def place_of(self, backlog: Backlog) -> tuple[str, bool, bool, int]:
        """What is due soonest comes first, then work assigned by hand, the scenario in hand, and the oldest."""
        is_in_hand = backlog.scenario.id == self.last.scenario_id
        return backlog.first_due or _NEVER, not backlog.assigned, not is_in_hand, backlog.scenario.id

    def _fresh(self, scenario_id: int) -> Backlog:
        return self.desk.backlog(self.conn, self.only or load(self.conn, scenario_id))

    def _in_order(self, backlog: Backlog) -> Iterator[int]:
        tasks = backlog.tasks
        start = int(self.place * len(tasks))
        yield from sorted(backlog.due, key=lambda datum: (backlog.due[datum], (datum - start) % len(tasks)))
        for task in WAITING:
            for at, stop in ((start, len(tasks)), (0, start)):
                while (found := tasks.find(task, at, stop)) >= 0:
                    yield found
                    at = found + 1

    def asked_for(self, backlog: Backlog) -> list[int]:
        """The repeats that a supervisor wants, and that would be blind if they came now."""
        ripe = (datum for datum, time in sorted(backlog.repeats.items()) if time <= self._ripe_before)
        return [datum for datum in ripe if not seen(self.conn, self.name, backlog.scenario, datum)]

    def _repeat(self, here: Scenario | None) -> _Choice | None:
        """A lone datum from another scenario would stand out, so that waits until several repeats are owed."""
        anywhere = not self.only and (here is None or self.last.owed >= SURELY_DUE)
        last_of = {(turn.scenario_id, turn.datum): turn for turn in reversed(self._recent)}
        ripe = [key for key, turn in last_of.items() if turn.repeatable and turn.time <= self._ripe_before]
        Random(self.pick).shuffle(ripe)
        near = [key for key in ripe if here and key[0] == here.id]
        for scenario_id, datum in dict.fromkeys(near + ripe if anywhere else near):
            scenario = here if here and here.id == scenario_id else load(self.conn, scenario_id)
            if (scenario_id, datum) not in self.skipped and self._can_repeat(scenario, datum):
                return _Choice(scenario, datum, Task.DONE)
        return None

    def _can_repeat(self, scenario: Scenario, datum: int) -> bool:
        setup = scenario.setup
        counts = datum not in setup.excluded_data and not setup.is_withdrawn(datum)
        if not (counts and takes_work(setup, self.name) and repeat_share(setup)):
            return False
        once = len(sittings(own_rows(self.conn, scenario, self.name, datum))) == 1
        return once and not seen(self.conn, self.name, scenario, datum)

    def _skipped(self) -> _Choice | None:
        """The item that was skipped longest ago, and is still wanted."""
        for (scenario_id, datum), time in self.skipped.items():
            if self.only and self.only.id != scenario_id:
                continue
            backlog = self._fresh(scenario_id)
            is_wanted = backlog.tasks[datum] in WAITING or datum in self.asked_for(backlog)
            if is_wanted or self._was_a_repeat(backlog.scenario, datum, time):
                return _Choice(backlog.scenario, datum, backlog.tasks[datum])
        return None

    def _was_a_repeat(self, scenario: Scenario, datum: int, skipped_at: str) -> bool:
        """Whether a skipped item was a repeat that the queue had mixed in, and could still be one."""
        if not self._can_repeat(scenario, datum):
            return False
        answered_at = own_rows(self.conn, scenario, self.name, datum)[0].time or ""
        return answered_at <= min(skipped_at, self._ripe_before)

    @cached_property
    def _recent(self) -> list[Turn]:
        return recent_turns(self.conn, self.name, self.gap.items + CHOICE)

    @cached_property
    def _ripe_before(self) -> str:
        return ripe_before(self._recent, self.gap)
