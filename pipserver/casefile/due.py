"""Due dates: setting a scenario's, saying what is late, and reminding people. An assignment's is set as it is made."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.database import Database
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import scenarios
from pipserver.db.tables.notifications import notices
from pipserver.db.tables.queue import assignments
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_all, load_as_supervisor
from pipserver.ledger.supervising import supervisors
from pipserver.notation.display import count, moment
from pipserver.notifications.notices import Notice, Topic, notify
from pipserver.queue.assignments import clean_due, standing
from pipserver.queue.backlogs import desk_of
from pipserver.queue.outstanding import Outstanding, outstanding

WARNING_HOURS = 24


def set_due(tx: Connection, actor: Actor, scenario_id: int, due: datetime | None) -> Scenario:
    """When the scenario should be signed off. None takes the date away. Nothing is refused for being late."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    setup = scenario.setup.but(due=clean_due(due, scenario.setup.due))
    if setup == scenario.setup:
        return scenario
    summary = f"Set the due date to {moment(setup.due)}." if setup.due else "Took away the due date."
    scenario = record(tx, scenario, Act(actor, Event.DUE, summary), setup)
    text = f"“{scenario.name}” " + (f"is due by {moment(setup.due)}." if setup.due else "no longer has a due date.")
    notify(tx, Notice(Topic.DUE, scenario.id, text, "/work"), scenario.team, but=actor.name)
    return scenario


def what_is_late(work: Outstanding) -> Iterator[str]:
    """Sentences for a supervisor."""
    if (due := work.setup.due) and due < now() and work.setup.status == "open":
        yield f"It was due by {moment(due)}, and has not been signed off."
    for name, backlog in work.backlogs.items():
        if late := [due for due in backlog.due.values() if due < now()]:
            yield f"{name} is late with {count(len(late), 'assignment')}, since {moment(min(late))}."


def next_deadline(work: Outstanding) -> str | None:
    """When `what_is_late` will next change by itself."""
    dates = [work.setup.due, *(due for backlog in work.backlogs.values() for due in backlog.due.values())]
    present = now()
    return min((due for due in dates if due and due >= present), default=None)


class _Reminder(NamedTuple):
    notice: Notice
    names: list[str]


def remind(db: Database) -> None:
    """Tells people once when a date is a day away, and once when it has passed."""
    c, soon = scenarios.c, now(hours=WARNING_HOURS)
    dated = c.setup.contains('"due":') | c.id.in_(select(assignments.c.scenario_id).where(assignments.c.due <= soon))
    with db.read() as conn:
        open_ones = load_all(conn, c.status == "open", ~c.archived, dated)
        reminders = [one for scenario in open_ones for one in _reminders(conn, scenario, soon)]
    for notice, names in reminders:
        with db.write() as tx:
            notify(tx, notice, names)


def _reminders(conn: Connection, scenario: Scenario, soon: str) -> Iterator[_Reminder]:
    """Those that are due and have not been given. Only if there may be one is the scenario's work counted."""
    given = set(conn.scalars(select(notices.c.once).filter_by(scenario_id=scenario.id, topic=Topic.DUE.value)))
    present = now()

    def key(due: str, whose: str = "") -> str:
        return f"{'late' if due < present else 'soon'} {due} {whose}"

    due, name = scenario.setup.due, scenario.name
    if due and due <= soon and key(due) not in given:
        text = f"“{name}” {'is late: it was' if due < present else 'is'} due by {moment(due)}."
        names = [*outstanding(conn, scenario).waiting, *supervisors(conn, scenario.setup)]
        yield _Reminder(Notice(Topic.DUE, scenario.id, text, "/work", key(due)), names)

    dates = {(one.name, one.due) for one in standing(conn, scenario) if one.due and one.due <= soon}
    for analyst in sorted({analyst for analyst, due in dates if key(due, analyst) not in given}):
        for due, data in Counter(desk_of(conn, analyst).backlog(conn, scenario).due.values()).items():
            if due <= soon and key(due, analyst) not in given:
                what = f"{count(data, 'datum', 'data')} in “{name}”"
                text = f"{analyst} {'is late with' if due < present else 'has'} {what}, due by {moment(due)}."
                names = [analyst, *(supervisors(conn, scenario.setup) if due < present else ())]
                yield _Reminder(Notice(Topic.DUE, scenario.id, text, "/work", key(due, analyst)), names)
