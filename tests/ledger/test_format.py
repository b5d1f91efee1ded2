"""What docs/format.md promises an auditor, checked with nothing but the standard library."""

import hashlib
import json
import re
import struct
from collections import namedtuple
from pathlib import Path

import pytest
from sqlalchemy import Column, MetaData, Text, select, text, update

from pipserver.db.tables.ledger import data, entries, estimates
from pipserver.ledger import format
from pipserver.ledger.format import CURRENT, FORMATS, Entry
from pipserver.ledger.rows import DatumRow, EstimateRow
from pipserver.ledger.verification import audit, verifying
from pipserver.scenarios.data import Wording, add_data

MANUAL = (Path(__file__).parents[2] / "docs" / "format.md").read_text(encoding="utf-8")


def documented(what, version):
    [fields] = re.findall(rf"^\| {what} \| [0-9 and]*{version}[0-9 and]* \| (.*) \|$", MANUAL, re.MULTILINE)
    return re.findall(r"`(\w+)`", fields)


def message_pack(value):
    """The shortest form, for values of the sizes in this test."""
    if value is None:
        return b"\xc0"
    if isinstance(value, int):
        return struct.pack("B", value)
    if isinstance(value, bytes):
        return struct.pack("BB", 0xC4, len(value)) + value
    if isinstance(value, str):
        raw = value.encode()
        return (bytes([0xA0 + len(raw)]) if len(raw) < 32 else struct.pack("BB", 0xD9, len(raw))) + raw
    return bytes([0x90 + len(value)]) + b"".join(map(message_pack, value))


def test_the_current_format_hashes_every_stored_field():
    current = FORMATS[CURRENT]
    assert (tuple(current.datum), tuple(current.estimate)) == (DatumRow._fields, EstimateRow._fields)
    assert set(Entry._fields) - set(current.entry) == {"hash", "marks"}


@pytest.mark.parametrize("version", FORMATS)
def test_the_manual_lists_the_hashed_fields(version):
    assert [documented(what, version) for what in ("Entry", "Datum", "Estimate")] == list(map(list, FORMATS[version]))


def test_an_auditor_can_check_the_hashes_from_the_manual(case):
    case.do(add_data, [Wording("Tür “auf”", 'A "quote", a \\ and\na line\tbreak 🙂')])
    case.rate("ann", 3, "1/4", note="Überraschend")
    previous = ""
    with case.db.read() as conn:
        for entry in conn.execute(select(entries).order_by(entries.c.seq)).mappings().all():
            values = [previous, *(entry[field] for field in documented("Entry", entry["format"]))]
            previous = hashlib.sha256(json.dumps(values, ensure_ascii=False, separators=",:").encode()).hexdigest()
            assert previous == entry["hash"]
            rows = b""
            for what, table in (("Datum", data), ("Estimate", estimates)):
                own = select(*table.c[tuple(documented(what, entry["format"]))]).where(table.c.entry == entry["seq"])
                rows += b"".join(message_pack(tuple(row)) for row in conn.execute(own.order_by(table.c.datum)))
            assert entry["rows_digest"] == (hashlib.sha256(rows).hexdigest() if rows else None)
    assert previous == case.now.head_hash


@pytest.fixture
def grown(case, monkeypatch):
    """A later release, in which each datum has a link too, on a trail that was made before it."""
    case.rate("ann", 0, 4)
    with case.db.write() as tx:
        tx.execute(text("ALTER TABLE data ADD COLUMN link TEXT"))
    wider = data.to_metadata(MetaData())
    wider.append_column(Column("link", Text))
    row = namedtuple("DatumRow", [*DatumRow._fields, "link"])
    monkeypatch.setattr(verifying.tables, "data", wider)
    monkeypatch.setitem(format.FORMATS, CURRENT + 1, FORMATS[CURRENT]._replace(datum=row._fields))
    for module in (audit, verifying):
        monkeypatch.setattr(module, "DatumRow", row)
    return wider


def test_old_trails_verify_after_a_field_is_added(case, grown):
    assert case.findings() == []


def test_filling_the_new_field_of_an_old_row_is_found(case, grown):
    with case.db.write() as tx:
        tx.execute(update(grown).where(grown.c.datum == 1).values(link="planted"))
    [finding] = case.findings()
    assert (finding.datum, "changed" in finding.problem) == ("d1", True)
