"""Fitting text into a width. The server has no fonts, so widths are estimated from those of Helvetica."""

import re
import unicodedata
from functools import lru_cache

SIZE = 13  # of all text, in pixels
LINE = 17

_EMS = {
    **dict.fromkeys("ijl'’", 0.24),
    **dict.fromkeys(" .,:;!/ftI", 0.29),
    **dict.fromkeys("r-()“”⁰¹²³⁴⁵⁶⁷⁸⁹", 0.38),
    **dict.fromkeys("cksvxyz", 0.51),
    **dict.fromkeys("abdeghnopqu0123456789", 0.57),
    **dict.fromkeys("mwMW%@…—", 0.95),
}
_PLAIN, _BOLD = 1.09, 1.23  # with room for the wider fonts that stand in where Helvetica is missing
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    return " ".join(_NOT_IN_XML.sub(" ", text).split())


@lru_cache(maxsize=2048)
def width_of(text: str, bold: bool = False) -> float:
    return SIZE * (_BOLD if bold else _PLAIN) * sum(_EMS.get(letter) or _ems(letter) for letter in text)


def fit(text: str, room: float, bold: bool = False) -> str:
    """One line, which ends in an ellipsis if it was cut."""
    text = one_line(text)
    if width_of(text, bold) <= room:
        return text
    return text[: _letters_in(text, room - width_of("…", bold), bold)].rstrip() + "…"


def wrap(text: str, room: float, most_lines: int, bold: bool = False) -> list[str]:
    """It breaks within a word only where it must, since a name or a whole language may have no spaces."""
    lines: list[str] = []
    rest = one_line(text)
    if width_of(rest, bold) <= room:
        return [rest]
    while len(lines) < most_lines - 1 and width_of(rest, bold) > room:
        letters = _letters_in(rest, room, bold)
        space = rest.rfind(" ", 0, letters + 1)
        end = space if space > 0 else letters
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines, fit(rest, room, bold)]


def _letters_in(text: str, room: float, bold: bool) -> int:
    for count, letter in enumerate(text):
        room -= width_of(letter, bold)
        if room < 0:
            return count
    return len(text)


def _ems(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.25 if unicodedata.category(letter) == "So" else 1  # emoji, or East Asian script
    return 0.76 if letter.isupper() else 0.65
