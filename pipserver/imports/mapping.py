"""What each column and row of a table means. The importer guesses, shows its guess, and lets the user overrule it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pipserver.errors import Invalid
from pipserver.imports.messages import quoted
from pipserver.notation.names import LONGEST_NAME, clean_name, name_key
from pipserver.notation.ratings import Scale, parse_step

# How a cell of each column of ratios is written out for `parse_ratio`.
RATIO_UNITS = {"lr": "{}", "ln_lr": "ln {}", "log2_lr": "log2 {}", "log10_lr": "log10 {}", "db": "{} dB"}
LIKELIHOOD, RATING, IGNORE, UNCLEAR = "likelihood", "rating", "ignore", "unclear"

# Every role that a column can have, in words for the preview.
ROLES = {
    IGNORE: "Ignored",
    "scenario": "The scenario",
    "datum": "The datum",
    "analyst": "The analyst",
    "hypothesis": "The hypothesis that the ratio is for",
    "versus": "The hypothesis that it is against",
    "lr": "The ratio",
    "ln_lr": "The natural log of the ratio",
    "log2_lr": "The ratio in bits",
    "log10_lr": "The base-10 log of the ratio",
    "db": "The ratio in decibels",
    LIKELIHOOD: "The likelihood",
    RATING: "The ACH rating",
    "true_lr": "The known ratio",
    "true_lr_low": "The known ratio's lower end",
    "true_lr_high": "The known ratio's upper end",
    "description": "The datum's description",
    "source": "The datum's source",
    "reliability": "The source's reliability",
    "given": "The datum that this one is judged beside",
    "datum_time": "The datum's time",
    "time": "The time",
    "repeat": "The repeat's number",
    "kind": "The kind of estimate",
    "blind": "Whether it was blind",
    "note": "The note",
    "reason": "The reason for a change",
}

EVIDENCE, PRIORS = "evidence", "priors"
ROW_ROLES = {EVIDENCE: "Evidence", IGNORE: "Left out", PRIORS: "The priors"}

HOW_TO_ANSWER = " Answer with the option "  # the page leaves out what follows, since it has its own controls

_NAME = r'("(?:[^"]|"")+"|.+?)'
_MEANING = re.compile(rf"(\w+)(?: of {_NAME}(?: vs {_NAME})?)?(?: by {_NAME})?")
_PLACE = re.compile(r"(?:(\d{1,4}):)?(#?)(\d{1,9})(?:-(\d{1,9}))?")


class Meaning(NamedTuple):
    """Written as `datum`, `lr by ann`, `likelihood of arson` or `db of arson vs accident by ann`."""

    role: str
    hypothesis: str = ""  # for a column that is about one hypothesis, or one pair
    versus: str = ""
    analyst: str = ""  # for a column that is one person's

    @classmethod
    def parse(cls, text: str) -> "Meaning":
        found = _MEANING.fullmatch(" ".join(text.split())) if len(text) < 4 * LONGEST_NAME else None
        if not found or found[1].lower() not in ROLES:
            raise ValueError(f"{quoted(text)} is no meaning. Choose from {', '.join(ROLES)}.")
        meaning = cls(found[1].lower(), *map(_unquoted, found.groups("")[1:]))
        if meaning.role in RATIO_UNITS:
            complete = bool(meaning.hypothesis) == bool(meaning.versus)
        else:
            complete = not meaning.versus and (meaning.role in (LIKELIHOOD, RATING) or not meaning.hypothesis)
        if not complete:
            raise ValueError(f"{quoted(text)} is no meaning. Write “likelihood of A” or “lr of A vs B”.")
        return meaning

    @property
    def words(self) -> str:
        names = zip(("of", "vs", "by"), self[1:], strict=True)
        return " ".join([self.role, *(f"{word} {_in_quotes(name)}" for word, name in names if name)])

    @property
    def says(self) -> str:
        if self.role == UNCLEAR:
            return "Unclear"
        about = f" of {self.hypothesis} to {self.versus}" if self.versus else f" if {self.hypothesis}"
        return ROLES[self.role] + about * bool(self.hypothesis) + f", by {self.analyst}" * bool(self.analyst)

    @property
    def holds_values(self) -> bool:
        return self.role in RATIO_UNITS or self.role in (LIKELIHOOD, RATING)


class Place(NamedTuple):
    """Some columns or rows: by heading or datum, or by number."""

    name: str = ""
    numbers: range = range(0)  # of columns from 1, or of the file's lines
    table: int = 0  # from 1, in an import of several; 0 for any

    @classmethod
    def parse(cls, text: str, *, of_columns: bool) -> "Place":
        """`Weight` or `#3` for a column; `Total`, `7` or `7-9` for rows. `2:7` is in the second table."""
        found = _PLACE.fullmatch(text.strip())
        if not found or bool(found[2]) != of_columns:
            return cls(name_key(_unquoted(text.strip())))
        return cls("", range(int(found[3]), int(found[4] or found[3]) + 1), int(found[1] or 0))

    def __str__(self) -> str:
        return quoted(self.name) if self.name else f"number {self.numbers.start}"


@dataclass(frozen=True)
class Choices:
    """Where the user overrules the guess. A later choice wins."""

    columns: Mapping[Place, Meaning] = field(default_factory=dict)
    rows: Mapping[Place, str] = field(default_factory=dict)
    scale: Scale = field(default_factory=dict)

    @classmethod
    def from_words(cls, columns: Iterable[str] = (), rows: Iterable[str] = (), scale: Iterable[str] = ()) -> "Choices":
        """From the options, such as `Weight=ignore`, `Prior=priors` and `CC=10`."""
        option = "column"
        try:
            meanings = {Place.parse(at, of_columns=True): Meaning.parse(to) for at, to in map(_sides, columns)}
            option = "row"
            roles = {Place.parse(at, of_columns=False): _row_role(to) for at, to in map(_sides, rows)}
            option = "scale"
            steps = (step for text in scale for step in re.split(r"[,;](?=[^,;=]+=)", text))
            return cls(meanings, roles, dict(parse_step(*_sides(step)) for step in steps))
        except ValueError as fault:
            raise Invalid({option: str(fault)}) from None

    def __bool__(self) -> bool:
        return bool(self.columns or self.rows or self.scale)

    def then(self, later: "Choices") -> "Choices":
        return Choices({**self.columns, **later.columns}, {**self.rows, **later.rows}, {**self.scale, **later.scale})

    def as_words(self) -> dict[str, list[str]]:
        """What `from_words` takes, for choices of columns by number and of rows by name."""
        return {
            "columns": [f"#{place.numbers.start}={meaning.words}" for place, meaning in self.columns.items()],
            "rows": [f"{_in_quotes(place.name, always=True)}={role}" for place, role in self.rows.items()],
            "scale": [f"{step}={value}" for step, value in self.scale.items()],
        }


def parse_pair(text: str) -> tuple[str, str]:
    """The two hypotheses of `arson vs accident`."""
    if not (found := re.fullmatch(rf"(?i){_NAME} (?:vs\.?|versus) {_NAME}", " ".join(text.split()))):
        raise Invalid({"pair": "Name two hypotheses, as in “arson vs accident”."})
    return clean_name(_unquoted(found[1]), "pair"), clean_name(_unquoted(found[2]), "pair")


def _sides(text: str) -> tuple[str, str]:
    """Either side of the `=` that a role follows. Headings and names may hold that sign too."""
    roles = "|".join([*ROLES, *ROW_ROLES])
    found = re.fullmatch(rf"(?is)(.+?)= *((?:{roles})(?: .*)?)", text) or re.fullmatch("(?s)(.+)=(.*)", text)
    if not found:
        raise ValueError(f"{quoted(text)} lacks an =, as in “Weight=ignore” or “CC=10”.")
    return found[1].strip(), found[2].strip()


def _row_role(text: str) -> str:
    if text.lower() not in ROW_ROLES:
        raise ValueError(f"{quoted(text)} is no meaning of a row. Choose from {', '.join(ROW_ROLES)}.")
    return text.lower()


def _in_quotes(name: str, *, always: bool = False) -> str:
    return '"' + name.replace('"', '""') + '"' if always or re.search(r'"|\b(?:of|vs|by)\b', name) else name


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if len(name) > 2 and name[0] == name[-1] == '"' else name
