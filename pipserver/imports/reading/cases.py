"""A table of cases: one a row, with its name, its outcome if that is known, and a column for each indicator."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from itertools import compress
from typing import Any

import numpy as np

from pipserver.errors import Invalid
from pipserver.imports import limits
from pipserver.imports.columns import Column, Mask
from pipserver.imports.mapping import IGNORE
from pipserver.imports.messages import Messages, Origin, listed, nearest, quoted
from pipserver.imports.reading import cells, read_sheets
from pipserver.imports.reading.sheets import Sheet, Table, text_of
from pipserver.imports.submission import NEVER_KNOWN, NONE_OF_THESE, Document, Options, Rows, Submission, Upload
from pipserver.indicators.findings import result_named
from pipserver.indicators.stating import MOST_INDICATORS, MOST_RESULTS, NOT_DONE
from pipserver.inference.panel import Ints
from pipserver.ledger.indicators import Indicator
from pipserver.ledger.setup import MOST_HYPOTHESES, Setup
from pipserver.notation.display import count
from pipserver.notation.names import appearance, name_key
from pipserver.playbooks.backlog import is_figure_heading
from pipserver.playbooks.contents import CASE, OUTCOME, Contents
from pipserver.playbooks.learning import PastCases

MOST_CASES = 100_000  # in one import
MOST_FINDINGS = 3_000_000

_UNSCORED = (NONE_OF_THESE, NEVER_KNOWN)
_NO_VALUE = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?"}  # as programs write a blank
_LOOKS_MISSING = {"na", "-", "unknown", "missing"}  # but could be meant
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0")  # as pandas writes one, in a column that has blanks
_FEW_CASES_EACH = 5


def read_cases(playbook: Contents, uploads: list[Upload], options: Options) -> Submission:
    """A document for each case, which has only its name, findings and outcome."""
    messages, documents, seen = Messages(), [], dict[str, str]()
    ignored = _ignored_columns(options)
    for upload in uploads:
        for table in _tables(upload, messages, CASE, ignored, label=upload.name if uploads[1:] else ""):
            documents += _documents(playbook, table, seen)
    if not (documents or messages.failed):
        messages.error(Origin(), None, "", "There is nothing to import: the table has no cases.")
    messages.refuse_if_failed()
    return Submission(documents, Rows.joined([]), [], messages)


def _ignored_columns(options: Options) -> list[str]:
    choices = options.choices
    meaningless = {"scenario": options.scenario, "pair": options.pair, "row": choices.rows, "scale": choices.scale}
    for option in (option for option, given in meaningless.items() if given):
        raise Invalid({option: "This is not for a table of cases, where each row is a scenario. Leave it out."})
    if any(meaning.role != IGNORE or not place.name for place, meaning in choices.columns.items()):
        raise Invalid({"column": "In a table of cases, a column can only be ignored, as in “Ward=ignore”."})
    return [place.name for place in choices.columns]


def _documents(playbook: Contents, table: Table, seen: dict[str, str]) -> list[Document]:
    limits.check(len(seen) + len(table), MOST_CASES, "cases")
    columns = _indicator_columns(playbook, table)
    limits.check(sum(int(table[heading].filled.sum()) for heading in columns), MOST_FINDINGS, "findings")
    names = _case_names(table, seen)
    outcomes = _parsed(table, OUTCOME, lambda text: _outcome(playbook.setup, text))
    results = [_results(table, heading, indicator).tolist() for heading, indicator in columns.items()]
    indicators = [indicator.name for indicator in columns.values()]
    documents = [
        Document(
            origin=Origin(table.origin.cite(line)),
            name=name,
            hypotheses=[],
            outcome=outcome,
            findings={indicator: result for indicator, result in zip(indicators, row, strict=True) if result},
        )
        for line, name, outcome, *row in zip(table.lines.tolist(), names, outcomes, *results, strict=True)
    ]
    bare = [document.name for document in documents if not (document.findings or document.outcome)]
    if bare and len(bare) < len(documents):  # they may be footnotes
        table.messages.notice(f"These rows have only a name, and are taken as cases: {listed(bare)}.", table.origin)
    return documents


def _indicator_columns(playbook: Contents, table: Table) -> dict[str, Indicator]:
    """By heading. Other columns are ignored, unless one looks like a slip for an indicator that has no column."""
    catalogue, headings = playbook.catalogue, _other_headings(table)
    found = {h: catalogue.indicators[number] for h in headings if (number := catalogue.find(h)) is not None}
    taken = {indicator.name for indicator in found.values()} | table.named.keys()
    absent = [name for name in (OUTCOME, *(one.name for one in catalogue.indicators)) if name not in taken]
    unknown = [heading for heading in headings if heading not in found and not is_figure_heading(heading)]
    for heading in unknown:
        if meant := nearest(heading, absent, at_least=80):
            advice = f"Rename it, or leave it out with the option --column {quoted(f'{heading}=ignore')}."
            table.heading_error(heading, f"The playbook has no such indicator. Did you mean {quoted(meant)}? {advice}")
    if unknown and not found and OUTCOME not in table.named:
        names = listed(one.name for one in catalogue.indicators) or "none"
        table.heading_error("", f"No column is an indicator of {quoted(playbook.mark.name)}, which has {names}.")
    elif unknown:
        table.messages.notice(
            f"Ignored columns that are no indicator of the playbook: {listed(unknown)}.", table.origin
        )
    return found


def _results(table: Table, heading: str, indicator: Indicator) -> Column:
    """A blank says nothing, while “not done” can take a stored finding back."""

    def result(text: str) -> str:
        text = _meant(text, [one.name for one in indicator.results])
        place = result_named(indicator, text)
        return text and NOT_DONE if place is None else indicator.results[place].name

    return _parsed(table, heading, result)


def _meant(text: str, names: Collection[str] = ()) -> str:
    """A cell without what a program did to it on the way, unless it is one of these names as it stands."""
    if text in names:
        return text
    return "" if text in _NO_VALUE else whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def _outcome(setup: Setup, text: str) -> str:
    text = _meant(text, setup.names)
    if not text or (name_key(text) in _UNSCORED and setup.find_hypothesis(text) is None):
        return name_key(text)
    return setup.hypotheses[setup.hypothesis_named(text, OUTCOME)].name


def _parsed(table: Table, heading: str, parse: Callable[[str], str]) -> Column:
    column = table[heading]
    return column.recoded(cells.parse_each(table, heading, column, lambda cell: parse(text_of(cell).strip())))


def _case_names(table: Table, seen: dict[str, str]) -> list[str]:
    """`seen` gains each one's place, by its key."""
    names = cells.names(table, CASE).tolist()
    table.errors(np.array([not name for name in names], bool) & table.sound, CASE, "Give this case a name.")
    earlier = {}
    for row, (name, line) in enumerate(zip(names, table.lines.tolist(), strict=True)):
        if (key := name_key(name)) in seen:
            earlier[row] = seen[key]
        elif name:
            seen[key] = table.origin.cite(line)
    is_repeated = np.isin(np.arange(len(names)), list(earlier))
    table.errors(is_repeated, CASE, lambda row: f"{quoted(names[row])} is also on {earlier[row]}. Give a case one row.")
    return names


