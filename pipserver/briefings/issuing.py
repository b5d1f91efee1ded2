"""Issuing a briefing. The trail keeps the whole document, so it is known what the decision maker saw."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, func, select

from pipserver.accounts.actors import Actor
from pipserver.briefings.briefing import Briefing, brief
from pipserver.db.tables.ledger import entries
from pipserver.errors import Conflict, NotFound
from pipserver.ledger.events import Cause, Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import as_of, read_entries, read_entry
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.notation.display import count, percent
from pipserver.notation.excerpts import shorten
from pipserver.notation.names import clean_name

_BRIEFED = entries.c.event == Event.BRIEFED.value
_JUDGMENT = entries.c.event.in_([event.value for event in Event if event.cause is Cause.REVIEW])
_JUDGMENTS_NAMED = 3


class Details(msgspec.Struct, frozen=True):
    """A stored format."""

    recipient: str
    briefing: Briefing


class Issued(NamedTuple):
    entry: int
    time: str
    issuer: str
    hash: str
    recipient: str
    briefing: Briefing


def issue_briefing(tx: Connection, actor: Actor, scenario_id: int, recipient: str, seen: int | None = None) -> Issued:
    """`seen` is the entry that the issuer's copy described. That copy is issued, unless it would now mislead."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    recipient, briefing = clean_name(recipient, "recipient"), brief(tx, scenario)
    if seen is not None and seen != scenario.head:
        present, briefing = briefing, brief(tx, as_of(tx, scenario, seen))
        if changes := overtaken(briefing, present) + judgments_since(tx, scenario, seen):
            raise Conflict(
                f"The briefing has changed since you looked. {' '.join(changes)} Read it again, then issue it."
            )
    for last in list_issued(tx, scenario, 1):
        if (last.issuer, last.recipient, last.briefing.entry) == (actor.name, recipient, briefing.entry):
            return last  # a double submit
    verdict = f"“{briefing.verdict}” at {percent(briefing.log_odds)}" if briefing.verdict else "inconclusive"
    shown = f"{briefing.shown} of {count(briefing.counted, 'datum', 'data')}"
    summary = f"Issued a briefing to {recipient}: {verdict}, showing {shown} as of entry {briefing.entry:,}."
    after = record(tx, scenario, Act(actor, Event.BRIEFED, summary, details=Details(recipient, briefing)))
    return read_issued(tx, after, after.head)


def overtaken(then: Briefing, now: Briefing) -> list[str]:
    """What an earlier briefing would have its reader conclude that no longer holds, in sentences."""
    said = []
    if then.verdict != now.verdict:
        said.append(f"The verdict has changed: it is now {f'“{now.verdict}”' if now.verdict else 'inconclusive'}.")
    elif then.headline != now.headline:
        said.append(f"It now opens: {now.headline}.")
    if then.reached is not None and now.reached is not None:
        said += [
            f"The level for “{action}” is no longer reached." for action in then.reached if action not in now.reached
        ]
        said += [f"The level for “{action}” is now reached." for action in now.reached if action not in then.reached]
    return said


def judgments_since(conn: Connection, scenario: Scenario, seq: int) -> list[str]:
    """The latest exclusions and other judgments after this entry. Any of them may have undone what a briefing shows."""
    found = read_entries(conn, scenario, _JUDGMENT, entries.c.seq > seq, newest=_JUDGMENTS_NAMED)
    return [f"Entry {entry.seq:,}, by {entry.actor}: {shorten(entry.summary, 200)}" for entry in reversed(found)]


def read_issued(conn: Connection, scenario: Scenario, seq: int) -> Issued:
    entry = read_entry(conn, scenario, seq)
    if entry.event != Event.BRIEFED:
        raise NotFound("That entry is not a briefing.")
    return _issued(entry)


def list_issued(conn: Connection, scenario: Scenario, newest: int, offset: int = 0) -> list[Issued]:
    """The latest first."""
    found = read_entries(conn, scenario, _BRIEFED, newest=offset + newest)
    return [_issued(entry) for entry in found[offset:]]


def count_issued(conn: Connection, scenario: Scenario) -> int:
    theirs = entries.c.scenario_id == scenario.id, entries.c.seq <= scenario.head, _BRIEFED
    return conn.scalars(select(func.count()).where(*theirs)).one()


def _issued(entry: Entry) -> Issued:
    details = msgspec.json.decode(entry.details or "", type=Details)
    return Issued(entry.seq, entry.time, entry.actor, entry.hash, details.recipient, details.briefing)
