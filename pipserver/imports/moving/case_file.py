"""Checks that a record's submissions and attachments are such as this server could have made itself."""

from collections import defaultdict

import msgspec

from pipserver.casefile.attaching import clean_url
from pipserver.casefile.submitting import wording_of
from pipserver.db.stamps import stamp
from pipserver.imports.moving.reading import Stored
from pipserver.ledger.attachments import Attached, attached_by, destroyed_by, detached_by, files_kept
from pipserver.ledger.events import Event
from pipserver.ledger.files import check_files
from pipserver.ledger.format import Entry
from pipserver.ledger.submissions import SETTLING, Submitted, settlement
from pipserver.ledger.verification.replaying import Discrepancy
from pipserver.notation.names import clean_name, clean_text, without_invisibles


def check_case_file(stored: Stored) -> None:
    waiting: set[int] = set()
    attached: dict[int, Attached] = {}
    destroyed: set[str] = set()
    sizes: dict[str | None, int] = {}  # by digest
    for entry in stored.entries:
        sound = True
        if entry.event == Event.SUBMITTED:
            waiting.add(entry.seq)
            sound = _is_clean(msgspec.json.decode(entry.details or "", type=Submitted))
        elif entry.event in SETTLING:
            settled = settlement(entry)
            sound = settled.submission in waiting and attached.keys() >= set(settled.attachments)
            sound &= settled.edited is None or _is_clean(settled.edited)
            waiting.discard(settled.submission)
        elif entry.event == Event.ATTACHED:
            new = attached[entry.seq] = attached_by(entry)
            sound = _is_link_or_file(new) and _has_a_place(entry, new, waiting)
            sound &= new.digest not in destroyed and sizes.setdefault(new.digest, new.size) == new.size
        elif entry.event == Event.DETACHED:
            sound = detached_by(entry) in attached
        elif entry.event == Event.DESTROYED:
            destroyed.add(destroyed_by(entry))
        if not sound:
            raise Discrepancy("It is not a submission or an attachment that could have been made.", entry.seq)
    _check_pieces(stored)


def _check_pieces(stored: Stored) -> None:
    pieces: dict[str, list[bytes]] = defaultdict(list)
    kept = files_kept(stored.entries)
    for digest, place, content in stored.files:
        if digest not in kept or place != len(pieces[digest]):
            raise Discrepancy("It holds part of a file that no entry accounts for.")
        pieces[digest].append(content)
    check_files(stored.entries, pieces.__getitem__)


def _is_clean(submitted: Submitted) -> bool:
    name, description, source, time = wording_of(submitted)
    cleaned = clean_name(name), clean_text(description, "description"), clean_text(source, "source")
    return cleaned == (name, description, source) and (time and stamp(time)) == submitted.time


def _is_link_or_file(new: Attached) -> bool:
    if new.url is not None:
        is_named = new.name == new.url or new.name == clean_name(new.name)
        return is_named and new.url == clean_url(new.url) and (new.digest, new.size, new.picture) == (None, 0, False)
    return bool(new.digest) and new.size > 0 and new.name == clean_name(without_invisibles(new.name))


def _has_a_place(entry: Entry, new: Attached, waiting: set[int]) -> bool:
    return new.submission in waiting if entry.datum is None else new.submission is None
