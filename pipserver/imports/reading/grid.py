"""The grid: a row a datum and a column a hypothesis, holding likelihoods or ratios."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, time, timedelta

import numpy as np

from pipserver.errors import Invalid
from pipserver.imports import limits
from pipserver.imports.columns import Column, Indices, group
from pipserver.imports.findings import listed
from pipserver.imports.reading import numbers
from pipserver.imports.reading.sheets import Sheet, text_of
from pipserver.imports.submission import Options, Ratios, Rows
from pipserver.notation.display import count
from pipserver.notation.names import clean_name, name_key
from pipserver.notation.ratios import LARGEST_LOG, LONGEST_RATIO, parse_number, parse_ratio

_LIKELIHOOD = re.compile(r"(?i)P ?\([^|]*\| ?(.+?) ?\)")
_PAIR = re.compile(r"(?i)(.+?) (?:vs\.?|versus) (.+)")
_ROW_NUMBERS = re.compile(r"(?i)|#|n[or]?\.?|id|row|index|number|unnamed: \d+")


@dataclass(frozen=True)
class HypothesisColumn:
    heading: str
    cells: Column
    hypothesis: str
    versus: str = ""  # for a column that holds one pair's ratio, headed `war vs peace`


def likelihood_heading(hypothesis: str) -> str:
    """A heading that is safe even for a hypothesis called “source” or “time”."""
    return f"P(datum | {hypothesis})"


def take_hypothesis_columns(
    sheet: Sheet, rows: Rows, known: Callable[[str], Sequence[str] | None]
) -> list[HypothesisColumn]:
    """Takes them out of the sheet's other columns. None means that the sheet is no grid."""
    scenarios = [known(name) for name in rows.scenario.values[1:]]
    expected = {name_key(name) for hypotheses in scenarios for name in hypotheses or ()}
    certain: list[HypothesisColumn] = []
    likely: list[HypothesisColumn] = []
    for heading, cells in sheet.others:
        if name_key(heading) in expected:
            certain.append(HypothesisColumn(heading, cells, heading))
        elif match := _LIKELIHOOD.fullmatch(heading):
            certain.append(HypothesisColumn(heading, cells, match[1]))
        elif not _ROW_NUMBERS.fullmatch(heading) and _holds_numbers(cells):
            pair = _PAIR.fullmatch(heading)
            (certain if pair else likely).append(
                HypothesisColumn(heading, cells, *(pair.groups() if pair else [heading]))
            )

    # Other numbers are a new scenario's hypotheses or a misspelling of one that is missing. Otherwise they are extras.
    covered = {name_key(name) for column in certain for name in (column.hypothesis, column.versus)}
    room = not all(scenarios) or not expected <= covered
    is_grid = bool(certain) or (len(likely) > 1 and (not all(scenarios) or bool(rows.analyst.filled.any())))
    chosen = {id(column.cells): column for column in certain + (likely if room and is_grid else [])}
    columns = [chosen[id(cells)] for _, cells in sheet.others if id(cells) in chosen]
    sheet.others = [(heading, cells) for heading, cells in sheet.others if id(cells) not in chosen]
    return [_with_clean_names(sheet, column, columns) for column in columns]


def unfold(sheet: Sheet, rows: Rows, columns: list[HypothesisColumn], options: Options) -> tuple[Rows, Indices]:
    """Rows of the long table, each cell over the last one filled in beside it; and the row that each came from."""
    limits.check(sum(int(column.cells.filled.sum()) for column in columns), 2 * limits.ROWS, "grid cells")
    decimal = numbers.decimal_mark(sheet, [column.cells for column in columns], options)
    parsed = [numbers.ratios(sheet, column.heading, column.cells, decimal, grid=True) for column in columns]
    size, cells = len(rows), Ratios.joined([*parsed, Ratios.blank(len(rows))])  # the last stands for no column

    filled = cells.filled.reshape(len(columns) + 1, size).T.copy()
    likelihoods = filled & np.array([not column.versus for column in columns] + [False])
    last = len(columns) - np.argmax(likelihoods[:, ::-1], axis=1)
    filled[np.arange(size), last] = False
    if (lone := sheet.lines[(likelihoods.sum(axis=1) == 1) & sheet.sound]).size:
        sheet.findings.notice(
            f"Not assessed, since one number makes no ratio: {count(len(lone), 'row')}, "
            f"from {sheet.origin.place(int(lone[0]))}. For a ratio, put 1 under the hypothesis to compare with.",
            sheet.origin,
        )
    filled[:, -1] = ~filled.any(axis=1)  # a row with no ratio still names its datum

    row, at = np.nonzero(filled)
    against = np.where(likelihoods[row, at], last[row], len(columns))
    lr = _quotients(cells.take(at * size + row), cells.take(against * size + row))
    too_far = np.isin(np.arange(size), row[np.abs(lr.ln) > LARGEST_LOG])
    sheet.errors(too_far, "", "These numbers are more than 1e100 times apart, which is out of range.")

    hypothesis = Column.of([*(column.hypothesis for column in columns), ""])
    versus = Column.of([*(column.versus for column in columns), ""]).take(at).otherwise(hypothesis.take(against))
    sheet.origin = replace(sheet.origin, headings={**sheet.origin.headings, "hypothesis": "", "versus": "", "lr": ""})
    return replace(rows.take(row), hypothesis=hypothesis.take(at), versus=versus, lr=lr), row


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


def _holds_numbers(cells: Column) -> bool:
    """Or ratios that a spreadsheet has spoilt, which must not be ignored: `4:1` becomes a minute past four."""
    sample = [cell for cell in cells.values[:50] if text_of(cell).strip()]
    numbers = sum(_is_number(text_of(cell)) or (isinstance(cell, time) and cell.minute == 1) for cell in sample)
    dates = sum(isinstance(cell, date | timedelta) for cell in sample) if numbers else 0
    return bool(sample) and 3 * (numbers + dates) >= len(sample)


def _is_number(text: str) -> bool:
    for parse in (parse_number, parse_ratio):
        with suppress(ValueError):
            parse(text, decimal=".")
            return True
    return False


def _with_clean_names(sheet: Sheet, column: HypothesisColumn, columns: list[HypothesisColumn]) -> HypothesisColumn:
    def keys(column: HypothesisColumn) -> frozenset[str]:
        return frozenset((name_key(column.hypothesis), name_key(column.versus)))

    same = [other.heading for other in columns if keys(other) == keys(column)]
    try:
        if len(same) > 1 or len(keys(column)) == 1:
            raise Invalid({"": f"A hypothesis is named twice: {listed(same)}."})
        return replace(
            column, hypothesis=clean_name(column.hypothesis), versus=column.versus and clean_name(column.versus)
        )
    except Invalid as fault:
        sheet.heading_error(column.heading[:60], " ".join(fault.fields.values()))
        return replace(column, hypothesis="?", versus="")
