"""A scenario's data as one analyst may see them: with their own progress, and nothing of anyone else's."""

from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.estimates.own import look_at_own
from pipserver.estimates.rules import unlinked, unreplaced
from pipserver.inference.vectors import vectors
from pipserver.ledger.format import RATIO
from pipserver.ledger.rows import DatumRow, EstimateRow, data_holding, read_data
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import MOST_HYPOTHESES, Setup
from pipserver.notation.names import name_key
from pipserver.queue.backlogs import desk_of
from pipserver.queue.tasks import Task

State = Literal["unanswered", "assigned", "answered", "incomplete", "declined"]

# Whether the queue wants a datum depends on what colleagues said of it, so that is not shown.
_STATES: dict[int, State] = {
    Task.NONE: "unanswered",
    Task.ESTIMATE: "unanswered",
    Task.ASSIGNED: "assigned",
    Task.DONE: "answered",
    Task.COMPLETION: "incomplete",
    Task.LEFT_INCOMPLETE: "incomplete",
    Task.DECLINED: "declined",
}
SHOWN = {
    "all": list(Task),
    "unanswered": [Task.NONE, Task.ESTIMATE, Task.ASSIGNED],
    "answered": [Task.DONE, Task.COMPLETION, Task.LEFT_INCOMPLETE],
    "declined": [Task.DECLINED],
}


class Listed(NamedTuple):
    datum: DatumRow
    state: State


def own_list(
    conn: Connection, scenario: Scenario, name: str, show: str, search: str, offset: int, limit: int
) -> tuple[list[Listed], int]:
    """One page of data, and the number in all. `show` is a key of SHOWN, and `search` is part of a datum's name."""
    tasks = desk_of(conn, name).backlog(conn, scenario).tasks
    wanted = np.isin(np.arange(len(Task)), SHOWN[show])[np.frombuffer(tasks, np.uint8)]
    for start, stop in scenario.setup.withdrawn_data:
        wanted[start:stop] = False
    numbers = wanted.nonzero()[0]
    if search:
        numbers = numbers[np.isin(numbers, data_holding(conn, scenario, name_key(search)))]
    rows = read_data(conn, scenario, numbers[offset : offset + limit].tolist())
    return [Listed(row, _STATES[tasks[number]]) for number, row in rows.items()], len(numbers)


def look_at_likelihoods(
    tx: Connection, actor: Actor, scenario: Scenario, data: list[int]
) -> dict[int, list[dict[int, float]]]:
    """Their own answers on these data, a sitting at a time. Having looked, they cannot repeat them blind for days."""
    own = {datum: look_at_own(tx, actor, scenario.id, datum) for datum in data}
    return {
        datum: [_likelihoods(scenario.setup, row) for row in unreplaced(rows)] for datum, rows in own.items() if rows
    }


def _likelihoods(setup: Setup, row: EstimateRow) -> dict[int, float]:
    """Log likelihoods by hypothesis, with the least at 0. Of an incomplete estimate, the largest linked set."""
    linked = max(unlinked(row.ratios, setup.numbers("active", "proposed")), key=len)
    ratios = np.frombuffer(row.ratios, RATIO)
    is_linked = np.isin(np.arange(MOST_HYPOTHESES), linked)
    one_estimate = np.zeros(len(ratios), np.intp)
    [ln], _, _ = vectors(one_estimate, ratios["hypothesis"], ratios["versus"], ratios["ln"], 1, is_linked)
    return dict(zip(linked, (ln - ln.min()).round(9).tolist(), strict=True))
