"""What is wrong with an import, or worth knowing about it, and where in which file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from pipserver.errors import Invalid
from pipserver.notation.names import name_key

MOST_ERRORS = 50


@dataclass(frozen=True)
class Origin:
    """A file or sheet, with its own way of naming a row and its own spelling of each column."""

    label: str = ""  # blank when the import has no other
    headings: Mapping[str, str] = field(default_factory=dict)
    place: Callable[[int], str] = "line {}".format

    def cite(self, line: int | None = None, column: str = "") -> str:
        heading = self.headings.get(column, column)
        parts = (self.label, self.place(line) if line else "", heading and f"column {heading}")
        return ", ".join(filter(None, parts)) or "file"


class Messages:
    """Errors are collected, not raised, so that one attempt shows all that needs mending."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._errors: list[tuple[str, int, str, str]] = []
        self._unlisted = 0

    @property
    def failed(self) -> bool:
        return bool(self._errors)

    def error(self, origin: Origin, line: int | None, column: str, message: str) -> None:
        self._errors.append((origin.label, line or 0, origin.cite(line, column), message))
        if len(self._errors) >= 20 * MOST_ERRORS:
            self.refuse_if_failed()

    def unlisted(self, errors: int) -> None:
        self._unlisted += max(errors, 0)

    def notice(self, message: str, origin: Origin | None = None) -> None:
        self.notices.append(f"{origin.label}: {message}" if origin and origin.label else message)

    def refuse_if_failed(self) -> None:
        if not self._errors:
            return
        errors = sorted(dict.fromkeys(self._errors), key=lambda error: error[:2])
        fields: dict[str, str] = {}
        for _, _, where, message in errors[:MOST_ERRORS]:
            fields[where] = f"{fields[where]} {message}" if where in fields else message
        if more := len(errors[MOST_ERRORS:]) + self._unlisted:
            fields["further errors"] = f"At least {more:,} more are not listed."
        raise Invalid(fields)


def nearest(name: str, names: Iterable[str], *, at_least: int = 0) -> str | None:
    """The one of `names` most like `name`, if it is `at_least` that many percent alike."""
    from rapidfuzz import fuzz, process  # large, and seldom needed

    match = process.extractOne(name, list(names), scorer=fuzz.ratio, processor=name_key, score_cutoff=at_least)
    return match[0] if match else None


def quoted(text: object) -> str:
    text = " ".join(str(text).split())
    return f"“{text if len(text) <= 60 else text[:59] + '…'}”"


def listed(names: Iterable[object], most: int = 8) -> str:
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
