"""The grid: a row a datum and a column a hypothesis, holding likelihoods, ratios or ACH ratings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipserver.errors import Invalid
from pipserver.imports import limits
from pipserver.imports.columns import Column, Indices, group
from pipserver.imports.mapping import LIKELIHOOD, RATING, Meaning
from pipserver.imports.messages import listed
from pipserver.imports.reading import numbers
from pipserver.imports.reading.numbers import Notation
from pipserver.imports.reading.sheets import Table, text_of
from pipserver.imports.submission import Ratios, Rows
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, name_key
from pipserver.notation.ratios import LARGEST_LOG, LONGEST_RATIO


class GridColumn(NamedTuple):
    heading: str
    cells: Column
    meaning: Meaning


def unfold(table: Table, rows: Rows, columns: list[GridColumn], notation: Notation) -> tuple[Rows, Indices]:
    """Rows of the long table, each cell over the last one filled in beside it; and the row that each came from."""
    limits.check(sum(int(column.cells.filled.sum()) for column in columns), 2 * limits.ROWS, "grid cells")
    meanings = [_with_clean_names(table, column, columns) for column in columns]
    parsed = _parsed(table, columns, notation)
    size, cells = len(rows), Ratios.joined([*parsed, Ratios.blank(len(rows))])  # the last stands for no column

    filled = cells.filled.reshape(len(columns) + 1, size).T.copy()
    likelihoods = filled & np.array([not meaning.versus for meaning in meanings] + [False])
    last = len(columns) - np.argmax(likelihoods[:, ::-1], axis=1)
    filled[np.arange(size), last] = False
    if (lone := table.lines[(likelihoods.sum(axis=1) == 1) & table.sound]).size:
        table.messages.notice(
            f"Not assessed, since one number makes no ratio: {count(len(lone), 'row')}, "
            f"from {table.origin.place(int(lone[0]))}. For a ratio, put 1 under the hypothesis to compare with.",
            table.origin,
        )
    filled[:, -1] = ~filled.any(axis=1)  # a row with no ratio still names its datum

    row, at = np.nonzero(filled)
    against = np.where(likelihoods[row, at], last[row], len(columns))
    lr = _quotients(cells.take(at * size + row), cells.take(against * size + row))
    too_far = np.isin(np.arange(size), row[np.abs(lr.ln) > LARGEST_LOG])
    table.errors(too_far, "", "These numbers are more than 1e100 times apart, which is out of range.")

    hypothesis = Column.of([*(meaning.hypothesis for meaning in meanings), ""])
    versus = Column.of([*(meaning.versus for meaning in meanings), ""]).take(at).otherwise(hypothesis.take(against))
    table.origin = replace(table.origin, headings={**table.origin.headings, "hypothesis": "", "versus": "", "lr": ""})
    return replace(rows.take(row), hypothesis=hypothesis.take(at), versus=versus, lr=lr), row


def _parsed(table: Table, columns: list[GridColumn], notation: Notation) -> list[Ratios]:
    # Among letters or numbers a dash is a blank. Only among signs is it a minus.
    written = {text_of(cell).strip() for each in columns if each.meaning.role == RATING for cell in each.cells.values}
    in_signs = any(text and not text.strip("+-−– ") and text not in ("-", "−", "–") for text in written)
    parsed = [
        numbers.ratings(table, heading, cells, notation.scale, in_signs=in_signs)
        if meaning.role == RATING
        else numbers.ratios(table, heading, cells, notation.decimal, meaning.role)
        for heading, cells, meaning in columns
    ]

    percentages, above_one = np.zeros(len(table), bool), np.zeros(len(table), bool)
    for (_, cells, meaning), ratios in zip(columns, parsed, strict=True):
        if meaning.role == LIKELIHOOD:
            signed = np.array([text_of(cell).rstrip().endswith("%") for cell in cells.values])[cells.codes]
            percentages |= signed
            above_one |= ~signed & (ratios.ln > 0)
    mixed = "This row mixes percentages with a plain number above 1. Write % after all of them, or after none."
    table.errors(percentages & above_one, "", mixed)
    return parsed


def _quotients(above: Ratios, below: Ratios) -> Ratios:
    ln = above.ln - below.ln
    pairs, first = group(above.typed.codes, below.typed.codes)

    def typed(top: str, bottom: str, quotient: float, divided: bool) -> str:
        if not divided:
            return top
        both = f"{top}:{bottom}"
        return (
            both if len(both) <= LONGEST_RATIO and numbers.BARE_NUMBER.fullmatch(top + bottom) else f"ln {quotient!r}"
        )

    tops, bottoms = above.take(first), below.take(first)
    texts = map(typed, tops.typed.tolist(), bottoms.typed.tolist(), ln[first].tolist(), (bottoms.ln != 0).tolist())
    return Ratios(Column.of(list(texts)).take(pairs), ln)


def _with_clean_names(table: Table, column: GridColumn, columns: list[GridColumn]) -> Meaning:
    def keys(column: GridColumn) -> frozenset[str]:
        return frozenset((name_key(column.meaning.hypothesis), name_key(column.meaning.versus)))

    meaning = column.meaning
    same = [other.heading for other in columns if keys(other) == keys(column)]
    try:
        if len(same) > 1 or len(keys(column)) == 1:
            raise Invalid({"": f"A hypothesis is named twice: {listed(same)}."})
        return meaning._replace(
            hypothesis=clean_name(meaning.hypothesis), versus=meaning.versus and clean_name(meaning.versus)
        )
    except Invalid as fault:
        table.heading_error(column.heading[:60], " ".join(fault.fields.values()))
        return meaning._replace(hypothesis="?", versus="")
