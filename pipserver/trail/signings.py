"""Which point in a trail a report stands for."""

from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.db.tables.ledger import entries
from pipserver.ledger.events import Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import as_of, read_entries, read_entry
from pipserver.ledger.scenario import Scenario


class Reported(NamedTuple):
    scenario: Scenario  # as it stood then
    signing: Entry | None  # None for a draft
    reopening: Entry | None  # the entry that has since set the signature aside


def signings(conn: Connection, scenario: Scenario) -> list[Entry]:
    """The latest first."""
    return read_entries(conn, scenario, entries.c.event == Event.SIGNED.value)[::-1]


def reported(conn: Connection, present: Scenario, at: int | None = None) -> Reported:
    """The sign-off that was in force at an entry, by default the last, or else a draft of that entry."""
    then = as_of(conn, present, present.head if at is None else at)
    if not (signed := then.setup.signed):
        return Reported(then, None, None)
    reopenings = read_entries(conn, present, entries.c.event == Event.REOPENED.value, entries.c.seq > signed)
    return Reported(as_of(conn, then, signed), read_entry(conn, present, signed), next(iter(reopenings), None))
