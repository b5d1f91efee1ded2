"""How a table was understood, for the user to check: each column's meaning, and its rows read back as sentences."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from pipserver.imports.mapping import Choices, Meaning
from pipserver.notation.ratings import Scale


class ColumnTaken(NamedTuple):
    heading: str
    sample: str  # its first few values
    meaning: Meaning
    guess: Meaning
    offers: list[Meaning]  # what else it could mean

    @property
    def offers_in_words(self) -> list[tuple[str, str]]:
        return [(offer.words, offer.says) for offer in self.offers]


class RowSetAside(NamedTuple):
    """A row that is not evidence, or was thought not to be."""

    line: int
    datum: str
    role: str
    why: str


class ReadBack(NamedTuple):
    line: int
    sentence: str
    strength: float  # the log of the largest ratio that the row states or implies


@dataclass(frozen=True)
class Understood:
    label: str  # blank for an import's only table
    columns: list[ColumnTaken]
    set_aside: list[RowSetAside]
    scale: Scale  # the steps that the table has a use for
    read_back: list[ReadBack]  # the strongest rows, in that order
    rated: int  # how many rows could be read back
    headings_key: str  # equal for tables with the same headings
    to_remember: Choices | None  # None if it is what is remembered already

    def as_json(self) -> dict[str, Any]:
        return {
            "table": self.label,
            "columns": [{"heading": each.heading, "meaning": each.meaning.words} for each in self.columns],
            "set_aside": [row._asdict() for row in self.set_aside],
            "scale": dict(self.scale),
            "read_back": [{"line": row.line, "sentence": row.sentence} for row in self.read_back],
        }
