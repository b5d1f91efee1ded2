"""Which estimate rows went with a withdrawn import."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement

from pipserver.db.tables.ledger import estimates
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Setup

Row = TypeVar("Row", bound=Sequence[Any])
_NEVER = (math.inf, math.inf)


def are_withdrawn(setup: Setup, rows: Iterable[Sequence[Any]]) -> Iterator[bool]:
    """For rows that begin as an EstimateRow does, each sitting's in order of entry.

    A completion holds the ratios of the row that it completed, so it goes when that row goes.
    """
    ends: dict[tuple[Any, ...], list[tuple[float, float]]] = {}  # by sitting, from its first withdrawn row on
    for datum, batch, entry, analyst, repeat, kind, *_ in rows:
        end = setup.withdrawn_at.get(batch, (0, 0)) if batch in setup.withdrawn_imports else _NEVER
        earlier = ends.get(sitting := (datum, analyst, repeat))
        if earlier and kind == Kind.COMPLETION:
            stood_then = [(head, imports) for head, imports in earlier if entry <= head and batch <= imports]
            end = min([end, *stood_then[-1:]])
        if earlier or end != _NEVER:
            ends.setdefault(sitting, []).append(end)
        yield end != _NEVER


def not_withdrawn(setup: Setup, rows: list[Row]) -> list[Row]:
    if not setup.withdrawn_imports:
        return rows
    return [row for row, withdrawn in zip(rows, are_withdrawn(setup, rows), strict=True) if not withdrawn]


def shows_a_sitting(withdrawn_imports: Iterable[int]) -> ColumnElement[bool]:
    """A sitting stands if it has such a row. A completion does not tell, since it never stands alone."""
    return estimates.c.batch.not_in(list(withdrawn_imports)) & (estimates.c.kind != Kind.COMPLETION.value)
