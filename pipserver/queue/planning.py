"""How a supervisor shares out a scenario's work."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.own import own_rows
from pipserver.estimates.rules import sittings
from pipserver.estimates.sightings import seen
from pipserver.ledger.events import Event
from pipserver.ledger.news import tell_of_work
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, datum_named, read_data, read_datum, read_estimates
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import Setup
from pipserver.ledger.terms import read_terms
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.display import count, moment
from pipserver.notation.names import name_key
from pipserver.queue.assignments import Ask, Assignment, cancel, clean_due, settle, standing
from pipserver.queue.outstanding import Outstanding
from pipserver.queue.staff import deactivated_people, takes_work
from pipserver.queue.tasks import Task
from pipserver.queue.turns import USUAL_SHARE

MOST_RATERS = 100
MOST_SHARE = 0.5
MOST_ASSIGNED = 1000
MOST_REPEATS = 50

Which = Sequence[str] | int  # the names of data, or how many the server should choose


class Workload(NamedTuple):
    name: str
    answered: int
    waiting: int  # without the repeats that the queue mixes in
    assigned: int
    to_complete: int
    repeats: int  # asked for
    declined: int


def workloads(work: Outstanding) -> list[Workload]:
    """A line for each member who is more than a reader."""
    loads = []
    for name in sorted((name for name, role in work.setup.members.items() if role != "reader"), key=name_key):
        backlog = work.backlogs[name]
        lacking = backlog.tasks.count(Task.COMPLETION) + backlog.tasks.count(Task.LEFT_INCOMPLETE)
        loads.append(
            Workload(
                name=name,
                answered=backlog.tasks.count(Task.DONE) + lacking,
                waiting=backlog.waiting,
                assigned=backlog.assigned,
                to_complete=lacking,
                repeats=len(backlog.repeats),
                declined=backlog.tasks.count(Task.DECLINED),
            )
        )
    return loads


def assignable(conn: Connection, setup: Setup) -> list[str]:
    """The members who can be given work, analysts first."""
    deactivated = deactivated_people(conn)
    working = [name for name in setup.members if takes_work(setup, name, deactivated)]
    return sorted(working, key=lambda name: (setup.members[name], name_key(name)))


def plan_work(tx: Connection, actor: Actor, scenario_id: int, raters: int | None, share: float | None) -> Scenario:
    """Sets the raters wanted for each datum, and the share of repeats. None leaves either to the queue."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    if raters is not None and not 1 <= raters <= MOST_RATERS:
        raise Invalid({"raters": f"Give a number of analysts from 1 to {MOST_RATERS}."})
    if share is not None and not 0 <= share <= MOST_SHARE:
        raise Invalid({"repeat_share": f"Give a share from 0% to {MOST_SHARE:.0%}."})
    setup = scenario.setup.but(raters=raters, repeat_share=share)
    if setup == scenario.setup:
        return scenario
    each = count(raters, "analyst") if raters else "the usual number of analysts"
    summary = f"Asked for {each} on each datum, and {100 * (USUAL_SHARE if share is None else share):g}% repeats."
    return record(tx, scenario, Act(actor, Event.WORK_PLANNED, summary), setup)


def assign(tx: Connection, actor: Actor, scenario_id: int, name: str, which: Which, due: datetime | None = None) -> int:
    """Puts data first in one analyst's queue. Left to choose, it takes data that nobody has rated or is holding.

    Assigning data again gives them the new due date, or none.
    """
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    scenario.must_be_open()
    working, by_hand = assignable(tx, scenario.setup), standing(tx, scenario)
    name, by = _member(working, name), clean_due(due)
    if isinstance(which, int):
        terms = read_terms(tx, scenario)
        free = (terms["raters"] == 0) & ~terms["excluded"]
        held = [one.datum for one in by_hand if one.name == name or (one.kind == Ask.ESTIMATE and one.name in working)]
        free[held] = False
        data = list(read_data(tx, scenario, free.nonzero()[0][: _how_many(which, MOST_ASSIGNED)].tolist()).values())
    else:
        data = _named(tx, scenario, which, MOST_ASSIGNED)
    theirs = {one.datum for one in by_hand if (one.name, one.kind, one.due) == (name, Ask.ESTIMATE, by)}
    data = [row for row in data if row.datum not in theirs and not own_rows(tx, scenario, name, row.datum)]
    if not data:
        none_left = "Every datum has been rated or assigned already."
        raise Conflict(none_left if isinstance(which, int) else f"{name} has rated or been given all of these already.")
    settle(tx, scenario, [Assignment(row.datum, name, Ask.ESTIMATE.value, 0, due=by) for row in data])
    when = f", due by {moment(by)}" if by else ""
    _tell(tx, actor, scenario, f"Assigned {_listed(data)} to {name}{when}.", data, name)
    tell_of_work(tx, scenario, [name], but=actor.name)
    return len(data)


