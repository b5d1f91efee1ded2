"""Columns of ratios."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipserver.imports.columns import Column
from pipserver.imports.mapping import LIKELIHOOD, RATIO_UNITS
from pipserver.imports.messages import quoted
from pipserver.imports.reading.cells import SPREADSHEET_ERRORS, parse_each
from pipserver.imports.reading.sheets import Cell, Table, text_of
from pipserver.imports.submission import Options, Ratios
from pipserver.notation.ratings import Scale, rating_of
from pipserver.notation.ratios import (
    LARGEST_LIKELY_LOG,
    LOG_UNITS,
    LONGEST_RATIO,
    AmbiguousNumber,
    DecimalMark,
    as_typed,
    decimal_marks,
    parse_probability,
    parse_ratio,
    split_interval,
)

BARE_NUMBER = re.compile(r"[0-9.,eE+-]+")
_THREE_DECIMALS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(?![0-9])")
_POINT_OR_THOUSANDS = re.compile(r"(?:.+[:/] ?)?([1-9][0-9]{0,2}\.[0-9]{3})(?: ?[:/].+)?")
# What a spreadsheet writes to CSV after it has taken 1/4 for a date or 4:1 for a time.
_DATE_OR_TIME = re.compile(r"\d+([-/:])\d+\1\d+.*|\d+:0\d|0\d:\d\d|\d+[-. ]+[A-Za-z]{3}|(?!log)[A-Za-z]{3}[- ]\d+")
NOT_ASSESSED = frozenset({"na", "n/a", "n.a.", "not assessed", "none", "null", "?", ".", "-", "–", "—"})


class Notation(NamedTuple):
    """How one sheet writes its values."""

    decimal: DecimalMark | None
    scale: Scale


def decimal_mark(columns: Iterable[Column], semicolons: bool, options: Options) -> DecimalMark | None:
    """The option, or else the one mark that the sheet's numbers prove."""
    if options.decimal:
        return options.decimal
    written = [cell for column in columns for cell in column.values if isinstance(cell, str)]
    if not semicolons and "," not in "".join(written):
        return None
    proven: list[DecimalMark] = []
    pairs: tuple[tuple[DecimalMark, str], ...] = ((".", ","), (",", "."))
    for mark, other in pairs:
        if any(
            mark in decimal_marks(text[:LONGEST_RATIO]) for text in written if mark in text or text.count(other) > 1
        ):
            proven.append(mark)
    return proven[0] if len(proven) == 1 else None


def ratios(table: Table, name: str, column: Column, decimal: DecimalMark | None, role: str = "lr") -> Ratios:
    """The column's ratios, or its likelihoods, which may also be percentages and shares."""
    unit, grid = role if role in RATIO_UNITS else "lr", role == LIKELIHOOD
    typed = list(column.values) if set(map(type, column.values)) == {str} else list(map(text_of, column.values))
    ln = _plain_logs(typed, unit, decimal)
    point_in_doubt = table.semicolons and decimal is None and unit == "lr"
    if point_in_doubt:
        ln[[bool(_THREE_DECIMALS.match(text)) for text in typed]] = np.nan
    if unit != "lr":
        typed[1:] = map(RATIO_UNITS[unit].format, typed[1:])

    thousands: list[str] = []

    def parse(cell: Cell) -> tuple[str, float] | str:
        if cell is None and RATIO_UNITS.keys() & table.named.keys() == {name}:
            raise ValueError("The line ends before this column. Is a cell missing, or is the file cut short?")
        mark = decimal if isinstance(cell, str) else "."
        text = _written(cell, unit, mark, grid)
        try:
            if point_in_doubt and (either := _POINT_OR_THOUSANDS.fullmatch(text)):
                raise AmbiguousNumber(either[1], (either[1].replace(".", ""), f"{either[1]}0"))
            ratio = text and (as_typed(text, decimal=mark), parse_ratio(text, decimal=mark))
        except AmbiguousNumber as doubt:
            raise ValueError(f"{doubt} Or set the option --decimal to point or comma.") from None
        except ValueError as fault:  # quoting the cell, without the unit that its column added
            raise ValueError(str(fault).replace(quoted(text), quoted(text_of(cell)))) from None
        if ratio and _THREE_DECIMALS.match(text) and "." not in ratio[0]:
            thousands.append(f"Read {quoted(text)} as {ratio[0]}, taking the decimal mark to be “{mark}”.")
        return ratio

    rest = np.flatnonzero(np.isnan(ln)).tolist()
    for code, ratio in zip(rest, parse_each(table, name, column, parse, rest), strict=True):
        typed[code], ln[code] = ratio or ("", 0.0)
    if thousands:
        table.messages.notice(thousands[0], table.origin)
    filled = np.fromiter(map(bool, typed), bool, len(typed))
    return Ratios(Column(np.where(filled[column.codes], column.codes, 0), typed), ln[column.codes])


