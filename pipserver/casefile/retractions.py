"""Taking back a comment or a dissent. The trail keeps the words, and gains an entry that says they no longer stand."""

import msgspec
from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_events
from pipserver.ledger.posting import Act
from pipserver.ledger.recording import record
from pipserver.ledger.scenario import Scenario


class _Details(msgspec.Struct):
    entry: int


def retract(tx: Connection, actor: Actor, scenario: Scenario, entry: int, what: str, datum: int | None = None) -> None:
    summary = f"Took back {what} in entry {entry}."
    record(tx, scenario, Act(actor, Event.RETRACTED, summary, datum=datum, details=_Details(entry)))


def retractions(conn: Connection, scenario: Scenario) -> dict[int, str]:
    """For each entry that was taken back, the time of that."""
    found = read_events(conn, scenario, Event.RETRACTED)
    return {msgspec.json.decode(one.details or "", type=_Details).entry: one.time for one in found}
