"""Turns what a program hands over into files, which the server's own reader then reads."""

import csv
import io
import json
import math
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import fields, is_dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypedDict

from pipserver.errors import Invalid

# A path, a scenario document, a pandas or Polars frame, rows, or a list of any of these.
Source: TypeAlias = Any
Answers: TypeAlias = str | Sequence[str] | Mapping[Any, Any]

_ANSWERS = ("column", "row", "leave_out", "scale")


class ReadingOptions(TypedDict, total=False):
    """The options of `pipserver import` that say how to read a file."""

    scenario: str
    analyst: str
    amend: bool
    pair: str | tuple[str, str]
    decimal: str
    dates: str
    zone: str
    format: str
    column: Answers
    row: Answers
    leave_out: str | Sequence[str | int]
    scale: Answers


class File(NamedTuple):
    name: str
    content: bytes


def in_words(options: Mapping[str, Any]) -> dict[str, Any]:
    """Reading options as the command and the API take them."""
    if unknown := options.keys() - ReadingOptions.__annotations__:
        raise TypeError(f"There is no option {min(unknown)}. Choose from {', '.join(ReadingOptions.__annotations__)}.")
    words = {name: value for name, value in options.items() if value is not None}
    if not isinstance(words.get("pair", ""), str):
        words["pair"] = " vs ".join('"{}"'.format(str(name).replace('"', '""')) for name in words["pair"])
    for name in words.keys() & _ANSWERS:
        given = words[name]
        if isinstance(given, Mapping):
            given = [f"{key}={value}" for key, value in given.items()]
        words[name] = [str(given)] if isinstance(given, str | int) else list(map(str, given))
    return words


def files_of(source: Source) -> list[File]:
    """One file for each path, document, frame or list of rows. Two of one name are numbered, for errors to cite."""
    files = list(_files(source))
    if not files:
        raise Invalid({"source": "This is empty."})
    names = [file.name for file in files]
    return [
        file._replace(name=f"{place}-{file.name}") if names.count(file.name) > 1 else file
        for place, file in enumerate(files, 1)
    ]


def _files(source: Source) -> Iterator[File]:
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        yield File(path.name, path.read_bytes())
    elif _is_a(source, "pandas", "DataFrame"):
        yield _table(*_pandas_cells(source))
    elif _is_a(source, "polars", "DataFrame") or _is_a(source, "polars", "LazyFrame"):
        frame = source.lazy().collect()
        yield _table([frame.columns], frame.iter_rows())
    elif _is_document(source):
        yield _documents([source])
    elif isinstance(source, Mapping) and _are_columns(source.values()):
        yield _table([list(source)], zip(*source.values(), strict=True))
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes | io.IOBase):
        yield from _files_in(list(source))
    else:
        wanted = "Give a path, a list of rows, a dict of columns of one length, a pandas or Polars frame, or a document"
        raise Invalid({"source": f"{wanted}. This is of the type {type(source).__name__}."})


def _files_in(items: list[Any]) -> Iterator[File]:
    if not items:
        return
    if all(map(_is_document, items)):
        yield _documents(items)
    elif all(type(item) in (list, tuple) for item in items) and all(isinstance(cell, str) for cell in items[0]):
        yield _table(items[:1], items[1:])
    elif _as_row(items[0]) is None:
        yield from chain.from_iterable(map(_files, items))
    else:
        rows = [row for row in map(_as_row, items) if row is not None]
        if len(rows) < len(items):
            raise Invalid({"source": "This list mixes rows with other things. Put the rows in a list of their own."})
        headings = list(dict.fromkeys(chain.from_iterable(rows)))
        yield _table([headings], (map(row.get, headings) for row in rows))


def _is_a(value: object, library: str, kind: str) -> bool:
    """Whoever holds a frame has imported its library, so this need not."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def _is_document(value: object) -> bool:
    return isinstance(value, Mapping) and "hypotheses" in value


def _are_columns(values: Collection[Any]) -> bool:
    are_lists = all(isinstance(each, Sized) and not isinstance(each, str | Mapping) for each in values)
    return are_lists and len(set(map(len, values))) == 1


def _as_row(value: Any) -> Mapping[Any, Any] | None:
    """A mapping, a named tuple or a dataclass, by its keys. None for anything else."""
    if isinstance(value, Mapping):
        return None if _is_document(value) else value
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else None


def _pandas_cells(frame: Any) -> tuple[list[list[Any]], Iterable[Iterable[Any]]]:
    """Its rows of headings, and its rows. An index is a column like any other, unless it merely numbers the rows."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    headings = [list(frame.columns.get_level_values(level)) for level in range(frame.columns.nlevels)]
    return headings, frame.to_numpy(object, na_value=None).tolist()


def _table(headings: list[list[Any]], rows: Iterable[Iterable[Any]]) -> File:
    """As CSV, so that a frame means just what its file would. Python writes a float with every digit."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows(headings)
    writer.writerows(map(_cell, row) for row in rows)
    return File("table.csv", text.getvalue().encode("utf-8-sig"))


def _cell(value: Any) -> Any:
    """A missing value is a blank. A whole number stays one, though a gap in its column has made it a float."""
    if type(value) is str:
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else repr(float(value)).removesuffix(".0")
    # The missing values of NumPy and pandas, which have several types.
    return None if str(value) in ("nan", "NaT", "<NA>") else value


def _documents(documents: list[Any]) -> File:
    return File("scenario.json", json.dumps(documents, default=plain).encode())


def plain(value: Any) -> Any:
    """NumPy's values as Python's, and dates and the like as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
