"""The bytes of attached files. They lie in the database, so whatever backs it up or moves it takes them along.

Nothing reaches a file until an entry cites its digest. So it is written first, in turns short enough to save between.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import IO, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select

from pipserver.db.database import Database
from pipserver.db.stamps import now
from pipserver.db.tables.files import files
from pipserver.db.upserting import upsert
from pipserver.ledger.attachments import attached_by, files_kept
from pipserver.ledger.format import Entry
from pipserver.ledger.staging import write_turn
from pipserver.ledger.verification.replaying import Discrepancy

PIECE = 2**16  # bytes
_IN_A_TURN = 16  # pieces
_PADDING = bytes(4096)  # see the table


class Piece(NamedTuple):
    digest: str  # of the whole file
    piece: int
    content: bytes


def write_file(db: Database, scenario_id: int, digest: str, stream: IO[bytes]) -> None:
    """Two people may write the same file at once: each piece then replaces its twin."""
    stream.seek(0)
    pieces = (Piece(digest, place, content) for place, content in enumerate(iter(partial(stream.read, PIECE), b"")))
    write_pieces(db, scenario_id, pieces)


def write_pieces(db: Database, scenario_id: int, pieces: Iterable[Piece]) -> None:
    left, shared = iter(pieces), {"scenario_id": scenario_id, "time": now(), "padding": _PADDING}
    while rows := [one._asdict() | shared for one in islice(left, _IN_A_TURN)]:
        with write_turn(db) as tx:
            upsert(tx, files, rows)


def read_file(conn: Connection, scenario_id: int, digest: str) -> Iterator[bytes]:
    """Its pieces in order, as they are stored. Only their digest shows that they are right."""
    query = select(files.c.content).where(*_of(scenario_id, digest)).order_by(files.c.piece)
    with conn.execute(query.execution_options(yield_per=_IN_A_TURN)) as rows:
        yield from rows.scalars()


def stored_size(conn: Connection, scenario_id: int, digest: str) -> int:
    return conn.scalar(select(func.sum(func.length(files.c.content))).where(*_of(scenario_id, digest))) or 0


def delete_file(tx: Connection, scenario_id: int, digest: str) -> None:
    tx.execute(delete(files).where(*_of(scenario_id, digest)))


def check_files(trail: Iterable[Entry], pieces_of: Callable[[str], Iterable[bytes]]) -> None:
    """Raises a Discrepancy for the first file that is not the one whose digest is in the trail."""
    for digest, entry in files_kept(trail).items():
        found, size = sha256(), 0
        for piece in pieces_of(digest):
            found.update(piece)
            size += len(piece)
        attached = attached_by(entry)
        if (found.hexdigest(), size) != (digest, attached.size):
            fault = "changed" if size else "deleted, and no entry says that an admin destroyed it"
            raise Discrepancy(f"The attached file “{attached.name}” was {fault}.", entry.seq, entry.datum)


def _of(scenario_id: int, digest: str) -> tuple[ColumnElement[bool], ...]:
    return files.c.scenario_id == scenario_id, files.c.digest == digest