def read_past_cases(upload: Upload, ignored: Collection[str] = ()) -> tuple[PastCases, list[str]]:
    """The cases whose outcome is known, and what is worth checking about them."""
    messages = Messages()
    table, *others = _tables(upload, messages, OUTCOME, ignored)
    if others:
        raise Invalid({"file": "Several sheets have a column outcome. Put all the past cases on one."})
    cases = _case_names(table, {}) if CASE in table.named else []
    columns = {heading: cells.names(table, heading) for heading in (OUTCOME, *_other_headings(table))}
    messages.refuse_if_failed()
    if marks := _NO_VALUE.intersection(value for column in columns.values() for value in column.values):
        messages.notice(f"Took {listed(sorted(marks))} as a blank.")
    columns = {heading: column.recoded(list(map(_meant, column.values))) for heading, column in columns.items()}
    outcomes = columns.pop(OUTCOME)

    hypotheses, outcome = _categories(outcomes, np.ones(len(table), bool), _UNSCORED)
    known = outcome >= 0
    if not 2 <= len(hypotheses) <= MOST_HYPOTHESES:
        has = f"This column has {count(len(hypotheses), 'different outcome')}"
        raise Invalid({f"column {OUTCOME}": f"{has}. They become the hypotheses, so it needs 2 to {MOST_HYPOTHESES}."})
    if unknown := int((~known).sum()):
        messages.notice(f"Left out {count(unknown, 'case')} whose outcome names no hypothesis.")
    _notice_slips(messages, OUTCOME, hypotheses, outcome)

    indicators, results = {}, []
    for heading, column in columns.items():
        names, places = _categories(column, known, [NOT_DONE])
        if not is_figure_heading(heading) and _is_fit_to_learn(table, heading, names, places):
            _notice_slips(messages, heading, names, places)
            indicators[heading] = names
            results.append(places)
    messages.refuse_if_failed()
    if not indicators:
        raise Invalid({"file": "No column beside case and outcome has two or more results, so nothing can be learned."})
    past = PastCases(hypotheses, indicators, outcome[known], np.column_stack(results), list(compress(cases, known)))
    return past, messages.notices


