"""Columns of names, text, times and choices, checked one distinct value at a time."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pipserver.db.stamps import stamp
from pipserver.errors import Invalid
from pipserver.imports.columns import Column
from pipserver.imports.messages import MOST_ERRORS, quoted
from pipserver.imports.reading.sheets import Cell, Table, Unusable, text_of
from pipserver.imports.submission import Options
from pipserver.notation.names import LONGEST_NAME, clean_name, clean_text, tidy
from pipserver.notation.ratings import Scale, credibility_of
from pipserver.notation.times import AmbiguousDate, parse_time, shows_day_first
from pipserver.scenarios.sources import parse_reliability

MOST_REPEATS = 10_000
SPREADSHEET_ERRORS = frozenset(("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!"))

_KINDS = {kind: kind for kind in ("first", "repeat", "correction", "revision", "completion")}
_YES_OR_NO = {"yes": True, "no": False, "true": True, "false": False, "y": True, "n": False, "1": True, "0": False}


def parse_each(table: Table, name: str, column: Column, parse: Callable[[Any], Any], codes: Any = None) -> list[Any]:
    """`parse` of each distinct value, or of those with these codes. One that it refuses is reported, and left blank."""
    parsed = []
    faults: dict[int, str] = {}
    for code in range(len(column.values)) if codes is None else codes:
        try:
            if isinstance(cell := column.values[code], Unusable):
                raise ValueError(cell.why)
            parsed.append(parse(cell) if len(faults) <= MOST_ERRORS else "")
        except (ValueError, Invalid) as fault:
            faults[code] = " ".join(fault.fields.values()) if isinstance(fault, Invalid) else str(fault)
            parsed.append("")
    if faults:
        table.errors(np.isin(column.codes, list(faults)), name, lambda row: faults[int(column.codes[row])])
        if len(faults) > MOST_ERRORS:
            table.sound[:] = False  # the rest of the column went unread
    return parsed


def names(table: Table, name: str) -> Column:
    return table[name] if _all_clean(table[name].values) else _parsed(table, name, _name)


def texts(table: Table, name: str) -> Column:
    return _parsed(table, name, lambda text: clean_text(text, name))


def repeats(table: Table) -> Column:
    return _parsed(table, "repeat", _repeat)


def kinds(table: Table) -> Column:
    return _parsed(table, "kind", partial(_choice, _KINDS, "first, repeat, correction or revision"))


def reliabilities(table: Table, scale: Scale) -> Column:
    def reliability(text: str) -> float | str:
        try:
            return parse_reliability(scale.get(credibility_of(text) or "", text))
        except ValueError as fault:
            raise ValueError(f"{quoted(text)} is not understood. {fault} Ignore a column on another scale.") from None

    return _parsed(table, "reliability", reliability)


def blindness(table: Table) -> Column:
    return _parsed(table, "blind", partial(_choice, _YES_OR_NO, "yes or no"))


def times(table: Table, name: str, options: Options) -> Column:
    column = table[name]
    orders: set[bool | None] = set()
    if options.day_first is None:
        written = (cell for other in ("time", "datum_time") for cell in table[other].values if isinstance(cell, str))
        orders = {shows_day_first(text) for text in written if text[4:5] != "-" or text[1:3].count("-")} - {None}
    day_first = orders.pop() if len(orders) == 1 else options.day_first

    def moment(cell: Cell) -> Any:
        text = text_of(cell)
        try:
            return text.strip() and stamp(parse_time(text, day_first=day_first, zone=options.zone))
        except AmbiguousDate as doubt:
            raise ValueError(f"{doubt} Or set the option --dates to day-first or month-first.") from None

    return column.recoded(parse_each(table, name, column, moment))


def _parsed(table: Table, name: str, parse: Callable[[str], Any]) -> Column:
    def unless_blank(cell: Cell) -> Any:
        text = text_of(cell).strip()
        return text and parse(text)

    return table[name].recoded(parse_each(table, name, table[name], unless_blank))


def _all_clean(values: list[Any]) -> bool:
    """Whether `_name` would change or refuse none of them. Asked of all at once, it costs a twentieth as much."""
    if set(map(type, values)) != {str} or max(map(len, values)) > LONGEST_NAME:
        return False
    whole = "|".join(values) + "|"
    tidied = whole.isprintable() and tidy(whole) == whole and " |" not in whole and "| " not in whole
    return tidied and ("#" not in whole or SPREADSHEET_ERRORS.isdisjoint(values))


def _name(text: str) -> str:
    if text in SPREADSHEET_ERRORS:
        raise ValueError(f"{quoted(text)} is a spreadsheet's error, not a name. Mend the formula.")
    return clean_name(text)


def _repeat(text: str) -> int:
    whole, _, fraction = text.replace(",", ".").partition(".")
    if not (whole.isdecimal() and len(whole) < 9 and 1 <= int(whole) <= MOST_REPEATS) or fraction.strip("0"):
        raise ValueError(f"{quoted(text)} is not a repeat number. Write 1 for the first estimate, then 2, 3 and so on.")
    return int(whole)


def _choice(choices: Mapping[str, Any], wording: str, text: str) -> Any:
    if text.lower() not in choices:
        raise ValueError(f"{quoted(text)} is not understood. Write {wording}, or leave it blank.")
    return choices[text.lower()]
