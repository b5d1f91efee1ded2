"""Each datum's terms: working them out, and keeping them.

They are kept in runs that never change. An entry writes runs for just the data whose terms it changes, and the latest
run wins. One that changes most of them starts a new *base*, and runs before the base are then read only for the past.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection, bindparam, select

from pipserver.db.bulk import fetch
from pipserver.db.raw import RawStatement
from pipserver.db.tables.ledger import terms as stored
from pipserver.inference.model.parameters import Strength, Team
from pipserver.inference.model.terms import terms as infer
from pipserver.inference.panel import Floats, Ints
from pipserver.ledger.evidence import Evidence, Part, gather
from pipserver.ledger.format import BLOCK, Run, term_type, widened
from pipserver.ledger.rows import read_numbers
from pipserver.ledger.scenario import Scenario
from pipserver.ledger.setup import ranges
from pipserver.ledger.totals import TermArray, contributions


def work_out(
    evidence: Evidence, team: Team | Sequence[Team], strengths: Sequence[Strength] | None = None
) -> list[TermArray]:
    """The terms of each part, by default under the strengths in force. Give one team, or one a part."""
    panel = evidence.panel
    inferred = infer(panel, team, strengths or [part.setup.strength for part in evidence.parts])
    terms = np.zeros(len(panel.scenario), term_type(panel.k))
    for name, column in vars(inferred).items():
        terms[name] = column
    counts = ((inferred.raters > 0) | ~np.isnan(panel.known[:, 0])) & ~evidence.excluded
    terms["share"], terms["excluded"], terms["uncovered"] = counts, evidence.excluded, counts & ~evidence.covered
    terms["suspect"] = counts & inferred.suspect
    return [terms[span] for span in evidence.spans]


def read_evidence(conn: Connection, scenario: Scenario, numbers: Sequence[int] | None = None) -> Evidence:
    return gather([Part(scenario.setup, read_numbers(conn, scenario, numbers), numbers)])


def differing(terms: TermArray, others: TermArray) -> Ints:
    """The places at which two sets of terms differ in any byte."""
    raw = np.dtype((np.void, terms.itemsize))
    return np.flatnonzero(terms.view(raw) != others.view(raw))


def as_runs(terms: TermArray, numbers: Sequence[int] | Ints) -> list[Run]:
    """The terms of these data, cut wherever a number is skipped or a block ends."""
    start, stop = (int(numbers[0]), int(numbers[-1]) + 1) if len(numbers) else (0, -1)
    if stop - start == len(numbers) and start // BLOCK == (stop - 1) // BLOCK:  # a save, or a small scenario
        return [Run(start, stop, terms.tobytes())]
    numbers = np.asarray(numbers, np.intp)
    cuts = np.flatnonzero((np.diff(numbers, prepend=-2) != 1) | (numbers % BLOCK == 0))
    spans = zip(numbers[cuts].tolist(), pairwise([*cuts.tolist(), len(numbers)]), strict=True)
    return [Run(start, start + end - at, terms[at:end].tobytes()) for start, (at, end) in spans]


_CURRENT = select(stored.c.start, stored.c.stop, stored.c.packed).where(
    stored.c.scenario_id == bindparam("scenario"), stored.c.base == bindparam("base"), stored.c.seq <= bindparam("head")
)
_BLOCKS = RawStatement(
    _CURRENT.where(stored.c.block.between(bindparam("first"), bindparam("last"))).order_by(stored.c.block, stored.c.seq)
)
_LATEST = RawStatement(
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
        runs = _BLOCKS.rows(conn, at | {"first": first, "last": last})
    origin, width = first * BLOCK, dtype.itemsize
    blocks = bytearray(max(0, last + 1 - first) * BLOCK * width)
    for begin, end, packed in runs:
        blocks[(begin - origin) * width : (end - origin) * width] = widened(packed, end - begin, dtype)
    return np.frombuffer(blocks, dtype)[start - origin : stop - origin]


def read_some_terms(conn: Connection, scenario: Scenario, numbers: Sequence[int]) -> TermArray:
    """For ascending `numbers`."""
    if not (spans := ranges(numbers, bridging=BLOCK // 4)):
        return np.zeros(0, term_type(len(scenario.setup.active)))
    found = [read_terms(conn, scenario, start, stop) for start, stop in spans]
    if len(numbers) == 1:
        return found[0]
    read = np.concatenate([np.arange(start, stop) for start, stop in spans])
    return np.concatenate(found)[np.searchsorted(read, numbers)]


def read_contributions(conn: Connection, scenario: Scenario, start: int = 0, stop: int | None = None) -> Floats:
    """`contributions` of data `start` to `stop`. Where data bear on each other, that takes reading all of them."""
    setup = scenario.setup
    if setup.groups or setup.reports:
        return contributions(read_terms(conn, scenario), setup)[start:stop]
    return contributions(read_terms(conn, scenario, start, stop), setup)


def touched_since(conn: Connection, scenario: Scenario, seq: int) -> list[int]:
    """The data whose terms were written after entry `seq`, which must not be before the scenario's base."""
    query = _CURRENT.with_only_columns(stored.c.start, stored.c.stop).where(stored.c.seq > seq)
    runs = fetch(conn, query, {"scenario": scenario.id, "base": scenario.base, "head": scenario.head})
    return sorted({number for start, stop in runs for number in range(start, stop)})
