"""What a scenario is still waiting for, and from whom. Home, Work and Sign-off all count from here.

It adds up the very backlogs that the members' queues serve, so no page can disagree with a queue.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.panel import Bools
from pipserver.ledger.evidence import Part, Standing, gather
from pipserver.ledger.rows import read_estimates
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup
from pipserver.notation.display import count
from pipserver.notation.names import name_key
from pipserver.queue.backlogs import Backlog, desk_of
from pipserver.queue.discussion import Position, positions
from pipserver.queue.tasks import WAITING, Needs, Task, can_be_incomplete, read_needs
from pipserver.scenarios.exclusions import analysts_of

MOST_NAMED = 5  # people in one sentence


@dataclass(frozen=True)
class Outstanding:
    setup: Setup
    needs: Needs
    backlogs: dict[str, Backlog]  # of the members, and of former members whose estimates may be incomplete
    left_incomplete: dict[str, list[int]]  # by author, the data on which an estimate neither counts nor is asked for
    in_round: list[Position]  # the answers that an open round waits to see confirmed or revised

    def waits_for(self, datum: int) -> list[str]:
        """The people whose queues hold this datum, or whom the open round asks about it."""
        queued = [name for name, one in self.backlogs.items() if one.tasks[datum] in WAITING or datum in one.repeats]
        return list(dict.fromkeys(queued + [one.analyst for one in self.in_round if one.datum == datum]))

    @cached_property
    def waiting(self) -> dict[str, int]:
        """How many items wait for each person who has any, the most first. Unannounced repeats are left out."""
        items = {name: one.waiting + len(one.repeats) for name, one in self.backlogs.items()}
        for position in self.in_round:
            items[position.analyst] += 1
        return {name: items[name] for name in sorted(items, key=lambda name: -items[name]) if items[name]}

    @cached_property
    def incomplete(self) -> dict[str, list[int]]:
        """For each analyst, the data for which they are asked for missing ratios, and those `left_incomplete`."""
        found = {
            name: sorted(_data_with(Task.COMPLETION, backlog) + self.left_incomplete.get(name, []))
            for name, backlog in self.backlogs.items()
        }
        return {name: data for name, data in found.items() if data}

    @cached_property
    def without_a_rater(self) -> list[int]:
        """The data that need an estimate, and are in nobody's queue."""
        return np.flatnonzero((self._required | self.needs.uncovered) & ~self._in_a_queue).tolist()

    @cached_property
    def stuck(self) -> list[int]:
        """The data for which something is needed that nobody is being asked for. A supervisor must act."""
        if self.setup.status != "open" or self.setup.archived:
            return []
        return sorted(self.needs.known_uncovered.union(self.without_a_rater, *self.left_incomplete.values()))

    @cached_property
    def sentences(self) -> list[str]:
        """What is lacking. Empty if nothing is."""
        return list(self._lacking())

    @property
    def whom(self) -> str:
        """Who is being asked, as a sentence. Empty if nobody is."""
        return f"Waiting for {_with_counts(self.waiting)}." if self.waiting else ""

    @property
    def obstacles(self) -> list[str]:
        """Why some data are `stuck`, and what a supervisor can do about it."""
        return list(self._obstacles()) if self.stuck else []

    def _lacking(self) -> Iterator[str]:
        needs = self.needs
        # The second opinion of the usual plan is wanted only while somebody is left to give it.
        short = ~needs.unrated & (self._required | (needs.short & self._in_a_queue))
        if not self.setup.size:
            yield "It has no data yet."
        if unrated := int(needs.unrated.sum()):
            yield f"{count(unrated, 'datum awaits', 'data await')} a first estimate."
        if short.any():
            yield f"{count(int(short.sum()), 'datum awaits', 'data await')} another analyst's estimate."
        if uncovered := int(needs.uncovered.sum()) + len(needs.known_uncovered):
            yield f"{count(uncovered, 'datum lacks', 'data lack')} the ratios for a proposed hypothesis."
        if known := len(needs.known_uncovered):
            yield f"Only a supervisor can add them to {count(known, 'known ratio')}."
        if incomplete := sum(map(len, self.incomplete.values())):
            yield f"{count(incomplete, 'answer leaves', 'answers leave')} out a hypothesis."
        if assigned := sum(one.tasks.count(Task.ASSIGNED) for one in self.backlogs.values()):
            yield f"{count(assigned, 'assignment is', 'assignments are')} unanswered."
        if repeats := sum(len(one.repeats) for one in self.backlogs.values()):
            yield f"{count(repeats, 'repeat that was asked for is', 'repeats that were asked for are')} unanswered."
        if silent := len(self.in_round):
            yield f"{count(silent, 'answer has', 'answers have')} yet to be confirmed or revised in the round."

    def _obstacles(self) -> Iterator[str]:
        if data := len(self.without_a_rater):
            yield (
                f"No member is left to ask about {count(data, 'datum', 'data')}. "
                "Add a member, ask someone again, ask for fewer analysts, or exclude what cannot be judged."
            )
        if left := {name: len(data) for name, data in self.left_incomplete.items()}:
            yield (
                f"Answers by {_with_counts(left)} leave out a hypothesis, so they do not count, and are in no queue. "
                "Bring their author back, ask again, or exclude them."
            )
        if known := len(self.needs.known_uncovered):
            yield f"Complete {count(known, 'known ratio')} under Set-up, since no analyst can."

    @cached_property
    def _required(self) -> Bools:
        """The data that have no estimate, or fewer raters than a supervisor has asked for."""
        needs = self.needs
        return needs.unrated | (needs.short & (needs.raters < (self.setup.raters or 0)))

    @cached_property
    def _in_a_queue(self) -> Bools:
        found = np.zeros(self.setup.size, bool)
        for name in self.waiting:
            found |= np.frombuffer(self.backlogs[name].tasks, np.uint8) >= min(WAITING)
        return found


