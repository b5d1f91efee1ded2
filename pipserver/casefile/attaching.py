"""Attaching links and files to data, opening them, removing them and destroying them."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from io import SEEK_END
from typing import IO, NamedTuple, Self
from urllib.parse import urlsplit

from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.config import Settings
from pipserver.db.bulk import fetch
from pipserver.db.database import Database
from pipserver.db.holding import Hold, no_longer
from pipserver.db.stamps import now
from pipserver.db.tables.files import files
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound, Refusal, TooLarge, Unavailable
from pipserver.ledger.attachments import (
    NO_SUCH_ATTACHMENT,
    Attached,
    Attachment,
    Destroyed,
    Detached,
    attachments_of,
    read_attachment,
    read_attachments,
    read_files_kept,
)
from pipserver.ledger.events import Event
from pipserver.ledger.files import delete_file, read_file, stored_size, write_file
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, prepare
from pipserver.ledger.recording import commit, record
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario, load, load_as_member, load_as_supervisor
from pipserver.notation.names import clean_name, clean_reason, without_invisibles

MB = 2**20
MOST_AT_ONCE = 20
MOST_ON_A_DATUM = 50
MOST_IN_A_SCENARIO = 5_000
LONGEST_URL = 2_000
ABANDONED_HOURS = 1  # after this long, an upload that no entry cites will never be finished

# By their first bytes, whatever a file's name says. None of these can hold a script, as SVG and PDF can.
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class Limits(NamedTuple):
    file_mb: int
    scenario_mb: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(min(settings.max_attachment_mb, settings.max_upload_mb), settings.attachment_quota_mb)


class Offered(NamedTuple):
    """A link or a file that somebody wants to attach."""

    attached: Attached
    stream: IO[bytes] | None = None

    @classmethod
    def link(cls, url: str, title: str = "") -> Self:
        url = clean_url(url)
        return cls(Attached(clean_name(without_invisibles(title), "links") if title.strip() else url, url=url))

    @classmethod
    def file(cls, name: str, stream: IO[bytes]) -> Self:
        """Invisible characters go from its name, since they can make “fdp.exe” read as “exe.pdf”."""
        name = clean_name(without_invisibles(re.split(r"[/\\]", name)[-1]), "files")
        digest, size = file_digest(stream, "sha256").hexdigest(), stream.seek(0, SEEK_END)  # type: ignore[call-overload]
        if not size:
            raise Invalid({"files": f"“{name}” is empty."})
        return cls(Attached(name, digest=digest, size=size, picture=picture_type(stream) is not None), stream)


def clean_url(url: str) -> str:
    """Only an address on the web, so that following it can run nothing. The server itself never fetches it."""
    url = url.strip()
    if len(url) > LONGEST_URL:
        raise Invalid({"links": f"An address may have {LONGEST_URL:,} characters, and this has {len(url):,}."})
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.username is not None:
            raise Invalid({"links": "Take the name and password out of the address. It stays in the trail for good."})
        if parts.scheme in ("http", "https") and parts.hostname and url.isprintable() and not re.search(r"[ \\]", url):
            return url
    raise Invalid({"links": f"“{url[:80]}” is not a web address. Give one that begins with https:// or http://."})


def picture_type(stream: IO[bytes]) -> str | None:
    """The media type under which a browser may safely show this file, if there is one."""
    stream.seek(0)
    start = stream.read(12)
    stream.seek(0)
    return next((media_type for media_type, mark in _PICTURES.items() if re.match(mark, start, re.DOTALL)), None)


def adds_without_review(scenario: Scenario, actor: Actor) -> bool:
    return scenario.is_supervised_by(actor) or scenario.setup.accepts_at_once


def attach(
    db: Database,
    actor: Actor,
    scenario_id: int,
    datum: int,
    offered: Sequence[Offered],
    limits: Limits,
    hold: Hold = no_longer,
) -> list[Attachment]:
    """Attaches all of them to a datum, or none."""

    def checked(conn: Connection, *, lock: bool) -> Scenario:
        scenario = load_as_member(conn, actor, scenario_id, lock=lock)
        read_datum(conn, scenario, datum)
        scenario.must_be_open()
        if not offered:
            raise Invalid({"files": "Choose a file, or give a link."})
        if not adds_without_review(scenario, actor):
            raise Forbidden("Here only a supervisor adds to a datum. Submit what you have found as a new datum.")
        must_fit(conn, scenario, offered, limits, datum)
        return scenario

    with db.read() as conn:
        checked(conn, lock=False)
    with hold(uploading(db, scenario_id, offered)) as tx:
        before = checked(tx, lock=True)
        after = record_attachments(tx, actor, before, offered, read_datum(tx, before, datum).name, datum=datum)
        return [read_attachment(tx, after, number) for number in range(before.head + 1, after.head + 1)]


def must_fit(
    conn: Connection, scenario: Scenario, offered: Sequence[Offered], limits: Limits, datum: int | None = None
) -> None:
    """Refuses what is past a limit, is on the datum already, or was destroyed."""
    if not offered:
        return
    existing = read_attachments(conn, scenario)
    destroyed = {one.attached.digest for one in existing if one.destroyed}
    beside = [one.attached for one in existing if datum is not None and one.datum == datum and one.stands]
    for new, _ in offered:
        field = "links" if new.url else "files"
        if new.size > limits.file_mb * MB:
            raise TooLarge(f"“{new.name}” is over the limit of {limits.file_mb:,} MB for a file. Give a link to it.")
        if new.digest in destroyed:
            raise Invalid({field: f"An admin has destroyed “{new.name}” here, so it cannot be attached again."})
        if twin := next((old for old in beside if (old.url, old.digest) == (new.url, new.digest)), None):
            raise Invalid({field: f"“{new.name}” would be attached twice: it is the same as “{twin.name}”."})
        beside.append(new)
    if len(beside) > MOST_ON_A_DATUM:
        raise Conflict(f"A datum can have {MOST_ON_A_DATUM} links and files.")
    if len(existing) + len(offered) > MOST_IN_A_SCENARIO:
        raise Conflict(f"A scenario can have {MOST_IN_A_SCENARIO:,} links and files, counting those that were removed.")
    used = space_used(existing)
    if space_used(existing, [one.attached for one in offered]) > max(used, limits.scenario_mb * MB):
        raise TooLarge(
            f"This scenario's files may hold {limits.scenario_mb:,} MB together, and they hold {used / MB:,.1f} MB "
            "already. Give a link instead, or ask an admin for more room."
        )


def space_used(existing: Sequence[Attachment], new: Sequence[Attached] = ()) -> int:
    """In bytes. A file is stored once however often it is attached, and one that was only removed is still stored."""
    stored = [one.attached for one in existing if not one.destroyed]
    return sum({one.digest: one.size for one in [*stored, *new]}.values())


@contextmanager
def uploading(db: Database, scenario_id: int, offered: Sequence[Offered]) -> Iterator[Connection]:
    """Writes the files ahead, and gives the short transaction in which to cite them. If that fails, they go again."""
    streams = {one.attached.digest: one.stream for one in offered if one.attached.digest and one.stream}
    try:
        for digest, stream in streams.items():
            write_file(db, scenario_id, digest, stream)
        with db.write() as tx:
            yield tx
    except Refusal:
        with suppress(Unavailable):  # they are then left to `clear_abandoned`
            for digest in streams:
                _delete_unless_cited(db, scenario_id, digest)
        raise


def record_attachments(
    tx: Connection,
    actor: Actor,
    scenario: Scenario,
    offered: Sequence[Offered],
    to: str,
    *,
    datum: int | None = None,
) -> Scenario:
    """An entry for each, once `uploading` has written the files. `to` names the datum or the submission."""
    changes = []
    for new, _ in offered:
        if new.digest and stored_size(tx, scenario.id, new.digest) != new.size:
            raise Conflict(f"“{new.name}” did not arrive whole, so nothing was stored. Send it again.")
        what = f"the link {new.url}" if new.url else f"the file “{new.name}”"
        proof = f" Its SHA-256 digest is {new.digest}." if new.digest else ""
        changes.append(Change(Act(actor, Event.ATTACHED, f"Attached {what} to “{to}”.{proof}", "", datum, None, new)))
    return commit(tx, prepare(tx, scenario, *changes))


def standing_on(conn: Connection, scenario: Scenario, data: Collection[int]) -> dict[int | None, list[Attachment]]:
    """What is shown beside each of these data."""
    found: dict[int | None, list[Attachment]] = {}
    for attachment in attachments_of(conn, scenario, data):
        if attachment.stands:
            found.setdefault(attachment.datum, []).append(attachment)
    return found


def may_see(scenario: Scenario, actor: Actor, attachment: Attachment) -> bool:
    """Members see what stands on a datum, and what they sent themselves. Supervisors see all."""
    on_a_datum = attachment.datum is not None and not attachment.removed
    return on_a_datum or attachment.author == actor.name or scenario.is_supervised_by(actor)


def attachment_for(conn: Connection, actor: Actor, scenario: Scenario, number: int) -> Attachment:
    attachment = read_attachment(conn, scenario, number)
    if not may_see(scenario, actor, attachment):
        raise NotFound(NO_SUCH_ATTACHMENT)
    return attachment


def copy_out(conn: Connection, scenario: Scenario, attachment: Attachment, target: IO[bytes]) -> None:
    """Writes the file to `target`. One that no longer has the trail's digest is refused, so nobody judges a forgery."""
    name, digest, found = attachment.attached.name, attachment.attached.digest, sha256()
    if digest is None:
        raise NotFound("This attachment is a link, so there is no file to fetch.")
    if attachment.destroyed:
        raise NotFound(f"An admin has destroyed “{name}”. The trail keeps only its name, size and digest.")
    for piece in read_file(conn, scenario.id, digest):
        found.update(piece)
        target.write(piece)
    if found.hexdigest() != digest:
        raise Conflict(f"The stored copy of “{name}” is not the file that was attached. Tell an admin.")


