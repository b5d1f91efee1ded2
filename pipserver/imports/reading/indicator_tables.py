"""Tables of indicators, as papers print them.

A short table has a row for each indicator, with sensitivity and specificity, or LR+ and LR−. A full table has a row for
each result of each indicator, and a column for each hypothesis. An interval stands in its figure's cell, or in the
columns that follow it.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from pipserver.imports.messages import Messages, listed, quoted
from pipserver.imports.reading.headings import describes_a_test, squeezed
from pipserver.imports.reading.sheets import Sheet, text_of
from pipserver.imports.submission import Document, IndicatorGiven
from pipserver.indicators.stating import FORMS, Stated
from pipserver.notation.names import name_key
from pipserver.notation.ratios import DecimalMark, as_typed, parse_number, split_interval

_NAMES = ("indicator", "name", "test", "sign", "symptom", "finding", "datum")  # the likeliest first
_RESULTS = ("result", "found", "observed", "finding")
_DETAILS = ("scenario", "description", "cost", "source", "group")
_SHORT_FORMS = (*FORMS["sensitivity"], *FORMS["ratios"])
_NOTHING = ("", "-", "–", "—", "…", "...", "na", "n/a", "nr")

_INTERVAL = r"(?:95 ?% ?(?:CI|confidence interval)?|\bCI\b|\binterval\b)"
_ONLY_AN_INTERVAL = re.compile(rf"(?i)\(?{_INTERVAL}\)?")
_AN_END = re.compile(r"(?i)(?P<of>.*?)[ _]?(?<![a-z])(?:(?P<low>low|lower)|high|upper)(?: (?:limit|bound|CI))?")
_NEGATIVE = re.compile(r"(?i)[-−–]|neg|nlr")


def is_indicator_headings(row: Sequence[str]) -> bool:
    return sum(map(describes_a_test, map(_plain, row))) > 1 or _names_results(row)


def _names_results(row: Sequence[str]) -> bool:
    words = set(map(squeezed, row))
    return "result" in words and not words.isdisjoint(("indicator", "test"))


def is_full_table(sheet: Sheet) -> bool:
    """A matrix of estimates may have the same headings, but it has analysts, or else only one row for a name."""
    headings = [heading.text for heading in sheet.headings]
    if not _names_results(headings) or {"analyst", "lr", "repeat"}.intersection(map(squeezed, headings)):
        return False
    names = sheet.columns[_first(headings, _NAMES) or 0]
    keys = [name_key(text_of(names[row])) for row in range(len(sheet.lines))]
    return len(set(keys) - {""}) < len(keys)


def _plain(heading: str) -> str:
    """Without what it says of intervals and units."""
    return re.sub(rf"(?i)[(\[]?{_INTERVAL}[)\]]?|\(%\)|%", "", heading).strip(" ,")


def _first(headings: Sequence[str], names: Sequence[str], but: int | None = None) -> int | None:
    words = [squeezed(heading) if at != but else "" for at, heading in enumerate(headings)]
    return next((words.index(name) for name in names if name in words), None)


def figure_named(heading: str) -> str | None:
    """Which of the short forms' four figures a heading names."""
    if not describes_a_test(plain := _plain(heading)):
        return None
    if (word := squeezed(plain)).startswith(("se", "sn", "tpr")):
        return "sensitivity"
    if word.startswith(("sp", "esp", "tnr")):
        return "specificity"
    return "lr_negative" if _NEGATIVE.search(plain) else "lr_positive"


@dataclass
class _Figures:
    """One column of figures, with those that hold their intervals."""

    heading: str
    at: int
    parts: dict[str, int] = field(default_factory=dict)  # the columns "interval", "low" and "high", if it has them
    percent: bool = False


