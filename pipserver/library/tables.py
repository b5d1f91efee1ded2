"""Tables of results, which a data frame takes as they are and a notebook can show."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from pipserver.notation.display import columns, count
from pipserver.notation.excerpts import shorten

MOST_SHOWN = 20  # rows


class Table(dict[str, list[Any]]):
    """A list for each column, by its heading: `pandas.DataFrame(table)` and `polars.DataFrame(table)` both take it."""

    @classmethod
    def of(cls, headings: Iterable[str], rows: Sequence[Sequence[Any]]) -> "Table":
        return cls({heading: [row[place] for row in rows] for place, heading in enumerate(headings)})

    @classmethod
    def of_records(cls, records: Sequence[Mapping[str, Any]]) -> "Table":
        return cls({heading: [record[heading] for record in records] for heading in (records[0] if records else ())})

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each row by the headings."""
        return [dict(zip(self, row, strict=True)) for row in zip(*self.values(), strict=True)]

    def __repr__(self) -> str:
        return f"{columns(self._shown())}\n{self._size()}".lstrip()

    def _repr_html_(self) -> str:
        return f"{html_table(self._shown())}<p>{self._size()}</p>"

    def _shown(self) -> list[Sequence[str]]:
        """The headings and the first rows, without the columns that hold nothing."""
        filled = {heading: cells for heading, cells in self.items() if any(cell is not None for cell in cells)}
        return [list(filled), *zip(*(map(_text, cells[:MOST_SHOWN]) for cells in filled.values()), strict=True)]

    def _size(self) -> str:
        size = len(next(iter(self.values()), ()))
        return f"The first {MOST_SHOWN} of {count(size, 'row')}." if size > MOST_SHOWN else f"{count(size, 'row')}."


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row holds the headings."""

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    return (
        f"<table><thead>{line('th', rows[0])}</thead><tbody>{''.join(line('td', r) for r in rows[1:])}</tbody></table>"
    )


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.6g}"
    return "" if cell is None else shorten(" ".join(str(cell).split()), 60)
