"""What the top of a column looks like. It serves guesses only: every cell is checked when it is read."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pipserver.imports.columns import Column
from pipserver.imports.reading.numbers import NOT_ASSESSED, looks_like_a_date
from pipserver.imports.reading.sheets import Cell, Unusable, text_of
from pipserver.notation.ratings import credibility_of, rating_of
from pipserver.notation.ratios import LOG_UNITS, decimal_marks, parse_number, parse_probability, parse_ratio

SIZE = 50
# What people write round a value, as in `~0.1` and `C (weak)`. Such a cell is refused, and must not hide its column.
_REMARK = re.compile(r"^(?:[~≈<>≤≥]|ca?\.|about|approx\.?) ?(?=\d)|(?<=\S) ?(?:\(.*\)|[?*]+)$")


class Sample:
    def __init__(self, column: Column) -> None:
        self.column = column
        self._cells = [cell for cell in column.values[:SIZE] if text_of(cell).strip()]
        self.distinct = [text_of(cell).strip() for cell in self._cells]

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """Of the first rows, with NaN for a cell that is no number."""
        return np.array([number_in(self.column.values[code]) for code in self.column.codes[:SIZE].tolist()])

    @cached_property
    def holds_numbers(self) -> bool:
        """Or ratios that a spreadsheet has spoilt, which must not be ignored: `4:1` becomes a minute past four."""
        cells = [cell for cell in self._cells if text_of(cell).strip().lower() not in NOT_ASSESSED]
        spoilt = sum(isinstance(cell, Unusable) or (isinstance(cell, time) and cell.minute == 1) for cell in cells)
        numbers = spoilt + sum(not math.isnan(number_in(_REMARK.sub("", text_of(cell)[:100]))) for cell in cells)
        return bool(numbers) and 3 * (numbers + self.dates) >= len(cells)

    @cached_property
    def dates(self) -> int:
        return sum(isinstance(cell, date | timedelta) or looks_like_a_date(text_of(cell)) for cell in self._cells)

    @cached_property
    def holds_ratings(self) -> bool:
        """A slip or two among letters and signs is an error to report. Among numbers, it means that they are none."""
        texts = [_REMARK.sub("", text[:100]) for text in self.distinct]
        strays = [text for text in texts if not rating_of(text)]
        if not has_marks(texts) and any(not math.isnan(number_in(text)) for text in strays):
            return False
        if {text.upper() for text in texts} == {"Y", "N"}:
            return False
        return bool(self.distinct) and 2 * len(strays) <= len(self.distinct) and all(len(text) < 5 for text in strays)

    @property
    def holds_reliabilities(self) -> bool:
        """Words, grades or fractions. Marks such as 1 to 5 have no scale that we could know."""
        named = (credibility_of(text) or re.fullmatch("[A-F][1-6]?", text) for text in self.distinct)
        return any(named) or self.holds_chances

    @property
    def holds_chances(self) -> bool:
        return bool((self._filled <= 1).all() and (self._filled < 1).any())

    @property
    def holds_whole_numbers(self) -> bool:
        return len(self._filled) > 1 and bool((self._filled % 1 == 0).all())

    @property
    def counts_up(self) -> bool:
        """As row numbers, pages and years do."""
        if not self.holds_whole_numbers:
            return False
        steps = np.diff(self._filled)
        years = ((self._filled > 1900) & (self._filled < 2100) & (self._filled != 2000)).any() and np.ptp(
            self._filled
        ) < 100
        return bool(years or (len(steps) > 2 and (steps == 1).all()) or (len(steps) > 3 and (steps > 0).all()))

    def follows_from(self, left: "Sample", right: "Sample") -> bool:
        """As their quotient, its log, their share or their sum, to within rounding."""
        rows = self._rows_shared_with(left, right)
        own, a, b = self.numbers[rows], left.numbers[rows], right.numbers[rows]
        with np.errstate(all="ignore"):
            logs = (np.log(a / b) / unit for unit in LOG_UNITS.values())
            formulas = (a / b, *logs, a / (a + b), a + b)
            return any(np.allclose(own, formula, rtol=0.05, atol=0.006) for formula in formulas)

    def is_worked_out_from(self, left: "Sample", right: "Sample") -> bool:
        """It follows from them, in enough rows to rule out chance. One will do for a number above 1 beside chances."""
        rows = self._rows_shared_with(left, right)
        telling = {(a, b) for a, b in zip(left.numbers[rows], right.numbers[rows], strict=True) if b not in (1, a)}
        stands_out = left.holds_chances and right.holds_chances and np.abs(self._filled).max(initial=0) > 1
        return len(telling) >= (1 if stands_out else 3) and self.follows_from(left, right)

    def sums_up(self, others: "list[Sample]") -> bool:
        """As their mean, their median or their spread, in enough rows to rule out chance."""
        if len(others) < 2:
            return False
        table = np.array([other.numbers for other in others])
        rows = np.isfinite(self.numbers) & (table > 0).all(axis=0) & (np.ptp(table, axis=0) > 0)
        own, table = self.numbers[rows], table[:, rows]
        if len(set(own.tolist())) < 2:
            return False
        summaries = [table.mean(axis=0), np.exp(np.log(table).mean(axis=0)), table.std(axis=0, ddof=1)]
        summaries += [np.median(table, axis=0)] * (len(own) > 4)
        return any(np.allclose(own, summary, rtol=0.01, atol=0.006) for summary in summaries)

    def _rows_shared_with(self, left: "Sample", right: "Sample") -> NDArray[np.bool_]:
        return np.isfinite(self.numbers) & (left.numbers > 0) & (right.numbers > 0)

    @cached_property
    def _filled(self) -> NDArray[np.float64]:
        return self.numbers[np.isfinite(self.numbers)]


def has_marks(texts: Iterable[str]) -> bool:
    """Whether any is a rating that could not be a number or a blank."""
    return any(rating_of(text) and not text[-1].isdigit() and text.lower() not in NOT_ASSESSED for text in texts)


def number_in(cell: Cell) -> float:
    """Roughly, since the sheet's decimal mark is not known yet. NaN if there is none."""
    text = text_of(cell).strip()[:100]
    if not any(character.isdigit() for character in text) and " " not in text:
        return math.nan
    comma = decimal_marks(text) == {","}
    with suppress(ValueError):
        return parse_number(text, decimal="," if comma else ".")
    with suppress(ValueError):
        return parse_probability(text, decimal="," if comma else ".")
    with suppress(ValueError):
        return math.exp(parse_ratio(text, decimal="," if comma else "."))
    return math.nan
