"""Finds exported documents among the uploads, and unpacks their records within the limits of an import."""

import json
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Raw

from pipserver.accounts.actors import OPERATOR, Actor
from pipserver.errors import Invalid, TooLarge
from pipserver.exports import document_shape as shape
from pipserver.imports import limits
from pipserver.imports.messages import quoted
from pipserver.imports.submission import Upload
from pipserver.ledger.files import Piece
from pipserver.ledger.format import CURRENT, FORMATS, Entry
from pipserver.ledger.rows import DatumRow, EstimateRow

_LIST_OF_RAW = msgspec.json.Decoder(list[Raw])


class Stored(NamedTuple):
    """All that one scenario's record holds. Only its types have been checked."""

    entries: list[Entry]
    data: list[DatumRow]
    estimates: list[EstimateRow]
    runs: list[shape.StoredRun]
    fits: list[str]
    catalogues: list[str]
    files: list[Piece]


class Exported(NamedTuple):
    where: str  # for messages
    keys: dict[str, Raw]  # of the readable part
    record: shape.Record

    @property
    def name(self) -> object:
        return msgspec.json.decode(self.keys.get("name", b"null"))

    def edited(self) -> str | None:
        """What was changed in the readable part after the export, if anything was."""
        if added := self.keys.keys() - {*shape.Head.__struct_fields__, "data", "estimates"}:
            return f"the key {quoted(min(added))} was added"
        for part, said in (("setup", "its settings"), ("data", "its data"), ("estimates", "its estimates")):
            try:
                if self.record.digests[part] in self._digests(part):
                    continue
            except (msgspec.MsgspecError, KeyError, ValueError):
                pass
            return f"{said} were changed"
        return None

    def _digests(self, part: str) -> Iterator[str]:
        """Of a list as it is written, which is quick, and then as an export would write the same values."""
        if part == "setup":
            head = {key: self.keys[key] for key in shape.Head.__struct_fields__ if key in self.keys}
            yield shape.head_digest(msgspec.json.decode(msgspec.json.encode(head), type=shape.Head))
            return
        items = _LIST_OF_RAW.decode(self.keys[part])
        yield _digest_of(items)
        decode = msgspec.json.Decoder(shape.Datum if part == "data" else shape.Estimate).decode
        yield _digest_of(map(decode, items))


def _digest_of(items: Iterable[Any]) -> str:
    digest, left = sha256(), iter(items)
    while lines := msgspec.json.Encoder().encode_lines(list(islice(left, 10_000))):
        digest.update(lines)
    return digest.hexdigest()


def find_exported(uploads: list[Upload]) -> list[Exported]:
    """The documents that carry a record. They are stored in their own way, so they cannot come with other files."""
    documents = [(upload.name, keys) for upload in uploads for keys in _objects(upload.content)]
    moving = [(name, keys) for name, keys in documents if "record" in keys and "hypotheses" in keys]
    if moving and len(moving) < len(documents):
        apart = "An exported document brings its own trail, so import it apart from other files and scenarios."
        raise Invalid({moving[0][0]: apart})
    return [Exported(name, keys, _record(name, keys.pop("record"))) for name, keys in moving]


def _objects(content: bytes) -> list[dict[str, Raw]]:
    """The objects of a JSON file that speaks of a record. Anything else is one empty object, for the other readers."""
    encoding = json.detect_encoding(content)
    try:
        if not content[:4096].decode(encoding, "ignore").lstrip().startswith(("{", "[")):
            return [{}]
        content = content if encoding == "utf-8" else content.decode(encoding).encode()
        if b'"head_hash"' not in content and b'"digests"' not in content:
            return [{}]
        if len(content) <= limits.BYTES:  # only the command can bring more
            limits.check(content.count(b","), limits.CELLS // 2, "values")
        found = msgspec.json.decode(content, type=dict[str, Raw] | list[dict[str, Raw]])
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return [{}]
    return found if isinstance(found, list) else [found]


class _Versioned(msgspec.Struct):
    format: int


def _record(where: str, raw: Raw) -> shape.Record:
    try:
        if msgspec.json.decode(raw, type=_Versioned).format > CURRENT:
            raise Invalid({where: "A later version of pipserver exported this. Upgrade, then import it."})
        return msgspec.json.decode(raw, type=shape.Record)
    except (msgspec.MsgspecError, ValueError) as fault:
        raise damaged(where, f"Its record cannot be read ({quoted(fault)}).") from None


def damaged(where: str, problem: str) -> Invalid:
    return Invalid({where: f"This document was changed or damaged after its export. {problem} Export it again."})


@dataclass
class Unpacker:
    """Keeps count over all the documents of one import."""

    room: float  # in bytes, once unpacked
    rows: float

    @classmethod
    def of(cls, actor: Actor) -> "Unpacker":
        """The command takes whatever was exported: the memory is its user's own. A server's is shared."""
        return cls(math.inf, math.inf) if actor == OPERATOR else cls(limits.UNPACKED_BYTES, 2 * limits.ROWS)

    def unpack(self, exported: Exported) -> Stored:
        record, decode = exported.record, msgspec.json.Decoder(shape.TrailEntry).decode
        try:
            return Stored(
                [Entry(*msgspec.structs.astuple(decode(entry))) for entry in record.trail],
                self._table(record.data, DatumRow, FORMATS[record.format].datum),
                self._table(record.estimates, EstimateRow, FORMATS[record.format].estimate),
                self._rows(record.terms, shape.StoredRun),
                self._rows(record.fits, str),
                self._rows(record.catalogues, str),
                self._rows(record.files, Piece),
            )
        except (msgspec.MsgspecError, ValueError, KeyError, zlib.error) as fault:
            raise damaged(exported.where, f"Its record cannot be read ({quoted(fault)}).") from None

    def _table(self, packed: list[bytes], row: Any, fields: Sequence[str]) -> list[Any]:
        """Rows that were written with these fields. Those that a later format added are empty."""
        if list(fields) == list(row._fields):
            return self._rows(packed, row)
        older = NamedTuple("older", [(field, row.__annotations__[field]) for field in fields])  # type: ignore[misc]
        empty = dict.fromkeys(row._fields)
        return [row(**empty | one._asdict()) for one in self._rows(packed, older)]

    def _rows(self, packed: list[bytes], kind: Any) -> list[Any]:
        rows: list[Any] = []
        decode = msgspec.msgpack.Decoder(Annotated[list[kind], Meta(max_length=limits.ROWS)]).decode
        for chunk in packed:
            unpacked = zlib.decompressobj().decompress(chunk, int(min(self.room, limits.UNPACKED_BYTES)) + 1)
            self.room -= len(unpacked)
            some = decode(unpacked) if self.room >= 0 else []
            self.rows -= len(some)
            if min(self.room, self.rows) < 0:
                raise TooLarge("This record unpacks to more than an upload may. Import it with `pipserver import`.")
            rows += _sharing_values(some) if some and kind is EstimateRow else some
        return rows


def _sharing_values(rows: list[EstimateRow]) -> Iterator[EstimateRow]:
    """Decoding gives each row its own copy of values that many share. Those would take a third of their memory."""
    columns: dict[str, Any] = dict(zip(EstimateRow._fields, zip(*rows, strict=True), strict=True))
    for field in ("datum", "analyst", "kind"):
        columns[field] = map(dict[Any, Any]().setdefault, columns[field], columns[field])
    return map(EstimateRow._make, zip(*columns.values(), strict=True))
