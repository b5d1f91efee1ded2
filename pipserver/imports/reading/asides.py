"""Rows that are not evidence: priors, totals, posteriors, and rows that are hidden."""

import re

import numpy as np

from pipserver.imports.columns import Column
from pipserver.imports.mapping import IGNORE, PRIORS, UNCLEAR, Meaning
from pipserver.imports.reading.samples import SIZE, Sample
from pipserver.imports.reading.sheets import Sheet, rows_with_values, text_of
from pipserver.imports.understood import RowSetAside

_FILLER = (
    r"(?:the|of|all|in|our|final|grand|overall|combined|joint|running|cumulative|weighted|geometric|log|ln|log10|odds"
    r"|probabilit(?:y|ies)|likelihoods?|ratios?|lrs?|evidence|belief|normali[sz]ed|unnormali[sz]ed|weights?|db|p"
    r"|bayes|factor|column|inconsistency|consistency)"
)


def _made_of(word: str) -> re.Pattern[str]:
    """A name that is this word, with nothing but fillers round it: “Prior odds”, but not “Prior conviction”."""
    return re.compile(rf"(?i)\W*+(?:{_FILLER}\W++)*(?:{word})(?:\W++(?:{_FILLER}|{word}))*(?: ?\(.*\))?\W*+")


_PRIOR = _made_of(
    r"pr?\(h\w?\)|priors?|a priori|base rates?|pre-?test|(?:starting|initial) (?:odds|probability|point)"
    r"|prior (?:odds|probability) (?:of|for|on|that) .*|prevalence|before (?:any |the )?evidence|априори|先验(?:概率)?"
    r"|事前確率"
)
_TOTAL = _made_of(
    r"sub-?total\b.*|totals?|sums?|products?|posteriors?|post-?test|overall|combined|joint|results?|scores?|means?|average"
    r"|median|inconsistenc(?:y|ies)|normali[sz]ed|conclusion|verdict|rank"
    r"|pr?\(h\w? ?\|.*\)|(?:final|updated) (?:odds|probability|belief)|prior\W+(?:x\W+)?l\w+"
    r"|posterior (?:odds|probability) (?:of|for|on|that) .*|a posteriori|after all (?:the )?evidence"
    r"|summe|gesamt|produkt|somme|produit|totale|totaal|suma|razem|celkem|итого?|всего|合计|总计|合計"
)
_FOOTNOTE = re.compile(r"(?i)[-=_*`~.\s]{3,}$|[*†‡]|(?:notes?|sources?|key|legend|n\.?b\.?) ?:")
_LONGEST = 60
_CUES = re.compile(
    r"prior|base r|test|starting|initial|total|sum|product|posterior|overall|combined|joint|result|score|mean|average"
    r"|median|inconsist|normali|conclusion|verdict|rank|final|pr?\(h|prevalence|evidence|updated|gesamt|produ|somme|tota"
    r"|razem|celkem|[^\x00-\u024f]"
)


def samples_of(sheet: Sheet) -> list[Sample]:
    """Of each column, without the rows that are hidden or named like totals, whose values would mislead a guess."""
    usual = ~np.isin(sheet.lines, list(sheet.unseen_rows))
    for column in sheet.columns[:2] if len(sheet.lines) <= 10 * SIZE and not sheet.only_evidence else ():
        names = [text_of(value)[:_LONGEST] for value in column.values]
        usual &= ~np.array([bool(_PRIOR.fullmatch(name) or _TOTAL.fullmatch(name)) for name in names])[column.codes]
    return [Sample(column.only(usual) if usual.any() and not usual.all() else column) for column in sheet.columns]


def guess_rows(sheet: Sheet, meanings: list[Meaning]) -> dict[int, RowSetAside]:
    """By the row's place in the sheet."""
    roles = {meaning.role: column for meaning, column in zip(meanings, sheet.columns, strict=True)}
    values = [column for meaning, column in zip(meanings, sheet.columns, strict=True) if meaning.holds_values]
    data = roles.get("datum", Column.repeating("", len(sheet.lines)))
    if values and not meanings[0].holds_values:  # “Total” often stands in the first column, whatever that holds
        data = data.otherwise(sheet.columns[0])

    guesses: dict[int, tuple[str, str]] = {}
    # Only a table that pipserver exported, or a script that follows its manual, has one of these columns.
    if values and not sheet.only_evidence and not roles.keys() & {"kind", "blind", "datum_time"}:
        guesses = _by_name(data, values, roles.get("analyst"))
        guesses |= _footnotes(sheet)
        is_estimate_table = {"analyst", "hypothesis"} <= roles.keys()  # each of its rows says whose estimate it is
        for row in () if is_estimate_table else _worked_out_rows(data, values, guesses):
            guesses[row] = UNCLEAR, "Its numbers follow from the product or the sum of those above."
        guesses |= _headings_again(sheet, meanings)
    for row in _sharing_merged_cells(sheet, meanings, data):
        guesses[row] = UNCLEAR, "It shares a merged cell with the datum above, so that figure would count twice."
    for row in np.flatnonzero(np.isin(sheet.lines, list(sheet.unseen_rows))).tolist():
        guesses[row] = IGNORE, sheet.unseen_rows[int(sheet.lines[row])]
    return {
        row: RowSetAside(int(sheet.lines[row]), text_of(data[row]).strip(), *guesses[row]) for row in sorted(guesses)
    }


