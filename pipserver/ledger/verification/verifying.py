"""Checks the hash chains, the stored rows against them, and the posteriors against the rows."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.bulk import fetch
from pipserver.db.tables import ledger as tables
from pipserver.db.tables.indicators import catalogues as stored_catalogues
from pipserver.errors import Invalid, NotFound
from pipserver.inference.fit.fitting import METHOD
from pipserver.ledger.events import Event
from pipserver.ledger.files import check_files, read_file
from pipserver.ledger.format import Entry, fit_digest
from pipserver.ledger.posting import running_columns, setup_columns
from pipserver.ledger.rows import DatumRow, EstimateRow, by_scenario
from pipserver.ledger.scenario import Scenario, load_as_supervisor, named, supervised_by
from pipserver.ledger.setup import read_setup
from pipserver.ledger.totals import Totals
from pipserver.ledger.verification.audit import Record, audit, recompute_all
from pipserver.ledger.verification.replaying import Discrepancy, close
from pipserver.notation.display import count
from pipserver.notation.names import name_key

_AT_ONCE = 500  # scenarios
# A stored value may have been changed to one of any type.
_UNREADABLE = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, msgspec.MsgspecError)


class Flaw(NamedTuple):
    """The first thing that differs in one scenario."""

    scenario: str | None
    problem: str
    entry: int | None = None
    datum: str | None = None

    def __str__(self) -> str:
        place = [
            self.scenario and f"Scenario “{self.scenario}”",
            self.entry and f"entry {self.entry}",
            self.datum and f"datum “{self.datum}”",
        ]
        return ": ".join(filter(None, [", ".join(part for part in place if part), self.problem]))


class Anchor(NamedTuple):
    """Where a hash that was kept outside stands in a sound trail. It vouches for nothing later."""

    hash: str
    scenario: str
    entry: int
    later: int

    def __str__(self) -> str:
        rest = (
            f"It says nothing of the {count(self.later, 'entry', 'entries')} since."
            if self.later
            else "It is the latest."
        )
        return f"The hash {self.hash[:12]}… is entry {self.entry} of “{self.scenario}”. {rest}"


class Verdict(NamedTuple):
    scenarios: int
    entries: int
    findings: list[Flaw]
    anchors: list[Anchor]
    not_recomputed: int  # scenarios whose fit is of another version of the method
    destroyed: int = 0  # attached files, each by an admin and with an entry that says so

    @property
    def sound(self) -> bool:
        return not self.findings

    @property
    def summary(self) -> str:
        checked = f"{count(self.scenarios, 'scenario')} and {count(self.entries, 'entry', 'entries')}"
        outcome = f"found {count(len(self.findings), 'problem')}" if self.findings else "nothing differs"
        older = (
            f" The terms of {count(self.not_recomputed, 'scenario')} come from another version of the method, "
            "so only their naive part was worked out again."
        )
        destroyed = f" An admin destroyed {count(self.destroyed, 'attached file')}, as the trail records."
        return (
            f"Checked {checked}: {outcome}.{older if self.not_recomputed else ''}{destroyed if self.destroyed else ''}"
        )


class _Stored(NamedTuple):
    """A scenario's record, and its caches."""

    record: Record
    row: Any
    members: dict[str, str]


def verify_for(conn: Connection, actor: Actor, scenario_id: int | None, hashes: Sequence[str] = ()) -> Verdict:
    """A supervisor may check their own scenario, and an admin all of them."""
    if scenario_id is None:
        actor.must_be_admin()
    else:
        supervised_if_readable(conn, actor, scenario_id)
    return verify(conn, scenario_id, hashes)


def supervised_if_readable(conn: Connection, actor: Actor, scenario_id: int) -> Scenario | None:
    """None if the scenario is too damaged to load. The table of members then says who may check it."""
    try:
        return load_as_supervisor(conn, actor, scenario_id)
    except _UNREADABLE:
        stored = tables.scenarios.c
        if conn.scalar(select(stored.id).where(stored.id == scenario_id, supervised_by(actor))) is None:
            raise NotFound("There is no such scenario, or you do not supervise it.") from None
        return None


def id_to_verify(conn: Connection, name: str) -> int:
    """As `named`, for a scenario that may be too damaged to load."""
    try:
        return named(conn, name).id
    except _UNREADABLE:
        stored = tables.scenarios.c
        return conn.scalar(select(stored.id).where(stored.visible, stored.key == name_key(name))) or int(name)


