"""How a supervisor shares out a scenario's work."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.errors import Conflict, Invalid
from pipserver.estimates.own import own_rows, sittings
from pipserver.estimates.sightings import seen
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.rows import DatumRow, datum_named, read_data, read_estimates
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.terms import read_terms
from pipserver.ledger.withdrawals import not_withdrawn
from pipserver.notation.display import count
from pipserver.notation.names import name_key
from pipserver.queue.assignments import Ask, Assignment, cancel, settle, standing
from pipserver.queue.backlogs import desk_of
from pipserver.queue.tasks import Task, takes_work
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


def workloads(conn: Connection, scenario: Scenario) -> list[Workload]:
    loads = []
    for name in sorted(scenario.setup.members, key=name_key):
        backlog = desk_of(conn, name).backlog(conn, scenario)
        done, assigned, lacking, declined = map(
            backlog.tasks.count, (Task.DONE, Task.ASSIGNED, Task.COMPLETION, Task.DECLINED)
        )
        loads.append(Workload(name, done + lacking, backlog.waiting, assigned, lacking, len(backlog.repeats), declined))
    return loads


def plan_work(tx: Connection, actor: Actor, scenario_id: int, raters: int | None, share: float | None) -> Scenario:
    """None leaves either to the queue."""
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


def assign(tx: Connection, actor: Actor, scenario_id: int, name: str, which: Which) -> int:
    """They come first in this analyst's queue. Left to choose, it takes data that nobody has rated or been given."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    scenario.must_be_open()
    name, by_hand = _member(scenario, name), standing(tx, scenario)
    if isinstance(which, int):
        terms = read_terms(tx, scenario)
        free = (terms["raters"] == 0) & ~terms["excluded"]
        free[[one.datum for one in by_hand if one.kind == Ask.ESTIMATE or one.name == name]] = False
        data = list(read_data(tx, scenario, free.nonzero()[0][: _how_many(which, MOST_ASSIGNED)].tolist()).values())
    else:
        data = _named(tx, scenario, which, MOST_ASSIGNED)
    theirs = {one.datum for one in by_hand if one.name == name and one.kind == Ask.ESTIMATE}
    data = [row for row in data if row.datum not in theirs and not own_rows(tx, scenario, name, row.datum)]
    if not data:
        none_left = "Every datum has been rated or assigned already."
        raise Conflict(none_left if isinstance(which, int) else f"{name} has rated or been given all of these already.")
    settle(tx, scenario, [Assignment(row.datum, name, Ask.ESTIMATE.value, 0) for row in data])
    _tell(tx, actor, scenario, f"Assigned {_listed(data)} to {name}.", data, name)
    return len(data)


def ask_for_repeats(tx: Connection, actor: Actor, scenario_id: int, which: Which) -> int:
    """Of every member who could repeat them blind. Left to choose, it takes the data where error matters most."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    scenario.must_be_open()
    if isinstance(which, int):
        most, numbers = _how_many(which, MOST_REPEATS), _weightiest(tx, scenario)
    else:
        most, numbers = MOST_REPEATS, [row.datum for row in _named(tx, scenario, which, MOST_REPEATS)]
    settled = {(one.datum, one.name) for one in standing(tx, scenario)}
    asked: dict[int, list[Assignment]] = {}
    for number in numbers:
        if len(asked) < most and (asks := [a for a in _repeats_of(tx, scenario, number) if a[:2] not in settled]):
            asked[number] = asks
    if not asked:
        raise Conflict("No member has a blind estimate here that could be repeated and has not been asked for already.")
    asks, data = [one for each in asked.values() for one in each], list(read_data(tx, scenario, asked).values())
    settle(tx, scenario, asks)
    _tell(tx, actor, scenario, f"Asked for {count(len(asks), 'blind repeat')} of {_listed(data)}.", data)
    return len(asks)


def take_back(tx: Connection, actor: Actor, scenario_id: int, name: str, datum: int | None = None) -> int:
    """What this analyst was asked by hand to do with one datum, or with any."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    asks = [one for one in standing(tx, scenario) if name_key(one.name) == name_key(name) and one.kind != Ask.DECLINED]
    if asks := [one for one in asks if datum in (None, one.datum)]:
        cancel(tx, scenario, asks)
        data, name = list(read_data(tx, scenario, [one.datum for one in asks]).values()), asks[0].name
        _tell(tx, actor, scenario, f"Took back the request to {name} for {_listed(data)}.", data, name)
    return len(asks)


def _weightiest(conn: Connection, scenario: Scenario) -> list[int]:
    """Strong evidence with a wide error first: there, a second look can move the posterior furthest."""
    terms = read_terms(conn, scenario)
    weight = terms["share"] * np.ptp(terms["naive"], axis=1) * np.sqrt(terms["variance"])
    order = np.argsort(-weight, kind="stable")[: 10 * MOST_REPEATS]
    return order[terms["share"][order] > 0].tolist()


def _repeats_of(conn: Connection, scenario: Scenario, datum: int) -> list[Assignment]:
    rows = not_withdrawn(scenario.setup, read_estimates(conn, scenario, [datum]))
    asks = []
    for name in sorted({row.analyst for row in rows if row.analyst and takes_work(scenario.setup, row.analyst)}):
        earlier = sittings(row for row in rows if row.analyst == name)
        if earlier[max(earlier)].blind and not seen(conn, name, scenario, datum):
            asks.append(Assignment(datum, name, Ask.REPEAT.value, max(earlier)))
    return asks


def _member(scenario: Scenario, name: str) -> str:
    found = next((member for member in scenario.setup.members if name_key(member) == name_key(name)), None)
    if found is None or found in scenario.setup.excluded_analysts:
        raise Invalid({"analyst": "Choose a member of this scenario who has not been excluded."})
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
            raise Invalid({"data": f"“{row.name}” was withdrawn with its import."})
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
