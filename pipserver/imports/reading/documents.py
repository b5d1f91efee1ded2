"""JSON and TOML: scenario documents, or a bare list of rows."""

import json
import re
import tomllib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time
from functools import partial
from itertools import accumulate, chain, repeat
from typing import Any

import numpy as np
from marshmallow import ValidationError

from pipserver.errors import Invalid
from pipserver.imports import limits
from pipserver.imports.columns import Column
from pipserver.imports.messages import Messages, Origin, listed, quoted
from pipserver.imports.reading.document_schema import DocumentSchema, PlaybookSchema
from pipserver.imports.reading.headings import Heading
from pipserver.imports.reading.sheets import Budget, Cell, Sheet, Unusable
from pipserver.imports.submission import Document, IndicatorGiven
from pipserver.indicators.stating import Stated
from pipserver.notation.excerpts import shorten
from pipserver.notation.names import name_key

_NESTED_TOO_DEEPLY = "Check that it is a scenario document."


def read_documents(
    text: str, format: str, origin: Origin, messages: Messages, budget: Budget
) -> tuple[list[Document], list[Sheet]]:
    content = _parsed(text, format, origin)
    items = content if isinstance(content, list) else [content]
    if items and isinstance(items[0], dict) and "datum" in map(name_key, items[0]):
        return [], [_sheet(items, replace(origin, place="row {}".format), messages, budget)]

    documents = []
    parts: dict[str, list[tuple[Document, str, list[Any]]]] = {"datum": [], "estimate": []}
    schema = DocumentSchema()
    for number, item in enumerate(items, 1):
        place = f"scenario {number}" if len(items) > 1 else ""
        own = Origin(", ".join(filter(None, (origin.label, place))))
        try:
            loaded = schema.load(item)
        except ValidationError as fault:
            for path, message in _flattened(fault.messages):
                messages.error(Origin(", ".join(filter(None, (own.label, *path)))), None, "", message)
            continue
        data, estimates = loaded.pop("data"), loaded.pop("estimates")
        indicators = _placed(own, loaded.pop("indicators", []))
        found = {name: result or "" for name, result in loaded.pop("findings", {}).items()}
        documents.append(Document(own, indicators=indicators, findings=found, **loaded))
        parts["datum"].append((documents[-1], place, [_datum(datum) for datum in data]))
        parts["estimate"].append((documents[-1], place, estimates))
    if ignored := schema.ignored():
        messages.notice(f"Ignored keys: {listed(ignored, 30)}.", origin)
    sheets = (_embedded(part, noun, origin, messages, budget) for noun, part in parts.items())
    return documents, [sheet for sheet in sheets if len(sheet.lines)]


def read_playbook_document(text: str, format: str, messages: Messages) -> dict[str, Any]:
    schema = PlaybookSchema()
    try:
        loaded = schema.load(_parsed(text, format, Origin()))
    except ValidationError as fault:
        for path, message in _flattened(fault.messages):
            messages.error(Origin(", ".join(path)), None, "", message)
        messages.refuse_if_failed()
    if ignored := schema.ignored():
        messages.notice(f"Ignored keys: {listed(ignored, 30)}.")
    return loaded | {"indicators": _placed(Origin(), loaded.get("indicators", []))}


def _placed(document: Origin, indicators: list[Stated]) -> list[IndicatorGiven]:
    return [IndicatorGiven(stated, partial(_cite_indicator, document, stated.name)) for stated in indicators]


def _cite_indicator(document: Origin, name: str, field: str) -> str:
    return ", ".join(filter(None, (document.label, f"indicator {quoted(name)}", *field.split(".", 2))))


