"""What kind an estimate is, whether it is blind, whether it is complete, and whether it needs a reason.

Saving and importing both ask here. Nothing here reads the database.

A *sitting* is one occasion on which an analyst judged a datum. Its rows share a repeat number: the one that opened it,
then any corrections and completions.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from pipserver.inference.vectors import connected_parts
from pipserver.ledger.format import RATIO
from pipserver.ledger.rows import EstimateRow, Kind
from pipserver.ledger.setup import MOST_HYPOTHESES

AMENDING = (Kind.CORRECTION, Kind.COMPLETION)  # these change a sitting, and the other kinds open one
REPLACED = "A revision has replaced that estimate, so correcting it would change nothing. Correct the revision."


class Situation(NamedTuple):
    """All that bears on an estimate's kind and blindness."""

    asked: Kind = Kind.FIRST  # what its author calls it; FIRST if they do not say
    has_other_sittings: bool = False  # by this analyst on this datum
    not_blind_anyway: bool = False  # its author says so, or it amends a sitting that was not blind
    knows_own_answer: bool = False  # they looked at it lately, or gave it too lately to have forgotten
    saw_results: bool = False  # as a supervisor
    discussed: bool = False  # the datum is in a discussion round, or was lately


def kind_of(situation: Situation) -> Kind:
    kind = situation.asked
    if kind is Kind.FIRST and situation.has_other_sittings:
        kind = Kind.REPEAT
    if kind is Kind.REPEAT and situation.discussed:
        return Kind.REVISION  # once the numbers have been on the table, nothing is judged afresh
    return kind


def is_blind(situation: Situation) -> bool:
    """Only blind estimates measure error, so none is blind whose author knew a number that it is compared with."""
    if situation.not_blind_anyway or situation.saw_results or situation.discussed or situation.asked is Kind.REVISION:
        return False
    if situation.asked in AMENDING:
        # Mending a slip takes a look at that answer. That harms only a sitting that has a repeat to copy.
        return not (situation.knows_own_answer and situation.has_other_sittings)
    return not situation.knows_own_answer


def needs_reason(kind: str) -> bool:
    """Whoever takes back what they said must say why."""
    return kind in (Kind.CORRECTION, Kind.REVISION)


def sittings(rows: Iterable[EstimateRow]) -> dict[int, EstimateRow]:
    """One analyst's estimates of one datum by their repeat number, each as last corrected."""
    return {row.repeat: row for row in rows}


def is_replaced(rows: Sequence[EstimateRow], repeat: int) -> bool:
    """Whether a revision among one analyst's rows has replaced this sitting, which then cannot be corrected."""
    return any(row.kind == Kind.REVISION and row.repeat > repeat for row in rows)


def unreplaced(rows: Sequence[EstimateRow]) -> list[EstimateRow]:
    """The sittings, each as last corrected, that no revision has replaced."""
    return [row for repeat, row in sorted(sittings(rows).items()) if not is_replaced(rows, repeat)]


# Which pairs a row's `ratios` compare, read without unpacking them: a hypothesis's number fits in its low byte.
_HYPOTHESES = itemgetter(slice(0, None, RATIO.itemsize))
_VERSUS = itemgetter(slice(RATIO["hypothesis"].itemsize, None, RATIO.itemsize))


def unlinked(ratios: bytes, hypotheses: Sequence[int]) -> list[list[int]]:
    """These hypotheses, in the sets that a row's ratios join."""
    return _unlinked(_HYPOTHESES(ratios), _VERSUS(ratios), tuple(hypotheses))


def is_complete(ratios: bytes, hypotheses: Sequence[int]) -> bool:
    """Whether a chain of ratios leads from each of these hypotheses to every other. Their number does not tell."""
    return len(unlinked(ratios, hypotheses)) == 1


def find_incomplete(ratios: Sequence[bytes], hypotheses: Sequence[int]) -> list[int]:
    """The places of the incomplete among many rows' ratios. Rows that compare the same pairs are checked once."""

    def pairs() -> Iterable[tuple[bytes, bytes]]:
        return zip(map(_HYPOTHESES, ratios), map(_VERSUS, ratios), strict=True)

    too_few = {compared for compared in set(pairs()) if len(_unlinked(*compared, tuple(hypotheses))) > 1}
    return [place for place, compared in enumerate(pairs()) if compared in too_few] if too_few else []


@lru_cache(maxsize=4096)
def _unlinked(left: bytes, right: bytes, hypotheses: tuple[int, ...]) -> list[list[int]]:
    part = connected_parts(np.array(list(left), np.intp), np.array(list(right), np.intp), MOST_HYPOTHESES)
    sets: dict[int, list[int]] = {}
    for number in hypotheses:
        sets.setdefault(part[number], []).append(number)
    return list(sets.values())