class _Reader:
    def __init__(self, sheet: Sheet, messages: Messages, decimal: DecimalMark | None) -> None:
        self.sheet, self.messages, self.decimal = sheet, messages, decimal
        self.headings = headings = [heading.text for heading in sheet.headings]
        self.is_short = sum(bool(figure_named(heading)) for heading in headings) > 1
        name = _first(headings, _NAMES) or 0
        found = {"name": name, "result": _first(headings, _RESULTS, but=name)}
        found |= {detail: _first(headings, [detail], but=name) for detail in _DETAILS}
        self.columns = {role: at for role, at in found.items() if at is not None}
        self.figures: dict[str, _Figures] = {}  # by the field, or in a full table, by the hypothesis
        self._find_figures()
        self._find_percentages()
        self.currency = self._find_currency()

    def _find_currency(self) -> str:
        """The sign that a spreadsheet writes beside each cost. Costs in two currencies cannot be compared."""
        costs = "".join(self.cell(row, "cost") for row in range(len(self.sheet.lines)))
        signs = sorted(sign for sign in set(costs) if unicodedata.category(sign) == "Sc")
        if len(signs) > 1:
            self._error(None, self.headings[self.columns["cost"]], f"These are in {listed(signs)}. Use one currency.")
        return signs[0] if signs else ""

    def _find_figures(self) -> None:
        ignored, last = [], None
        for at, heading in enumerate(self.headings):
            end = _AN_END.fullmatch(_plain(heading))
            whose = end and (self.figures.get(self._key(end["of"]) or "") if end["of"] else last)
            if at in self.columns.values():
                last = None
            elif last and _ONLY_AN_INTERVAL.fullmatch(heading):
                last.parts["interval"] = at
            elif end and whose and (self.is_short or heading != end[0] or end["of"]):  # a hypothesis may be “high”
                whose.parts["low" if end["low"] else "high"] = at
            elif not (key := self._key(heading)):
                ignored.append(heading)
                last = None
            elif key in self.figures:
                self._error(self.sheet.heading_line, heading, f"{quoted(self.figures[key].heading)} says this too.")
            else:
                last = self.figures[key] = _Figures(heading, at)
        if any(ignored):
            self.messages.notice(f"Ignored columns: {listed(filter(None, ignored))}.", self.sheet.origin)

    def _key(self, heading: str) -> str | None:
        return figure_named(heading) if self.is_short else re.sub(r" ?\(%\)$", "", heading)

    def _find_percentages(self) -> None:
        """Bare numbers above 1 can only be percentages. One among smaller ones is a slip, unless the heading says %."""
        chances = [one for key, one in self.figures.items() if not (self.is_short and key in FORMS["ratios"])]
        above = {one.at: [number > 1 for number in self._bare_numbers(one.at)] for one in chances}
        in_percent = any(map(any, above.values()))
        for one in chances:
            said = "%" in re.sub(_INTERVAL, "", one.heading)
            # In a full table the sums would show a slip.
            one.percent = in_percent and (said or all(above[one.at]) or not self.is_short)

    def _bare_numbers(self, at: int) -> Iterator[float]:
        for text in map(text_of, self.sheet.columns[at].values):
            with suppress(ValueError):
                if "%" not in (typed := split_interval(text).ratio):
                    yield parse_number(typed, decimal=self.decimal)

    def _error(self, line: int | None, column: str, message: str) -> None:
        self.messages.error(self.sheet.origin, line, column, message)

    def cell(self, row: int, role: str) -> str:
        return self._text(row, self.columns[role]) if role in self.columns else ""

    def _text(self, row: int, at: int) -> str:
        return text_of(self.sheet.columns[at][row]).strip()

    def figure(self, row: int, key: str) -> str:
        """With its interval, as a form would take it."""
        figures = self.figures.get(key)
        if not figures or (text := self._text(row, figures.at)).casefold() in _NOTHING:
            return ""
        parts = {part: self._text(row, at) for part, at in figures.parts.items()}
        parts = {part: words for part, words in parts.items() if words.casefold() not in _NOTHING}
        if "interval" in parts:
            text = f"{text} ({parts['interval'].strip('()[]')})"
        elif parts:
            text = f"{text} ({parts.get('low', '?')} to {parts.get('high', '?')})"
        try:
            typed, low, high = split_interval(text)
            mark = self.decimal if isinstance(self.sheet.columns[figures.at][row], str) else "."
            typed, low, high = (as_typed(part, decimal=mark) for part in (typed, low, high))
        except ValueError:
            return text  # the fault is told when the indicator is checked
        unit = "%" if figures.percent and re.fullmatch(r"[\d.,]+", typed) else ""
        return f"{typed}{unit} ({low} to {high})" if low else typed + unit

    def indicators(self) -> Iterator[tuple[str, IndicatorGiven]]:
        """Each with the name of its scenario, if the table gives one."""
        return self._of_short_table() if self.is_short else self._of_full_table()

    def _of_short_table(self) -> Iterator[tuple[str, IndicatorGiven]]:
        subheadings, both_forms = [], False
        for row in range(len(self.sheet.lines)):
            figures = {key: self.figure(row, key) for key in _SHORT_FORMS}
            if not any(figures.values()) and not self.cell(row, "result"):
                subheadings.append(self.cell(row, "name"))
                continue
            if whole := [form for form in ("ratios", "sensitivity") if all(figures[key] for key in FORMS[form])]:
                figures = {key: figures[key] for key in FORMS[whole[0]]}
                both_forms |= len(whole) > 1
            stated = self._described([row])._replace(**figures)  # type: ignore[arg-type]
            given = IndicatorGiven(stated, partial(self._cite, {"": row}), self.cell(row, "result"))
            yield self.cell(row, "scenario"), given
        if subheadings:
            self.messages.notice(f"Left out rows without figures: {listed(subheadings)}.", self.sheet.origin)
        if both_forms:
            taken = "Where a row has LR+ and LR−, they were taken, and not its sensitivity and specificity."
            self.messages.notice(taken, self.sheet.origin)

    def _of_full_table(self) -> Iterator[tuple[str, IndicatorGiven]]:
        rows_of, scenario, name = defaultdict(list), "", ""
        for row in range(len(self.sheet.lines)):  # a blank continues the row above, as under a merged cell
            scenario, name = self.cell(row, "scenario") or scenario, self.cell(row, "name") or name
            rows_of[scenario, name_key(name)].append(row)
        for (scenario, _), rows in rows_of.items():
            row_of = {self.cell(row, "result"): row for row in rows}
            if len(row_of) < len(rows):
                [(result, _)] = Counter(self.cell(row, "result") for row in rows).most_common(1)
                self._error(int(self.sheet.lines[row_of[result]]), "result", f"{quoted(result)} is given twice.")
                continue
            table = {result: {key: self.figure(row, key) for key in self.figures} for result, row in row_of.items()}
            stated = self._described(rows)._replace(results=table)
            yield scenario, IndicatorGiven(stated, partial(self._cite, {"": rows[0]} | row_of))

    def _described(self, rows: list[int]) -> Stated:
        """Each detail may stand in any of an indicator's rows."""
        details = {}
        for role in ("name", *_DETAILS[1:]):
            said = {name_key(text): text for row in reversed(rows) if (text := self.cell(row, role))}
            if len(said) > 1:
                self._error(int(self.sheet.lines[rows[-1]]), role, f"One indicator has {listed(said.values())}.")
            details[role] = next(iter(said.values()), "")
        with suppress(ValueError):
            details["cost"] = as_typed(details["cost"].replace(self.currency, ""), decimal=self.decimal)
        return Stated(**details)  # type: ignore[arg-type]

    def _cite(self, row_of: dict[str, int], field: str) -> str:
        """The cell that a field such as `results.clear.ill` came from."""
        columns = {role: self.headings[at] for role, at in self.columns.items()}
        cells = {role: (row_of[""], heading) for role, heading in columns.items()}
        cells |= {key: (row_of[""], one.heading) for key, one in self.figures.items() if self.is_short}
        for result, row in row_of.items() if not self.is_short else ():
            cells[f"results.{result}"] = row, columns["result"]
            cells |= {f"results.{result}.{key}": (row, one.heading) for key, one in self.figures.items()}
        row, column = next((cell for key, cell in cells.items() if name_key(key) == name_key(field)), (row_of[""], ""))
        return self.sheet.origin.cite(int(self.sheet.lines[row]), column)


def read_indicators(sheet: Sheet, messages: Messages, decimal: DecimalMark | None = None) -> list[Document]:
    """A document for each scenario that the table names. Where it names none, the document's name is blank."""
    by_scenario = defaultdict(list)
    for scenario, given in _Reader(sheet, messages, decimal).indicators():
        by_scenario[scenario].append(given)
    origin = replace(sheet.origin, label=sheet.origin.cite(sheet.heading_line))
    return [Document(origin, scenario, [], indicators=own) for scenario, own in by_scenario.items()]