def _categories(column: Column, rows: Mask, blanks: Collection[str]) -> tuple[list[str], Ints]:
    """The distinct values in these rows, in their natural order, and each row's place among them, or −1."""
    column, spellings = column.only(rows), dict[str, str]()
    for value in column.values:
        spellings.setdefault(name_key(value), value)
    keys = sorted(spellings.keys() - {"", *blanks}, key=_naturally)
    places = {key: place for place, key in enumerate(keys)}
    return [spellings[key] for key in keys], np.array([places.get(name_key(v), -1) for v in column.values])[
        column.codes
    ]


def _naturally(text: str) -> tuple[list[Any], str]:
    """Sorts “9” before “10”."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", text))], text


def _notice_slips(messages: Messages, heading: str, names: list[str], places: Ints) -> None:
    """A value that only one case has, and that is spelt nearly as a commoner one is."""
    times = np.bincount(places[places >= 0], minlength=len(names))
    common = list(compress(names, times > 1))
    for rare in compress(names, times == 1):
        if meant := nearest(appearance(rare), common, at_least=80):
            messages.notice(
                f"In {quoted(heading)}, only one case has {quoted(rare)}. Is it a slip for {quoted(meant)}?"
            )


def _is_fit_to_learn(table: Table, heading: str, results: list[str], places: Ints) -> bool:
    notice, bands = table.messages.notice, "Put measurements into a few bands, such as low, normal and high"
    if len(results) < 2:
        notice(f"Left out {quoted(heading)}, which never has two different results. A blank means not done.")
    elif len(results) > MOST_RESULTS:
        has = f"This has {len(results):,} different results, and the limit is {MOST_RESULTS}."
        table.heading_error(heading, f"{has} {bands}, or leave the column out with the option --ignore.")
    elif len(results) > max(4, (places >= 0).sum() / _FEW_CASES_EACH):
        notice(f"{quoted(heading)} has {len(results)} different results, each in very few cases. {bands}.")
    if doubtful := [result for result in results if name_key(result) in _LOOKS_MISSING]:
        notice(f"In {quoted(heading)}, {listed(doubtful)} counts as a result. If it means not done, leave it blank.")
    return 2 <= len(results) <= MOST_RESULTS


def _tables(upload: Upload, messages: Messages, needed: str, ignored: Collection[str], label: str = "") -> list[Table]:
    """Each sheet that has the `needed` column."""

    def is_headings(row: list[str]) -> bool:
        return needed in map(name_key, row)

    # An exported list of cases has a column for each hypothesis too.
    sheets = read_sheets(upload, messages, is_headings, MOST_INDICATORS + 2 * MOST_HYPOTHESES, label)
    if not sheets:
        layout = f"A table of cases has the columns {CASE} and {OUTCOME}, and one for each indicator."
        raise Invalid({label or "file": f"No column called {needed} was found. {layout}"})
    return [_table(sheet, messages, ignored) for sheet in sheets]


def _table(sheet: Sheet, messages: Messages, ignored: Collection[str]) -> Table:
    """What a reader of the sheet would see, with the columns by their headings."""
    shown = ~np.isin(sheet.lines, list(sheet.unseen_rows))
    if not shown.all():
        messages.notice(f"Left out {count(int((~shown).sum()), 'row')}, hidden or merged as a title.", sheet.origin)
    table = Table(sheet.origin, {}, sheet.lines[shown], messages, sheet.heading_line)
    times, unwanted = Counter(name_key(heading.text) for heading in sheet.headings), set(map(name_key, ignored))
    if missing := [name for name in ignored if name_key(name) not in times]:
        table.heading_error("", f"There is no column {listed(missing)} to ignore.")
    for at, (heading, column) in enumerate(zip(sheet.headings, sheet.columns, strict=True)):
        key = name_key(heading.text)
        if key in unwanted or not (key or column.filled.any()):
            continue
        if not key or at in sheet.hidden_columns:
            messages.notice(f"Ignored column {at + 1}, which {'is hidden' if key else 'has no heading'}.", sheet.origin)
        elif times[key] > 1:
            table.heading_error(heading.text[:60], "Two columns have this heading.")
        else:
            table.named[key if key in (CASE, OUTCOME) else heading.text] = column.only(shown)
    messages.refuse_if_failed()
    return table


def _other_headings(table: Table) -> list[str]:
    return [heading for heading in table.named if heading not in (CASE, OUTCOME)]