def remove(tx: Connection, actor: Actor, scenario_id: int, number: int, reason: str) -> Attachment:
    """Takes it out of the analysts' sight. Supervisors can still open it, since estimates may have rested on it."""
    scenario = load_as_supervisor(tx, actor, scenario_id, lock=True)
    attachment = read_attachment(tx, scenario, number)
    if not attachment.removed:
        summary = f"Removed the attachment “{attachment.attached.name}”."
        act = Act(actor, Event.DETACHED, summary, clean_reason(reason), attachment.datum, details=Detached(number))
        scenario = record(tx, scenario, act)
    return read_attachment(tx, scenario, number)


class Destruction(NamedTuple):
    attachment: Attachment
    erased: bool  # False if someone who is reading the database keeps the old bytes on the disk for now
    elsewhere: list[str]  # the other scenarios that hold the same file


def destroy(db: Database, actor: Actor, scenario_id: int, number: int, reason: str) -> Destruction:
    """Deletes a file's bytes for good, wherever in this scenario it is attached. Asking again only erases again."""
    actor.must_be_admin()
    with db.write() as tx:
        scenario = load(tx, scenario_id, lock=True)
        attachment = read_attachment(tx, scenario, number)
        name, digest = attachment.attached.name, attachment.attached.digest
        if digest is None:
            raise Conflict("A link is part of the trail, so it cannot be destroyed. A supervisor can remove it.")
        if not attachment.destroyed:
            summary = f"Destroyed the file “{name}”, whose SHA-256 digest was {digest}."
            act = Act(actor, Event.DESTROYED, summary, clean_reason(reason), attachment.datum, None, Destroyed(digest))
            attachment = read_attachment(tx, record(tx, scenario, act), number)
        delete_file(tx, scenario_id, digest)
    with db.read() as conn:
        holding = select(files.c.digest).filter_by(scenario_id=scenarios.c.id, digest=digest).exists()
        elsewhere = list(conn.scalars(select(scenarios.c.name).where(holding).order_by(scenarios.c.id)))
    return Destruction(attachment, db.erase_deleted(files), elsewhere)


def clear_abandoned(db: Database) -> None:
    """Deletes what uploads left behind when the server was killed under them."""
    first_pieces = select(files.c.scenario_id, files.c.digest).join(scenarios).where(files.c.piece == 0)
    with db.read() as conn:
        old = fetch(conn, first_pieces.where(scenarios.c.visible, files.c.time < now(hours=-ABANDONED_HOURS)))
        kept = {id: read_files_kept(conn, load(conn, id)) for id in {scenario_id for scenario_id, _ in old}}
    for scenario_id, digest in old:
        if digest not in kept[scenario_id]:
            _delete_unless_cited(db, scenario_id, digest)


def _delete_unless_cited(db: Database, scenario_id: int, digest: str) -> None:
    with db.write() as tx:
        if digest not in read_files_kept(tx, load(tx, scenario_id, lock=True)):
            delete_file(tx, scenario_id, digest)