def _parsed(text: str, format: str, origin: Origin) -> Any:
    """Numbers come back as their digits, as a sheet's cells hold them."""
    limits.check(text.count("{") + text.count("["), 2 * limits.ROWS, "objects and lists")
    limits.check(text.count(","), limits.CELLS // 2, "values")
    try:
        if format == "toml":
            # The parser's time and memory grow with the square of a dotted key's length.
            dotted = re.search(
                rf"""(?m)^[\[ \t]*(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+') *\. *){{{limits.NESTING}}}""", text
            )
            if dotted:
                raise RecursionError
            content = tomllib.loads(text, parse_float=lambda digits: digits.replace("_", "").encode())
        else:
            digits = dict.fromkeys(("parse_float", "parse_int", "parse_constant"), str.encode)
            content = json.loads(text, object_pairs_hook=partial(_object, origin), **digits)  # type: ignore[arg-type]
        _check_nesting([content])
    except RecursionError:
        limits.check(limits.NESTING + 1, limits.NESTING, "levels of nesting", _NESTED_TOO_DEEPLY)
    except json.JSONDecodeError as fault:
        raise Invalid({origin.cite(fault.lineno, str(fault.colno)): f"This is not valid JSON: {fault.msg}."}) from None
    except ValueError as fault:
        raise Invalid({origin.cite(): f"This is not valid TOML: {fault}."}) from None
    return content


def _object(origin: Origin, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Invalid({origin.cite(): f"An object gives “{shorten(key, 60)}” twice. Keep the one that is meant."})
    return found


def _check_nesting(level: list[Any]) -> None:
    for _ in range(limits.NESTING + 1):
        inside = chain.from_iterable(each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [each for each in inside if type(each) is dict or type(each) is list]):
            return
    raise RecursionError


def _flattened(messages: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if not isinstance(messages, dict):
        yield path, " ".join(messages)
        return
    for key, inner in messages.items():
        step = () if key in ("_schema", "value") else (f"item {key + 1}" if isinstance(key, int) else key,)
        yield from _flattened(inner, path + step)


def _datum(datum: Any) -> Any:
    if not isinstance(datum, dict):
        return {"datum": datum}
    return {"datum" if name_key(key) == "name" else key: value for key, value in datum.items()}


def _embedded(
    parts: list[tuple[Document, str, list[Any]]], noun: str, origin: Origin, messages: Messages, budget: Budget
) -> Sheet:
    """One sheet for the rows of all the documents, since thousands of small ones would be slow."""
    sizes = [len(rows) for _, _, rows in parts]
    ends, places = list(accumulate(sizes)), [place for _, place, _ in parts]

    def place(line: int) -> str:
        at = bisect_left(ends, line)
        return ", ".join(filter(None, (places[at], f"{noun} {line - ends[at] + sizes[at]}")))

    sheet = _sheet([row for _, _, rows in parts for row in rows], replace(origin, place=place), messages, budget)
    own = Column.of([document.name for document, _, _ in parts]).take(np.repeat(np.arange(len(parts)), sizes))
    sheet.scenarios = own.take(sheet.lines - 1)
    return sheet


def _sheet(rows: list[Any], origin: Origin, messages: Messages, budget: Budget) -> Sheet:
    lines = np.arange(1, len(rows) + 1)
    if set(map(type, rows)) - {dict}:
        is_object = np.array([isinstance(row, dict) for row in rows])
        for line in lines[~is_object].tolist():
            messages.error(origin, line, "", 'This must be an object, such as {"datum": "d1", …}.')
        rows, lines = [row for row in rows if isinstance(row, dict)], lines[is_object]
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    limits.check(len(keys), limits.COLUMNS, "columns", "Delete those that are not needed.")
    budget.spend(len(rows), len(keys))

    columns = []
    for key in keys:
        cells = list(map(dict.get, rows, repeat(key), repeat("")))
        columns.append(Column.of(cells if set(map(type, cells)) <= {str, bytes} else list(map(_cell, cells))))
    return Sheet(origin, list(map(Heading, keys)), columns, lines, only_evidence=True)


def _cell(value: Any) -> Cell:
    if isinstance(value, dict | list):
        return Unusable("Give one value, not a list or an object.")
    if isinstance(value, str | bytes | date | time):
        return value
    return "" if value is None else str(value)
