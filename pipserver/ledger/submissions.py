"""What members have submitted, and what became of it. The trail is the only record of both.

A submission's number is that of its entry. A later entry settles it, by citing that number.
"""

from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, literal, select

from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import entries
from pipserver.errors import NotFound
from pipserver.ledger.events import Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import read_events
from pipserver.ledger.scenario import Scenario

Status = Literal["waiting", "accepted", "declined", "taken back", "not reviewed"]

SETTLING: dict[str, Status] = {
    Event.SUBMISSION_ACCEPTED: "accepted",
    Event.SUBMISSION_DECLINED: "declined",
    Event.SUBMISSION_TAKEN_BACK: "taken back",
}


class Submitted(Struct, frozen=True, omit_defaults=True):
    """The details of a submission's entry: the author's own words."""

    kind: Literal["datum", "hypothesis"]
    name: str
    description: str = ""
    source: str = ""
    time: str | None = None  # when it was observed


class Settled(Struct, frozen=True, omit_defaults=True):
    """The details of the entry that settles one."""

    submission: int
    edited: Submitted | None = None  # the wording that was accepted, where it is not the author's
    attachments: list[int] = []  # the submission's, which now belong to this entry's datum


class Submission(NamedTuple):
    number: int
    time: str
    author: str
    note: str  # to the supervisor
    submitted: Submitted
    status: Status
    settled: Entry | None = None  # says by whom, when and why, and which datum it became
    edited: Submitted | None = None


def read_submissions(conn: Connection, scenario: Scenario) -> list[Submission]:
    """Oldest first. Once a scenario is closed or archived, those that were still waiting are "not reviewed"."""
    found: dict[int, Submission] = {}
    at_first: Status = "waiting" if takes_submissions(scenario) else "not reviewed"
    for entry in read_events(conn, scenario, Event.SUBMITTED, *SETTLING):
        if entry.event == Event.SUBMITTED:
            submitted = msgspec.json.decode(entry.details or "", type=Submitted)
            author = scenario.setup.present_name(entry.actor, entry.seq)
            found[entry.seq] = Submission(entry.seq, entry.time, author, entry.reason, submitted, at_first)
        else:
            details = settlement(entry)
            found[details.submission] = found[details.submission]._replace(
                status=SETTLING[entry.event], settled=entry, edited=details.edited
            )
    return list(found.values())


def read_submission(conn: Connection, scenario: Scenario, number: int, author: str | None = None) -> Submission:
    """With `author`, anyone else's is as if it were not there."""
    for submission in read_submissions(conn, scenario):
        if submission.number == number and author in (None, submission.author):
            return submission
    raise NotFound("This scenario has no such submission" + (" of yours." if author else "."))


_COUNTS = RawStatement(
    select(entries.c.event, func.count())
    .where(entries.c.scenario_id == bindparam("scenario"), entries.c.seq <= bindparam("head"))
    .where(entries.c.event.in_([literal(str(event)) for event in (Event.SUBMITTED, *SETTLING)]))
    .group_by(entries.c.event)
)


def unsettled(conn: Connection, scenario: Scenario) -> list[Submission]:
    """Usually there are none, which an index can tell without reading any entry."""
    counts = dict(_COUNTS.rows(conn, {"scenario": scenario.id, "head": scenario.head}))
    if counts.pop(Event.SUBMITTED, 0) == sum(counts.values()):
        return []
    return [one for one in read_submissions(conn, scenario) if not one.settled]


def settlement(entry: Entry) -> Settled:
    return msgspec.json.decode(entry.details or "", type=Settled)


def takes_submissions(scenario: Scenario) -> bool:
    """A closed or archived scenario is on no supervisor's list, so nobody would review one."""
    return scenario.setup.status == "open" and not scenario.setup.archived
