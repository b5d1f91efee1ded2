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
    r"pr?\(h\w?\)|priors?|a priori|base rates?|pre-?test|starting (?:odds|probability)|initial (?:odds|probability)"
)
_TOTAL = _made_of(
    r"(?:sub-?)?totals?|sums?|products?|posteriors?|post-?test|overall|combined|joint|results?|scores?|means?|average"
    r"|median|inconsistenc(?:y|ies)|normali[sz]ed|conclusion|verdict|rank"
    r"|pr?\(h\w? ?\|.*\)|final (?:odds|probability)|prior\W+(?:x\W+)?l\w+"
)
_LONGEST = 60
_CUES = re.compile(
    r"prior|base r|test|starting|initial|total|sum|product|posterior|overall|combined|joint|result|score|mean|average"
    r"|median|inconsist|normali|conclusion|verdict|rank|final|pr?\(h"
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

    guesses: dict[int, tuple[str, str]] = {}
    # Only a table that pipserver exported, or a script that follows its manual, has one of these columns.
    if values and not sheet.only_evidence and not roles.keys() & {"kind", "blind", "datum_time"}:
        guesses = _by_name(data, values, roles.get("analyst"))
        guesses |= _rules_and_fences(data, values)
        is_estimate_table = {"analyst", "hypothesis"} <= roles.keys()  # each of its rows says whose estimate it is
        if not (guesses or is_estimate_table) and _ends_in_a_total(values):
            guesses[len(data) - 1] = UNCLEAR, "Its numbers are the product or the sum of those above."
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


def _rules_and_fences(data: Column, values: list[Column]) -> dict[int, tuple[str, str]]:
    """A last line such as `-----`, with nothing beside it."""
    last = len(data) - 1
    if (
        last > 0
        and re.fullmatch(r"[-=_*`~.\s]{3,}", text_of(data[last]))
        and not any(column[last] for column in values)
    ):
        return {last: (IGNORE, "It is only a rule under the table.")}
    return {}


def _ends_in_a_total(values: list[Column]) -> bool:
    if not 4 <= len(values[0]) <= SIZE:
        return False
    numbers = np.array([Sample(column).numbers for column in values]).T
    above, last = numbers[:-1], numbers[-1]
    if ((above != 1) & (above != 0)).sum(axis=0).max() < 3 or (len(values) == 1 and len(above) < 5):
        return False  # so few numbers could agree by chance
    with np.errstate(all="ignore"):
        return any(np.allclose(last, total, rtol=0.005, atol=0) for total in (above.prod(axis=0), above.sum(axis=0)))