def ask_for_repeats(tx: Connection, actor: Actor, scenario_id: int, which: Which) -> int:
    """Asks every member who could repeat these data blind. Left to choose, it takes those where error matters most."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    scenario.must_be_open()
    if isinstance(which, int):
        most, numbers = _how_many(which, MOST_REPEATS), _weightiest(tx, scenario)
    else:
        most, numbers = MOST_REPEATS, [row.datum for row in _named(tx, scenario, which, MOST_REPEATS)]
    settled = {(one.datum, one.name) for one in standing(tx, scenario)}
    working = set(assignable(tx, scenario.setup))
    asked: dict[int, list[Assignment]] = {}
    for number in numbers:
        if len(asked) == most:
            break
        possible = _repeats_of(tx, scenario, number, working)
        if asks := [one for one in possible if (one.datum, one.name) not in settled]:
            asked[number] = asks
    if not asked:
        raise Conflict("No member has a blind estimate here that could be repeated and has not been asked for already.")
    asks, data = [one for each in asked.values() for one in each], list(read_data(tx, scenario, asked).values())
    settle(tx, scenario, asks)
    _tell(tx, actor, scenario, f"Asked for {count(len(asks), 'blind repeat')} of {_listed(data)}.", data)
    tell_of_work(tx, scenario, {one.name for one in asks}, but=actor.name)
    return len(asks)


def take_back(tx: Connection, actor: Actor, scenario_id: int, name: str, datum: int | None = None) -> int:
    """Takes back what this analyst was asked by hand to do with one datum, or with any."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    asks = [one for one in standing(tx, scenario) if name_key(one.name) == name_key(name) and not one.declined]
    if asks := [one for one in asks if datum in (None, one.datum)]:
        cancel(tx, scenario, asks)
        data, name = list(read_data(tx, scenario, [one.datum for one in asks]).values()), asks[0].name
        _tell(tx, actor, scenario, f"Took back the request to {name} for {_listed(data)}.", data, name)
    return len(asks)


def ask_again(tx: Connection, actor: Actor, scenario_id: int, name: str, datum: int) -> None:
    """Puts a datum that this analyst declined back in their queue: to estimate it, or to complete their estimate."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    scenario.must_be_open()
    name, row = _member(assignable(tx, scenario.setup), name), read_datum(tx, scenario, datum)
    refusals = [one for one in standing(tx, scenario, range(datum, datum + 1)) if one.name == name]
    if not refusals or refusals[0].kind != Ask.DECLINED:
        raise Conflict(f"{name} has not declined “{row.name}”, or has been asked again already.")
    if refusals[0].sittings:
        cancel(tx, scenario, refusals)
    else:
        settle(tx, scenario, [Assignment(datum, name, Ask.ESTIMATE.value, 0)])
    _tell(tx, actor, scenario, f"Asked {name} again about “{row.name}”.", [row], name)
    tell_of_work(tx, scenario, [name], but=actor.name)


def _weightiest(conn: Connection, scenario: Scenario) -> list[int]:
    """Strong evidence with a wide error first: there, a second look can move the posterior furthest."""
    terms = read_terms(conn, scenario)
    strength = terms["share"] * np.ptp(terms["naive"], axis=1)
    weight = strength * np.sqrt(terms["variance"])
    # Until some error has been measured every weight is 0, and strength alone decides.
    order = np.lexsort((-strength, -weight))[: 10 * MOST_REPEATS]
    return order[terms["share"][order] > 0].tolist()


def _repeats_of(conn: Connection, scenario: Scenario, datum: int, working: set[str]) -> list[Assignment]:
    rows = not_withdrawn(scenario.setup, read_estimates(conn, scenario, [datum]))
    asks = []
    for name in sorted(working.intersection(row.analyst for row in rows)):
        earlier = sittings(row for row in rows if row.analyst == name)
        if earlier[max(earlier)].blind and not seen(conn, name, scenario, datum):
            asks.append(Assignment(datum, name, Ask.REPEAT.value, max(earlier)))
    return asks


def _member(working: list[str], name: str) -> str:
    found = next((member for member in working if name_key(member) == name_key(name)), None)
    if found is None:
        raise Invalid({"analyst": "Choose a member of this scenario who has not been excluded or deactivated."})
    return found


def _how_many(number: int, most: int) -> int:
    if not 1 <= number <= most:
        raise Invalid({"count": f"Give a number from 1 to {most:,}."})
    return number


def _named(conn: Connection, scenario: Scenario, names: Sequence[str], most: int) -> list[DatumRow]:
    if not 1 <= len(names) <= most:
        raise Invalid({"data": f"Name from 1 to {most:,} data."})
    found = {}
    for name in names:
        row = datum_named(conn, scenario, name, "data")
        if scenario.setup.is_withdrawn(row.datum):
            raise Invalid({"data": f"“{row.name}” was withdrawn, and no longer counts."})
        if row.datum in scenario.setup.excluded_data:
            raise Invalid({"data": f"“{row.name}” is excluded, so no queue would offer it."})
        found[row.datum] = row
    return list(found.values())


def _listed(data: list[DatumRow]) -> str:
    return f"“{data[0].name}”" if len(data) == 1 else count(len(data), "datum", "data")


def _tell(
    tx: Connection, actor: Actor, scenario: Scenario, summary: str, data: list[DatumRow], name: str | None = None
) -> None:
    only = data[0].datum if len(data) == 1 else None
    details = {"data": [row.datum for row in data]}
    record(tx, scenario, Act(actor, Event.WORK_PLANNED, summary, datum=only, analyst=name, details=details))