def verify(conn: Connection, only: int | None = None, hashes: Sequence[str] = ()) -> Verdict:
    """`hashes` were kept outside, as on a signed report. Each must still be a link in one of the chains."""
    sought = set(map(_clean_hash, hashes))
    stored = tables.scenarios.c
    query = select(tables.scenarios).where(stored.visible | ~stored.staging).order_by(stored.id)
    rows = conn.execute(query if only is None else query.where(stored.id == only)).all()
    fits = {digest: text for digest, text in fetch(conn, select(tables.fits)) if _is_digest_of(digest, text)}
    catalogues = {digest for digest, text in fetch(conn, select(stored_catalogues)) if _is_digest_of(digest, text)}
    findings = _orphans(conn) if only is None else []
    anchors, entries, older, destroyed = [], 0, 0, 0
    for start in range(0, len(rows), _AT_ONCE):
        passed = []
        for stored_one in _read(conn, rows[start : start + _AT_ONCE]):
            name, trail = stored_one.row.name, stored_one.record.entries
            entries += len(trail)
            try:
                audited = audit(_without_staged(stored_one), fits, catalogues)
                _check_present(stored_one, audited.scenario)
                check_files(trail, partial(read_file, conn, stored_one.row.id))
            except Discrepancy as found:
                findings.append(_flaw(stored_one, found))
            except _UNREADABLE as fault:
                findings.append(Flaw(name, f"Part of its record cannot be read ({fault})."))
            else:
                anchors += [Anchor(e.hash, name, e.seq, len(trail) - e.seq) for e in trail if e.hash in sought]
                older += not audited.scenario.setup.follows(METHOD)
                destroyed += sum(entry.event == Event.DESTROYED for entry in trail)
                passed.append((stored_one, audited))
        differing = recompute_all([audited for _, audited in passed], fits)
        findings += [_flaw(passed[place][0], found) for place, found in differing]
    for text in sorted(sought - {anchor.hash for anchor in anchors}):
        problem = (
            f"No sound trail has the hash {text}. "
            "If it was copied rightly and belongs here, its trail was changed, cut short, rewritten or removed."
        )
        findings.append(Flaw(rows[0].name if only is not None and rows else None, problem))
    return Verdict(len(rows), entries, findings, anchors, older, destroyed)


def _clean_hash(text: str) -> str:
    """A hash copied from paper or a PDF may have been broken over lines."""
    if not re.fullmatch("[0-9a-f]{64}", digits := "".join(text.lower().split())):
        raise Invalid({"head": "A hash has 64 characters, each 0 to 9 or a to f. Copy the whole of it."})
    return digits


def _is_digest_of(digest: str, text: object) -> bool:
    return isinstance(text, str) and fit_digest(text) == digest


def _read(conn: Connection, rows: Sequence[Any]) -> Iterator[_Stored]:
    span = rows[0].id, rows[-1].id
    data = dict(by_scenario(conn, tables.data, DatumRow._fields, *span))
    estimates = dict(by_scenario(conn, tables.estimates, EstimateRow._fields, *span))
    entries = dict(by_scenario(conn, tables.entries, Entry._fields, *span, order=["seq"]))
    members = dict(by_scenario(conn, tables.members, ["name", "role"], *span, order=["name"]))
    # Every refit leaves a full set of terms, which together may not fit in memory.
    terms = select(tables.terms).where(tables.terms.c.scenario_id.between(*span)).order_by(*tables.terms.primary_key)
    with conn.execute(terms.execution_options(yield_per=500)) as stream:
        owners = groupby(stream, itemgetter(0))
        owner, runs = next(owners, (None, iter(())))
        for row in rows:
            while owner is not None and owner < row.id:
                owner, runs = next(owners, (None, iter(())))
            record = Record(
                head_hash=row.head_hash,
                entries=list(map(Entry._make, entries.get(row.id, ()))),
                data=data.get(row.id, []),
                estimates=estimates.get(row.id, []),
                runs=runs if owner == row.id else (),
            )
            yield _Stored(record, row, dict(members.get(row.id, ())))


def _without_staged(stored: _Stored) -> Record:
    """An import that is under way has written rows that no entry accounts for yet."""
    record = stored.record
    if not stored.row.staging:
        return record
    staged = 1 + sum(entry.event == Event.IMPORTED for entry in record.entries)
    batch = itemgetter(EstimateRow._fields.index("batch"))
    return record._replace(
        data=[row for row in record.data if batch(row) != staged],
        estimates=[row for row in record.estimates if batch(row) != staged],
    )


def _check_present(stored: _Stored, scenario: Scenario) -> None:
    """The caches that pages read."""
    row, expected = stored.row, running_columns(scenario) | setup_columns(scenario.setup) | {"visible": True}
    del expected["totals"], expected["setup"], expected["edits"]
    if read_setup(row.setup) != scenario.setup or any(getattr(row, key) != value for key, value in expected.items()):
        raise Discrepancy("Its name, hypotheses, priors or other settings are not those that the trail leads to.")
    if stored.members != scenario.setup.members:
        raise Discrepancy("Its members are not those that the trail leads to.")
    if not close(Totals.read(row.totals, scenario.setup).sums, scenario.totals.sums).all():
        raise Discrepancy("Its running posterior is not the one that the trail leads to.")


def _orphans(conn: Connection) -> list[Flaw]:
    """What a deleted scenario leaves behind."""
    owners: set[int] = set()
    for table in (tables.entries, tables.batch_scenarios):
        owner = table.c.scenario_id
        owners.update(conn.scalars(select(owner).distinct().where(owner.not_in(select(tables.scenarios.c.id)))))
    return [Flaw(f"number {owner}", "It has been deleted.") for owner in sorted(owners)]


def _flaw(stored: _Stored, found: Discrepancy) -> Flaw:
    names = {row[0]: row[DatumRow._fields.index("name")] for row in stored.record.data}
    datum = None if found.datum is None else names.get(found.datum, f"number {found.datum}")
    return Flaw(stored.row.name, found.problem, found.entry, datum)