def known_ratios(table: Table, decimal: DecimalMark | None) -> tuple[Ratios, Ratios, Ratios]:
    """Known ratios and the ends of their intervals, from columns of their own or from `3.4 (2.4–4.8)`."""

    def parts(cell: Cell) -> tuple[Cell, Cell, Cell]:
        return split_interval(cell) if isinstance(cell, str) and cell.rstrip().endswith((")", "]")) else (cell, "", "")

    column = table["true_lr"]
    split = [each or ("", "", "") for each in parse_each(table, "true_lr", column, parts)]
    ratio, low, high = (
        ratios(table, "true_lr", column.recoded(list(part)), decimal) for part in zip(*split, strict=True)
    )
    low = ratios(table, "true_lr_low", table["true_lr_low"], decimal).otherwise(low)
    high = ratios(table, "true_lr_high", table["true_lr_high"], decimal).otherwise(high)
    partial = (low.filled | high.filled) & ~(ratio.filled & low.filled & high.filled)
    table.errors(partial & table.sound, "true_lr", "An interval needs the known ratio and both of its ends.")
    outside = low.filled & ((ratio.ln < low.ln) | (ratio.ln > high.ln))
    table.errors(outside & table.sound, "true_lr", "The interval must hold the ratio, with its lower end first.")
    return ratio, low, high


def ratings(table: Table, name: str, column: Column, scale: Scale, *, in_signs: bool) -> Ratios:
    """ACH ratings, as the likelihoods that the scale gives them."""

    def likelihood(cell: Cell) -> str:
        text = text_of(cell).strip()
        if text in ("", "?") or (text in ("-", "–", "—") and not in_signs):
            return ""
        if not (rating := rating_of(text)):
            raise ValueError(f"{quoted(text)} is no rating. Write CC, C, N, I, II or NA, ++ to --, or 2 to -2.")
        return f"{math.exp(parse_ratio(scale[rating])):.12g}"

    typed = column.recoded(parse_each(table, name, column, likelihood))
    return Ratios(typed, np.array([0.0, *map(parse_ratio, typed.values[1:])])[typed.codes])


def looks_like_a_date(text: str) -> bool:
    return bool(_DATE_OR_TIME.fullmatch(text))


def _plain_logs(texts: list[str], unit: str, decimal: DecimalMark | None) -> NDArray[np.float64]:
    """What `parse_ratio` gives for each bare number of ordinary size, but in bulk. All else is NaN, and goes to it."""
    if decimal == ",":
        texts = ["" if _THREE_DECIMALS.match(text) else text.replace(",", ".") for text in texts]
    values = _bare_numbers(texts)
    if unit == "lr":  # math.log, since NumPy's may differ from it in the last bit
        ln = np.fromiter(map(math.log, np.where(values > 0, values, np.nan).tolist()), float, len(texts))
    else:  # a zero may have underflowed, and a huge value would overflow
        ln = np.where((values != 0) & (np.abs(values) < 1e3), values, np.nan) * LOG_UNITS[unit.removesuffix("_lr")]
    return np.where(np.abs(ln) <= LARGEST_LIKELY_LOG, ln, np.nan)


def _bare_numbers(texts: list[str]) -> NDArray[np.float64]:
    """NaN for all others. `float` alone would also take `1_000` and `nan`."""

    def floats(some: list[str]) -> list[float]:
        if max(map(len, some)) <= LONGEST_RATIO // 2 and BARE_NUMBER.fullmatch("".join(some)):
            with suppress(ValueError):
                return list(map(float, some))
        return [value for text in some for value in floats([text])] if some[1:] else [math.nan]

    runs = (floats(texts[start : start + 100]) for start in range(0, len(texts), 100))
    return np.fromiter(chain.from_iterable(runs), float, len(texts))


def _written(cell: Cell, unit: str, decimal: DecimalMark | None, grid: bool) -> str:
    """The cell as `parse_ratio` takes it, or why it cannot be a ratio."""
    if isinstance(cell, date | time | timedelta):
        raise ValueError(_turned_into_time(cell))
    text = text_of(cell).strip()
    if text in SPREADSHEET_ERRORS:
        raise ValueError(f"{quoted(text)} is a spreadsheet's error, not a ratio. Mend the formula or leave it blank.")
    if text.lower() in NOT_ASSESSED:
        return ""
    if text.startswith("="):
        raise ValueError(f"{quoted(text)} is a formula with no saved result. Give its value instead.")
    if looks_like_a_date(text):
        raise ValueError(_turned_into_time(text))
    if unit == "lr" and text.startswith(("-", "−")) and not grid and not text.lower().endswith("db"):
        raise ValueError(
            f"{quoted(text)} is not a ratio above zero. If these are logs, name the column ln_lr, log10_lr or db."
        )
    if grid and (text.endswith("%") or " in " in text or " of " in text):
        return format(parse_probability(text, decimal=decimal), ".12e" if decimal == "," else ".12g")
    if unit == "db":
        text = re.sub(r"(?i)\s*db$", "", text)
    return text and RATIO_UNITS[unit].format(text)


def _turned_into_time(cell: Any) -> str:
    if isinstance(cell, date):
        meant = f"{cell.month}/{cell.day} or {cell.day}/{cell.month}"
    elif isinstance(cell, time):
        meant = f"{cell.hour}:{cell.minute}"
    elif isinstance(cell, timedelta):
        meant = "{}:{}".format(*divmod(round(cell.total_seconds() / 60), 60))
    else:
        meant = "A ratio like 1/4 or 4:1"
    return (
        f"The spreadsheet has turned this into a date or time, {quoted(text_of(cell))}. {meant} was probably meant. "
        "Format the column as text and type it again."
    )