def outstanding(conn: Connection, scenario: Scenario) -> Outstanding:
    setup = scenario.setup
    needs = read_needs(conn, scenario, range(setup.size))
    people = setup.members.keys() | (analysts_of(conn, scenario) if can_be_incomplete(setup) else ())
    backlogs = {name: desk_of(conn, name).backlog(conn, scenario, needs) for name in sorted(people, key=name_key)}
    in_round = [one for one in positions(conn, scenario) if one.awaited]
    return Outstanding(setup, needs, backlogs, _left_incomplete(conn, scenario, backlogs), in_round)


def _left_incomplete(conn: Connection, scenario: Scenario, backlogs: dict[str, Backlog]) -> dict[str, list[int]]:
    """Of the estimates that nobody is asked to complete, those that do not count.

    One that lacks only a hypothesis added later goes on counting, so its author's absence holds nothing up.
    """
    unasked = {(name, datum) for name, one in backlogs.items() for datum in _data_with(Task.LEFT_INCOMPLETE, one)}
    if not unasked:
        return {}
    data = sorted({datum for _, datum in unasked})
    rows = read_estimates(conn, scenario, data)
    is_incomplete = gather([Part(scenario.setup, rows, data)]).standing == Standing.INCOMPLETE
    found: dict[str, list[int]] = {}
    for name, datum in sorted(unasked.intersection((row.analyst, row.datum) for row in compress(rows, is_incomplete))):
        found.setdefault(name, []).append(datum)
    return found


def _data_with(task: Task, backlog: Backlog) -> list[int]:
    return np.flatnonzero(np.frombuffer(backlog.tasks, np.uint8) == task.value).tolist()


def _with_counts(counts: dict[str, int]) -> str:
    """`ann (3), bob (2) and cy (1)`."""
    named = [f"{name} ({number:,})" for name, number in counts.items()]
    if len(named) > MOST_NAMED + 1:
        named[MOST_NAMED:] = [count(len(named) - MOST_NAMED, "other")]
    return f"{', '.join(named[:-1])} and {named[-1]}" if len(named) > 1 else named[0]
