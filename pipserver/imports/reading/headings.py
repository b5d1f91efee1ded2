"""Which row of a sheet holds the headings, and what each one means."""

import re
from collections.abc import Sequence
from typing import Any

INSTRUCTIONS = "How to fill this in"  # the template's sheet of prose, which is never read

RATIO_UNITS = {"lr": "{}", "ln_lr": "ln {}", "log10_lr": "log10 {}", "db": "{} dB"}
ABOUT_DATUM = ("scenario", "datum", "description", "source", "datum_time", "reliability", "given")
ABOUT_ESTIMATE = ("analyst", "repeat", "kind", "blind", "time", "note", "reason")
ABOUT_RATIO = ("hypothesis", "versus", *RATIO_UNITS, "true_lr", "true_lr_low", "true_lr_high")

_NAMES = {name.replace("_", ""): name for name in (*ABOUT_DATUM, *ABOUT_ESTIMATE, *ABOUT_RATIO)}
# These count only where the column's own name is absent.
_OTHER_NAMES = {
    "likelihoodratio": "lr",
    "likelihoodratiolr": "lr",
    "lnlikelihoodratio": "ln_lr",
    "log10likelihoodratio": "log10_lr",
    "decibels": "db",
    "vs": "versus",
    "item": "datum",
    "evidence": "datum",
    "notes": "note",
}
_LOG_OF_NO_BASE = ("loglr", "llr", "loglikelihoodratio")


def meanings(headings: Sequence[Any]) -> list[str | None]:
    """The column of the estimate table that each heading names, if any."""
    squeezed = [_squeezed(heading) for heading in headings]
    named = [_NAMES.get(heading) for heading in squeezed]
    others = {other: name for other, name in _OTHER_NAMES.items() if name not in named}
    return [name or others.get(heading) for name, heading in zip(named, squeezed, strict=True)]


def is_log_of_no_base(heading: str) -> bool:
    return _squeezed(heading) in _LOG_OF_NO_BASE


def likeness(row: Sequence[Any]) -> tuple[int, bool]:
    """How like the headings a row is. A title that reads “Evidence” loses to a row of several cells."""
    names = set(meanings(row)) - {None}
    return (len(names), sum(map(bool, row)) > 1) if "datum" in names or len(names) > 1 else (0, False)


def find_headings(rows: Sequence[Sequence[Any]]) -> int | None:
    scores = [likeness(row) for row in rows]
    return scores.index(max(scores)) if scores and max(scores)[0] else None


def _squeezed(heading: Any) -> str:
    return re.sub(r"[\W_]", "", heading[:100].casefold()) if isinstance(heading, str) else ""
