"""Each datum's terms: working them out, and keeping them.

They are kept in runs that never change. An entry that recomputes everything, such as a refit, starts a new *base*.
Later entries add a run for just the data they touch, and the latest run wins. No run crosses a block of data, so one
datum or one page is a short read at any size.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, select

from pipserver.db.bulk import fetch
from pipserver.db.prepared import Prepared
from pipserver.db.tables.ledger import terms as stored
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.terms import terms as infer
from pipserver.ledger.evidence import Evidence, Part, gather
from pipserver.ledger.fits import team_of
from pipserver.ledger.rows import read_numbers
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import Setup, ranges
from pipserver.ledger.totals import TermArray, term_type

BLOCK = 64


class Run(NamedTuple):
    start: int
    stop: int
    packed: bytes


def work_out(evidence: Evidence, team: Team, strengths: Sequence[Strength] | None = None) -> list[TermArray]:
    """The terms of each part, by default under the strengths in force. A part must hold whole groups."""
    panel = evidence.panel
    inferred = infer(panel, team, strengths or [part.setup.strength for part in evidence.parts])
    terms = np.zeros(len(panel.scenario), term_type(panel.k))
    for name in ("naive", "adjusted", "variance", "dilution", "swing", "spread", "sigma_h2", "disagreement", "raters"):
        terms[name] = getattr(inferred, name)
    counts = ((inferred.raters > 0) | ~np.isnan(panel.known[:, 0])) & ~evidence.excluded
    terms["share"], terms["excluded"], terms["uncovered"] = counts, evidence.excluded, counts & ~evidence.covered
    terms["suspect"] = counts & inferred.suspect
    each = [terms[span] for span in evidence.spans]
    for part, own in zip(evidence.parts, each, strict=True):
        if part.setup.groups:
            _count_groups_once(part, own)
    return each


def _count_groups_once(part: Part, terms: TermArray) -> None:
    """A group counts as the mean of its members."""
    groups, share = part.setup.groups, terms["share"]
    places = (
        {n: n for n in groups} if part.numbers is None else {n: p for p, n in enumerate(part.numbers) if n in groups}
    )
    sizes = Counter(groups[number] for number, place in places.items() if share[place])
    for number, place in places.items():
        share[place] /= sizes[groups[number]] or 1


def with_their_groups(setup: Setup, numbers: Iterable[int]) -> list[int]:
    numbers = set(numbers)
    if labels := {setup.groups[number] for number in numbers if number in setup.groups}:
        numbers.update(number for number, label in setup.groups.items() if label in labels)
    return sorted(numbers)


def read_evidence(conn: Connection, scenario: Scenario, numbers: Sequence[int] | None = None) -> Evidence:
    return gather([Part(scenario.setup, read_numbers(conn, scenario, numbers), numbers)])


def recompute(conn: Connection, scenario: Scenario, numbers: Sequence[int] | None = None) -> TermArray:
    """From the estimates, under the scenario's setup and fit. Give it a changed setup to ask "what if?"."""
    return work_out(read_evidence(conn, scenario, numbers), team_of(conn, scenario.setup))[0]


def as_runs(terms: TermArray, numbers: Sequence[int] | None) -> list[Run]:
    runs, done = [], 0
    for start, end in [(0, len(terms))] if numbers is None else ranges(numbers):
        while start < end:
            stop = min(end, (start // BLOCK + 1) * BLOCK)
            runs.append(Run(start, stop, terms[done : done + stop - start].tobytes()))
            start, done = stop, done + stop - start
    return runs


_CURRENT = select(stored.c.start, stored.c.stop, stored.c.packed).where(
    stored.c.scenario_id == bindparam("scenario"), stored.c.base == bindparam("base"), stored.c.seq <= bindparam("head")
)
_BLOCKS = _CURRENT.where(stored.c.block.between(bindparam("first"), bindparam("last"))).order_by(
    stored.c.block, stored.c.seq
)
_LATEST = Prepared(
    _CURRENT.where(
        stored.c.block == bindparam("block"), stored.c.start <= bindparam("n"), stored.c.stop > bindparam("n")
    )
    .order_by(stored.c.seq.desc())
    .limit(1)
)


def read_terms(conn: Connection, scenario: Scenario, start: int = 0, stop: int | None = None) -> TermArray:
    """The stored terms of data `start` to `stop`, by default all of them."""
    stop = scenario.setup.size if stop is None else stop
    dtype, first, last = term_type(len(scenario.setup.active)), start // BLOCK, (stop - 1) // BLOCK
    at = {"scenario": scenario.id, "base": scenario.base, "head": scenario.head}
    if stop - start == 1:
        runs = _LATEST.rows(conn, at | {"block": first, "n": start})
    else:
        runs = fetch(conn, _BLOCKS, at | {"first": first, "last": last})
    origin, width = first * BLOCK, dtype.itemsize
    blocks = bytearray(max(0, last + 1 - first) * BLOCK * width)
    for begin, end, packed in runs:
        blocks[(begin - origin) * width : (end - origin) * width] = packed
    return np.frombuffer(blocks, dtype)[start - origin : stop - origin]


def read_some_terms(conn: Connection, scenario: Scenario, numbers: Sequence[int]) -> TermArray:
    """For ascending `numbers`, of which there is at least one."""
    found = [read_terms(conn, scenario, start, stop) for start, stop in ranges(numbers)]
    return found[0] if len(found) == 1 else np.concatenate(found)


def touched_since(conn: Connection, scenario: Scenario, seq: int) -> list[int]:
    """The data whose terms were written after entry `seq`, which must not be before the scenario's base."""
    query = _CURRENT.with_only_columns(stored.c.start, stored.c.stop).where(stored.c.seq > seq)
    runs = fetch(conn, query, {"scenario": scenario.id, "base": scenario.base, "head": scenario.head})
    return sorted({number for start, stop in runs for number in range(start, stop)})
