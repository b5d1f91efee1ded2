"""Writes the scenario document, whose shape is in `document_shape`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from hashlib import sha256
from itertools import starmap
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec
from sqlalchemy import Connection, Select, select

from pipserver.db.tables.ledger import entries, fits, terms
from pipserver.errors import Conflict
from pipserver.exports import document_shape as shape
from pipserver.exports.estimates import pages, ratios_in_force
from pipserver.exports.formats import write_list
from pipserver.indicators.stating import as_document, lacking
from pipserver.ledger.attachments import read_files_kept
from pipserver.ledger.files import Piece, read_file
from pipserver.ledger.format import CURRENT, Entry
from pipserver.ledger.indicators import catalogue_cited, catalogue_of, read_catalogue
from pipserver.ledger.rows import read_as_stored, read_data, read_wordings
from pipserver.ledger.scenario import Scenario, load

_lines = msgspec.json.Encoder().encode_lines


def write_document(conn: Connection, scenario: Scenario, file: IO[bytes]) -> None:
    head = _head(conn, scenario)
    digests = {"setup": shape.head_digest(head)}
    file.write(msgspec.json.format(msgspec.json.encode(head), indent=1).removesuffix(b"\n}"))
    # One pass over the rows fills four lists, so three of them wait on the disk.
    with TemporaryFile() as estimates, TemporaryFile() as packed_data, TemporaryFile() as packed_estimates:
        data_digest, estimates_digest = sha256(), sha256()

        def data() -> Iterator[bytes]:
            for page in pages(conn, scenario):
                rows, (_, columns) = page.standing_data.values(), ratios_in_force(scenario.setup, page)
                told = _lines([shape.Datum(row.name, row.description, row.source, row.time) for row in rows])
                ratios = _lines(map(shape.Estimate, *columns.values()))
                data_digest.update(told)
                estimates_digest.update(ratios)
                estimates.write(ratios)
                packed_data.write(_packed(read_wordings(conn, scenario, page.data)))
                sealed = read_as_stored(conn, scenario, page.data) if scenario.setup.renamings else page.rows
                packed_estimates.write(_packed(sealed))
                yield told

        _write_key(file, "data", data())
        _write_key(file, "estimates", _again(estimates))
        digests |= {"data": data_digest.hexdigest(), "estimates": estimates_digest.hexdigest()}
        seal = {"format": CURRENT, "name": scenario.name, "head_hash": scenario.head_hash, "digests": digests}
        file.write(b',\n "record": ' + msgspec.json.encode(seal).removesuffix(b"}"))
        _write_key(file, "data", _again(packed_data))
        _write_key(file, "estimates", _again(packed_estimates))
    _write_trail(conn, scenario, file)
    _write_files(conn, scenario, file)
    file.write(b"}\n}\n")


def _head(conn: Connection, scenario: Scenario) -> shape.Head:
    setup, catalogue = scenario.setup, catalogue_of(conn, scenario.setup)
    grouped = read_data(conn, scenario, setup.groups)
    names = {n: row.name for n, row in grouped.items() if n not in setup.excluded_data and not setup.is_withdrawn(n)}
    groups = [
        shape.Group(label, [names[number] for number in members if number in names])
        for label, members in setup.members_of.items()
    ]
    active = [setup.hypotheses[number] for number in setup.active]
    complete = {number: one for number, one in enumerate(catalogue.indicators) if not lacking(one, setup.active)}
    return shape.Head(
        name=setup.name,
        description=setup.description,
        hypotheses=[shape.Hypothesis(one.name, one.prior, one.description) for one in active],
        model=shape.Model(**asdict(setup.pins)),
        decisions=[shape.Decision(setup.hypotheses[d.hypothesis].name, d.odds, d.action) for d in setup.live_decisions],
        members=scenario.team,
        groups=[group for group in groups if len(group.data) > 1],
        sources=[shape.Source(one.name, one.reliability, one.description) for one in setup.sources.values()],
        stands_alone=setup.stands_alone,
        outcome=setup.outcome,
        indicators=[shape.Indicator(**as_document(setup, one)) for one in complete.values()],
        findings={
            complete[number].name: complete[number].results[finding.result].name
            for number, finding in sorted(setup.findings.items())
            if number in complete and finding.datum not in setup.excluded_data
        },
    )


def _write_trail(conn: Connection, scenario: Scenario, file: IO[bytes]) -> None:
    """The entries, and the terms, fits and catalogues that they rely on."""
    teams: set[Any] = set()
    cited: set[Any] = set()

    def trail() -> Iterator[bytes]:
        query = select(*entries.c[Entry._fields]).where(entries.c.scenario_id == scenario.id)
        for rows in _chunks(conn, query.where(entries.c.seq <= scenario.head).order_by(entries.c.seq), 200):
            changes = (msgspec.json.decode(entry.change) for entry in rows if entry.change)
            teams.update((change.get("fit") or {}).get("team") for change in changes)
            cited.update(catalogue_cited(entry.change) for entry in rows)
            yield _lines(starmap(shape.TrailEntry, rows))

    runs = select(*terms.c[shape.StoredRun._fields]).where(terms.c.scenario_id == scenario.id)
    runs = runs.where(terms.c.seq <= scenario.head).order_by(*terms.primary_key)
    _write_key(file, "terms", (_packed(list(map(tuple, rows))) for rows in _chunks(conn, runs, 200)))
    _write_key(file, "trail", trail())
    used = (conn.scalars(select(fits.c.team).where(fits.c.digest == team)).one() for team in sorted(teams - {None}))
    _write_key(file, "fits", (_packed([text]) for text in used))
    if digests := sorted(cited - {None}):
        _write_key(file, "catalogues", (_packed([read_catalogue(conn, digest).text]) for digest in digests))


def _write_files(conn: Connection, scenario: Scenario, file: IO[bytes]) -> None:
    """The attached files that the trail vouches for, a piece at a time."""
    kept, kept_today = read_files_kept(conn, scenario), read_files_kept(conn, load(conn, scenario.id))
    if kept.keys() - kept_today.keys():
        raise Conflict("An admin has since destroyed a file that was attached then. Export the present instead.")
    pieces = (
        Piece(digest, place, content)
        for digest in kept
        for place, content in enumerate(read_file(conn, scenario.id, digest))
    )
    if kept:
        _write_key(file, "files", (_packed([piece]) for piece in pieces))


def _chunks(conn: Connection, query: Select[Any], size: int) -> Iterator[Any]:
    with conn.execute(query.execution_options(yield_per=size)) as result:
        yield from result.partitions()


def _packed(rows: list[Any]) -> bytes:
    return _lines([shape.pack(rows)] if rows else [])


def _again(spool: IO[bytes]) -> Iterator[bytes]:
    spool.seek(0)
    return iter(lambda: spool.read(2**20) + spool.readline(), b"")


def _write_key(file: IO[bytes], key: str, chunks: Iterable[bytes]) -> None:
    file.write(b',\n "%s": ' % key.encode())
    write_list(chunks, file)
