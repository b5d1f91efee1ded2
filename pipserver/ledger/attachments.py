"""The links and files that belong to data and submissions, as the trail tells of them.

An attachment's number is that of its entry. The entry holds a link whole, and of a file its digest: see `files`.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from pipserver.errors import NotFound
from pipserver.ledger.events import Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import read_events, read_numbered
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.submissions import settlement

NO_SUCH_ATTACHMENT = "This scenario has no such attachment that you may see."


class Attached(Struct, frozen=True, omit_defaults=True):
    """The details of an attachment's entry."""

    name: str
    url: str | None = None  # of a link
    digest: str | None = None  # of a file: SHA-256
    size: int = 0  # in bytes
    picture: bool = False  # browsers can show it
    submission: int | None = None  # that it came with

    @property
    def host(self) -> str | None:
        """Where a link really leads, whatever its title says."""
        return urlsplit(self.url or "").hostname


class Detached(Struct, frozen=True):
    """The details of the entry that takes one off its datum."""

    attachment: int


class Destroyed(Struct, frozen=True):
    """The details of the entry that destroys a file, wherever in the scenario it is attached."""

    digest: str


class Attachment(NamedTuple):
    number: int
    time: str
    author: str
    datum: int | None  # None while its submission has not become one
    attached: Attached
    removed: Entry | None
    destroyed: Entry | None

    @property
    def stands(self) -> bool:
        return not self.removed and not self.destroyed


def read_attachments(conn: Connection, scenario: Scenario) -> list[Attachment]:
    """All that there have ever been, oldest first."""
    found = read_events(conn, scenario, Event.ATTACHED, Event.SUBMISSION_ACCEPTED)
    return _as_they_stand(conn, scenario, _only(Event.ATTACHED, found), _inherited(found))


def attachments_of(conn: Connection, scenario: Scenario, data: Collection[int]) -> list[Attachment]:
    """Those of a few data. It reads only their entries, so it costs the same in a scenario of any size."""
    kinds = Event.ATTACHED, Event.SUBMISSION_ACCEPTED
    found = [entry for datum in data for entry in read_events(conn, scenario, *kinds, datum=datum)]
    attaching, inherited = _only(Event.ATTACHED, found), _inherited(found)
    if inherited:
        attaching += read_numbered(conn, scenario, inherited)
    return _as_they_stand(conn, scenario, sorted(attaching), inherited) if attaching else []


def read_attachment(conn: Connection, scenario: Scenario, number: int) -> Attachment:
    attaching = _only(Event.ATTACHED, read_numbered(conn, scenario, [number]))
    if not attaching:
        raise NotFound(NO_SUCH_ATTACHMENT)
    accepting = read_events(conn, scenario, Event.SUBMISSION_ACCEPTED) if attaching[0].datum is None else []
    return _as_they_stand(conn, scenario, attaching, _inherited(accepting))[0]


def files_kept(trail: Iterable[Entry]) -> dict[str, Entry]:
    """The digests of the files that this trail vouches for, each with the first entry that cites it."""
    kept: dict[str, Entry] = {}
    for entry in trail:
        if entry.event == Event.ATTACHED and (digest := attached_by(entry).digest):
            kept.setdefault(digest, entry)
        elif entry.event == Event.DESTROYED:
            del kept[destroyed_by(entry)]
    return kept


def read_files_kept(conn: Connection, scenario: Scenario) -> dict[str, Entry]:
    return files_kept(read_events(conn, scenario, Event.ATTACHED, Event.DESTROYED))


def attached_by(entry: Entry) -> Attached:
    return msgspec.json.decode(entry.details or "", type=Attached)


def detached_by(entry: Entry) -> int:
    return msgspec.json.decode(entry.details or "", type=Detached).attachment


def destroyed_by(entry: Entry) -> str:
    return msgspec.json.decode(entry.details or "", type=Destroyed).digest


def _only(event: Event, found: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in found if entry.event == event]


def _inherited(found: Iterable[Entry]) -> dict[int, int | None]:
    """For the attachments of accepted submissions, the datum that each has passed to."""
    accepting = _only(Event.SUBMISSION_ACCEPTED, found)
    return {number: entry.datum for entry in accepting for number in settlement(entry).attachments}


def _as_they_stand(
    conn: Connection, scenario: Scenario, attaching: list[Entry], inherited: dict[int, int | None]
) -> list[Attachment]:
    later = read_events(conn, scenario, Event.DETACHED, Event.DESTROYED)
    removed = {detached_by(entry): entry for entry in _only(Event.DETACHED, later)}
    destroyed = {destroyed_by(entry): entry for entry in _only(Event.DESTROYED, later)}
    return [
        Attachment(
            number=entry.seq,
            time=entry.time,
            author=scenario.setup.present_name(entry.actor, entry.seq),
            datum=inherited.get(entry.seq, entry.datum),
            attached=attached,
            removed=removed.get(entry.seq),
            destroyed=destroyed.get(attached.digest or ""),
        )
        for entry, attached in zip(attaching, map(attached_by, attaching), strict=True)
    ]