def _by_name(data: Column, values: list[Column], analysts: Column | None) -> dict[int, tuple[str, str]]:
    names = [value if isinstance(value, str) and len(value) < _LONGEST else "" for value in data.values]
    if not _CUES.search("\n".join(names).lower()):  # a quick way out for large tables
        return {}
    priors = np.array([bool(_PRIOR.fullmatch(name)) for name in names])[data.codes]
    totals = np.array([bool(_TOTAL.fullmatch(name)) for name in names])[data.codes] & ~priors
    rated = rows_with_values(values)
    last_evidence = np.flatnonzero(rated & ~priors & ~totals).max(initial=-1)

    guesses = {}
    for row in np.flatnonzero(priors & rated).tolist():
        guesses[row] = PRIORS, "Its name says that it holds the priors."
    for row in np.flatnonzero(totals).tolist():
        # At the foot of a table it is surely a total. Among the evidence, or with an author, it may be a datum.
        is_sure = row > last_evidence >= 0 and not (analysts and text_of(analysts[row]).strip())
        if is_sure or rated[row]:
            guesses[row] = IGNORE if is_sure else UNCLEAR, "Its name says that it is worked out from other rows."
    return guesses


def _footnotes(sheet: Sheet) -> dict[int, tuple[str, str]]:
    """The last lines, such as `-----` or `* Estimated`, with nothing beside them."""
    found = {}
    for row in range(len(sheet.lines) - 1, 0, -1):
        cells = [text for column in sheet.columns if (text := text_of(column[row]).strip())]
        if len(cells) == 1 and _FOOTNOTE.match(cells[0]):
            found[row] = IGNORE, "It is a note or a rule under the table."
        elif cells:
            break
    return found


def _sharing_merged_cells(sheet: Sheet, meanings: list[Meaning], data: Column) -> list[int]:
    """Rows whose only numbers are merged with another datum's. They may have been meant for both together."""
    places = [at for at, meaning in enumerate(meanings) if meaning.holds_values]
    found = []
    for row in np.flatnonzero(np.isin(sheet.lines, list(sheet.merged_from_above))).tolist():
        filled = {at for at in places if text_of(sheet.columns[at][row])}
        if row and data[row] != data[row - 1] and filled and filled <= sheet.merged_from_above[int(sheet.lines[row])]:
            found.append(row)
    return found


def _headings_again(sheet: Sheet, meanings: list[Meaning]) -> dict[int, tuple[str, str]]:
    """As at the top of each printed page."""
    again = np.ones(len(sheet.lines), bool)
    for heading, meaning, column in zip(sheet.headings, meanings, sheet.columns, strict=True):
        if again.any() and (meaning.role == "datum" or meaning.holds_values):
            again &= column.holds(heading.text)
    return dict.fromkeys(np.flatnonzero(again).tolist(), (IGNORE, "It repeats the headings."))


def _worked_out_rows(data: Column, values: list[Column], guesses: dict[int, tuple[str, str]]) -> list[int]:
    """Totals under any name. They end the table or a part of it, or else their name hints at what they are."""
    if len(data) > SIZE:
        return []
    numbers = np.array([Sample(column).numbers for column in values]).T
    is_rated = np.isfinite(numbers).any(axis=1)
    priors = [row for row, (role, _) in guesses.items() if role == PRIORS]
    evidence = [row for row in np.flatnonzero(is_rated).tolist() if row not in guesses]
    found: list[int] = []
    for row in evidence:
        above = [other for other in evidence if other < row and other not in found]
        starts = np.flatnonzero(~is_rated[:row]).tolist() + found
        part = [other for other in above if other > max(starts, default=-1)]
        hinted = bool(_CUES.search(text_of(data[row]).lower()))
        if hinted or row + 1 not in evidence:
            runs = (numbers[run] for run in (above, part, priors + above) if run[1:])
            found += [row] * any(_is_total(numbers[row], run, hinted) for run in runs)
    return found


def _is_total(row: np.ndarray, above: np.ndarray, hinted: bool) -> bool:
    if ((above != 1) & (above != 0)).sum() < (2 if hinted else 3 if len(row) > 1 else 5):
        return False  # so few numbers could agree by chance
    with np.errstate(all="ignore"):
        product = above.prod(axis=0)
        if any(np.allclose(row, total, rtol=0.005, atol=0) for total in (product, above.sum(axis=0))):
            return True
        are_shares = len(row) == 1 or np.allclose(above.sum(axis=1), 1)
        return not are_shares and np.allclose(row, product / product.sum(), rtol=0, atol=0.0051)
