"""Checks the hash chains, the stored rows against them, and the posteriors against the rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.bulk import fetch
from pipserver.db.tables import ledger as tables
from pipserver.inference.fit import METHOD
from pipserver.ledger.evidence import Part, gather_all
from pipserver.ledger.fits import team_of
from pipserver.ledger.rows import DatumRow, EstimateRow, by_scenario
from pipserver.ledger.scenario import supervised
from pipserver.ledger.terms import work_out
from pipserver.ledger.totals import TermArray
from pipserver.review.audit import Audit, Discrepancy, close
from pipserver.trail.chain import Entry

_AT_ONCE = 500  # scenarios


class Finding(NamedTuple):
    """The first thing that differs in one scenario."""

    scenario: str
    problem: str
    entry: int | None = None
    datum: str | None = None

    def __str__(self) -> str:
        place = [
            f"scenario “{self.scenario}”",
            self.entry and f"entry {self.entry}",
            self.datum and f"datum “{self.datum}”",
        ]
        return f"{', '.join(part for part in place if part)}: {self.problem}"


class Verdict(NamedTuple):
    scenarios: int
    entries: int
    findings: list[Finding]


def verify_scenario(conn: Connection, actor: Actor, scenario_id: int, hashes: Sequence[str] = ()) -> Verdict:
    supervised(conn, actor, scenario_id)
    return verify(conn, scenario_id, hashes)


def verify(conn: Connection, only: int | None = None, hashes: Sequence[str] = ()) -> Verdict:
    """`hashes` were kept outside, as on a signed report. Each must still be a link in one of the chains."""
    stored = tables.scenarios.c
    query = select(tables.scenarios).where(stored.visible | ~stored.staging).order_by(stored.id)
    rows = conn.execute(query if only is None else query.where(stored.id == only)).all()
    fits = {digest for digest, text in fetch(conn, select(tables.fits)) if sha256(text.encode()).hexdigest() == digest}
    findings = _orphans(conn) if only is None else []
    sought, entries = {text.strip().lower() for text in hashes}, 0
    for start in range(0, len(rows), _AT_ONCE):
        sound = []
        for audit in _audits(conn, rows[start : start + _AT_ONCE]):
            entries += len(audit.entries)
            sought.difference_update(entry.hash for entry in audit.entries)
            try:
                sound.append((audit, audit.run(fits)))
            except Discrepancy as found:
                findings.append(_finding(audit, found))
            except (ValueError, TypeError, LookupError, msgspec.MsgspecError) as fault:
                findings.append(Finding(audit.row.name, f"Part of its record cannot be read ({fault})."))
        findings += _recompute(conn, sound)
    name = rows[0].name if only is not None and rows else "any"
    lost = "No entry has the hash {}. If it was copied rightly, a trail was cut short, rewritten or removed."
    return Verdict(len(rows), entries, findings + [Finding(name, lost.format(text)) for text in sorted(sought)])


def _audits(conn: Connection, rows: Sequence[Any]) -> Iterator[Audit]:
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
            yield Audit(
                row=row,
                entries=list(map(Entry._make, entries.get(row.id, ()))),
                data=data.get(row.id, []),
                estimates=estimates.get(row.id, []),
                members=dict(members.get(row.id, ())),
                runs=runs if owner == row.id else iter(()),
            )


def _recompute(conn: Connection, sound: list[tuple[Audit, tuple[Part, TermArray]]]) -> Iterator[Finding]:
    """Terms from an earlier method can be checked against the chain only."""
    by_fit = defaultdict(list)
    for audit, (part, stored) in sound:
        if not part.setup.fit or part.setup.fit.method == METHOD:
            by_fit[part.setup.fit and part.setup.fit.team].append((audit, part, stored))
    for alike in by_fit.values():
        team = team_of(conn, alike[0][1].setup)
        for places, evidence in gather_all([part for _, part, _ in alike]):
            for place, terms in zip(places, work_out(evidence, team), strict=True):
                audit, _, stored = alike[place]
                same = close(terms["share"], stored["share"])
                for name in ("naive", "adjusted"):
                    same &= close(terms[name], stored[name]).all(axis=1)
                if not same.all():
                    problem = "Its estimates do not give the values that the posterior was built from."
                    yield _finding(audit, Discrepancy(problem, datum=int(np.argmin(same))))


def _orphans(conn: Connection) -> list[Finding]:
    """What a deleted scenario leaves behind."""
    owners: set[int] = set()
    for table in (tables.entries, tables.batch_scenarios):
        owner = table.c.scenario_id
        owners.update(conn.scalars(select(owner).distinct().where(owner.not_in(select(tables.scenarios.c.id)))))
    return [Finding(f"number {owner}", "It has been deleted.") for owner in sorted(owners)]


def _finding(audit: Audit, found: Discrepancy) -> Finding:
    names = {row[0]: row[DatumRow._fields.index("name")] for row in audit.data}
    datum = None if found.datum is None else names.get(found.datum, f"number {found.datum}")
    return Finding(audit.row.name, found.problem, found.entry, datum)
