"""What someone hands in, and what it says once read. Nothing here knows the database."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipserver.errors import Invalid
from pipserver.imports.columns import Column, Indices, Mask, first_filled
from pipserver.imports.mapping import IGNORE, Choices, parse_pair
from pipserver.imports.messages import MOST_ERRORS, Messages, Origin, quoted
from pipserver.imports.understood import Understood
from pipserver.indicators.stating import Stated
from pipserver.notation.names import LONGEST_NAME, clean_name, tidy
from pipserver.notation.ratios import DecimalMark
from pipserver.notation.times import parse_zone

FORMATS = ("csv", "tsv", "xlsx", "json", "toml")
DECIMALS: dict[str, DecimalMark] = {"point": ".", "comma": ","}
DATES = {"day-first": True, "month-first": False}
NONE_OF_THESE, NEVER_KNOWN = "none of these", "never known"  # the outcomes that are no hypothesis

Progress = Callable[[str, int, int], None]  # the stage, how much of it is done, and out of how much


def no_progress(stage: str, done: int, total: int) -> None:
    """For imports that nobody watches."""


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes

    @classmethod
    def named(cls, name: str | None, content: bytes) -> "Upload":
        """With a name that is fit for the trail, whatever a client or a file system gave."""
        printable = "".join(c if c.isprintable() else " " for c in (name or "")[-LONGEST_NAME:])
        return cls(tidy(printable) or "upload", content)


@dataclass(frozen=True)
class Options:
    """What the files themselves leave open."""

    scenario: str = ""
    analyst: str = ""
    amend: bool = False
    decimal: DecimalMark | None = None
    day_first: bool | None = None
    zone: tzinfo = UTC
    format: str = ""
    pair: tuple[str, str] | None = None  # the hypotheses, for ratios that name none
    choices: Choices = field(default_factory=Choices)
    afresh: bool = False  # without the choices that were made for the last file with these headings
    playbook: str = ""  # the files are tables of its cases

    @classmethod
    def from_words(
        cls,
        scenario: str | None = None,
        analyst: str | None = None,
        amend: bool = False,
        decimal: str | None = None,
        dates: str | None = None,
        zone: str | None = None,
        format: str | None = None,
        pair: str | None = None,
        column: Iterable[str] = (),
        row: Iterable[str] = (),
        leave_out: Iterable[str] = (),
        scale: Iterable[str] = (),
        afresh: bool = False,
        playbook: str | None = None,
    ) -> "Options":
        """The options as the command, the form and the API all name them."""
        for field_name, given, choices in (
            ("decimal", decimal, DECIMALS),
            ("dates", dates, DATES),
            ("format", format, FORMATS),
        ):
            if given and given not in choices:
                raise Invalid({field_name: f"Choose from {', '.join(choices)}."})
        try:
            time_zone = parse_zone(zone) if zone else UTC
        except ValueError as unknown:
            raise Invalid({"zone": str(unknown)}) from None
        return cls(
            clean_name(scenario, "scenario") if scenario else "",
            clean_name(analyst, "analyst") if analyst else "",
            amend,
            DECIMALS.get(decimal or ""),
            DATES.get(dates or ""),
            time_zone,
            format or "",
            parse_pair(pair) if pair else None,
            Choices.from_words(column, [*(f"{place}={IGNORE}" for place in leave_out), *row], scale),
            afresh,
            clean_name(playbook, "playbook") if playbook else "",
        )


@dataclass(frozen=True)
class Ratios:
    """A ratio for each row, or a blank."""

    typed: Column
    ln: NDArray[np.float64]

    @classmethod
    def blank(cls, rows: int) -> "Ratios":
        return cls(Column.repeating("", rows), np.broadcast_to(0.0, rows))

    @classmethod
    def joined(cls, parts: Sequence["Ratios"]) -> "Ratios":
        return cls(Column.joined([part.typed for part in parts]), np.concatenate([[], *(part.ln for part in parts)]))

    @property
    def filled(self) -> Mask:
        return self.typed.filled

    def take(self, rows: Indices | Mask) -> "Ratios":
        return Ratios(self.typed.take(rows), self.ln[rows])

    def otherwise(self, other: "Ratios") -> "Ratios":
        return Ratios(self.typed.otherwise(other.typed), np.where(self.filled, self.ln, other.ln))


@dataclass(frozen=True)
class Rows:
    """The long table, which every layout becomes. A row with no ratio only names a datum."""

    origin: Indices  # into Submission.origins
    line: Indices
    scenario: Column
    datum: Column
    description: Column
    source: Column
    datum_time: Column
    analyst: Column
    repeat: Column
    kind: Column
    blind: Column
    time: Column
    note: Column
    reason: Column
    hypothesis: Column
    versus: Column
    lr: Ratios
    true_lr: Ratios
    true_lr_low: Ratios  # the known ratio's 95% interval: both ends or neither
    true_lr_high: Ratios
    reliability: Column  # of the row's source: above 0 and at most 1, or an Admiralty grade from A to F
    given: Column  # the name of the datum that this one is judged beside

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        def join(name: str, kind: Any) -> Any:
            pieces = [getattr(part, name) for part in parts]
            return kind.joined(pieces) if kind in (Column, Ratios) else np.concatenate([np.empty(0, int), *pieces])

        return parts[0] if len(parts) == 1 else cls(*(join(each.name, each.type) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.line)

    def take(self, rows: Indices) -> "Rows":
        return Rows(*(getattr(self, each.name).take(rows) for each in fields(self)))


@dataclass(frozen=True)
class IndicatorGiven:
    stated: Stated
    cite: Callable[[str], str]  # where in its file a field such as `sensitivity` stands
    result: str = ""  # how it turned out, if a table says


@dataclass(frozen=True)
class Document:
    """A scenario document without its data and estimates, which are among the rows."""

    origin: Origin
    name: str
    hypotheses: list[dict[str, Any]]  # none, if it is for a scenario that has them already
    description: str = ""
    model: dict[str, float | None] = field(default_factory=dict)
    decisions: list[dict[str, Any]] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    stands_alone: bool | None = None  # None where the document does not say
    outcome: str = ""  # a hypothesis, NONE_OF_THESE or NEVER_KNOWN
    groups: list[dict[str, Any]] = field(default_factory=list)  # each has a `label`, and `data` by name
    sources: list[dict[str, Any]] = field(default_factory=list)  # each has a `name`, `reliability` and `description`
    indicators: list[IndicatorGiven] = field(default_factory=list)
    findings: dict[str, str] = field(default_factory=dict)  # results, by their indicators' names


@dataclass(frozen=True)
class Submission:
    documents: list[Document]
    rows: Rows
    origins: list[Origin]
    messages: Messages
    readings: list[str] = field(default_factory=list)  # how the files were read, where the trail should say so
    tables: list[Understood] = field(default_factory=list)
    zone: tzinfo = UTC  # of its times that name none

    def cite(self, row: int) -> str:
        return self.origins[self.rows.origin[row]].cite(int(self.rows.line[row]))

    def error(self, row: int, column: str, message: str) -> None:
        self.messages.error(self.origins[self.rows.origin[row]], int(self.rows.line[row]), column, message)

    def agreed(self, name: str, groups: Indices, size: int, rows: Indices | None = None) -> Column:
        """For each group of rows, the one value that they give in a column. Rows that give another are errors."""
        rows = np.arange(len(self.rows)) if rows is None else rows
        column: Column = getattr(self.rows, name).take(rows)
        agreed = first_filled(column, groups, size)
        differing = np.flatnonzero(column.filled & (column.codes != agreed.codes[groups]))
        said = dict(zip(rows[differing[:MOST_ERRORS]].tolist(), groups[differing].tolist(), strict=False))
        self.errors(
            rows[differing],
            name,
            lambda row: (
                f"An earlier row gives {quoted(agreed[said[row]])} for this. Make them agree, or leave one blank."
            ),
        )
        return agreed

    def errors(self, rows: Iterable[int] | Indices, column: str, explain: Callable[[int], str]) -> None:
        rows = np.asarray(rows, int)
        for row in rows[:MOST_ERRORS].tolist():
            self.error(row, column, explain(row))
        self.messages.unlisted(len(rows) - MOST_ERRORS)
