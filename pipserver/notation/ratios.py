"""Likelihood ratios as people type them. Forms, the API and files all come through here."""

import math
import re
import unicodedata
from typing import Literal

DecimalMark = Literal[".", ","]

LARGEST_LOG = math.log(1e30) * (1 + 1e-14)  # the slack lets `300 dB` and `1e-30` in, whichever way they round
LONGEST_RATIO = 80

LOG_UNITS = {"ln": 1.0, "log10": math.log(10), "db": math.log(10) / 10}
_EXAMPLES = "Write a ratio such as 4, 4:1, 1/4 or 6 dB."

_DASHES = str.maketrans({"−": "-", "–": "-", "‐": "-", "⁄": "/", "∶": ":", "’": "'"})
_LOG = re.compile(r"(?P<unit>ln|log10)(?: |(?=[+-]))(?P<value>.+)|(?P<decibels>.+?) ?db")
_ODDS = re.compile(r"(.+?) ?(?::|/| to ) ?(.+)")
_ORDINARY = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_NUMBER = re.compile(r"([+-]?) ?([0-9.,][0-9., ']*)(e[+-]?[0-9]+)?")
_DIGITS = {
    mark: re.compile(
        rf"(?=.*[0-9])(?:[0-9]*|[1-9][0-9]{{0,2}}([{other} '])[0-9]{{3}}(?:\1[0-9]{{3}})*)(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}


class AmbiguousNumber(ValueError):
    """`1,000` is a thousand to some and one to others. `readings` spells each out, the larger number first."""

    def __init__(self, text: str, readings: tuple[str, str]) -> None:
        super().__init__(f"“{text}” could mean {readings[0]} or {readings[1]}. Write it one of those ways.")
        self.readings = readings


def parse_ratio(text: str, *, decimal: DecimalMark | None = None) -> float:
    """The natural log of a ratio written as `4`, `4:1`, `1/4`, `2,5`, `6 dB`, `ln -1.47` or `log10 0.5`.

    `decimal` is the writer's decimal mark. It matters only where the text alone does not tell.
    """
    text = _one_line(text)
    try:
        return _log_of(_plain(text), text, decimal)
    except AmbiguousNumber:
        raise AmbiguousNumber(text, (_respelt(text, "."), _respelt(text, ","))) from None


def as_typed(text: str, *, decimal: DecimalMark | None = None) -> str:
    """The text to store for a valid ratio: on one line, and giving the same log without `decimal`."""
    text = _one_line(text)
    if decimal and any(_could_be_either(number[2].strip()) for number in _NUMBER.finditer(_plain(text))):
        return _respelt(text, decimal)
    return text


def parse_number(text: str, *, decimal: DecimalMark | None = None) -> float:
    """A finite number of either sign, such as a prior or a likelihood. `40%` is 0.4."""
    text = _one_line(text)
    plain = _plain(text)
    if plain.endswith("%"):
        return _number(plain[:-1].strip(), text, decimal, "Write a number such as 40%.") / 100
    return _number(plain, text, decimal, "Write a number such as 0.4.")


def decimal_marks(text: str) -> set[DecimalMark]:
    """The decimal marks that `text` proves its writer to use: `2,5` and `1.000.000` both prove a comma."""
    marks: set[DecimalMark] = set()
    for number in _NUMBER.finditer(_plain(text).removeprefix("log10")):
        if len(possible := _possible_marks(number[2].strip())) == 1:
            marks.add(possible[0])
    return marks


def _log_of(plain: str, text: str, decimal: DecimalMark | None) -> float:
    if log := _LOG.fullmatch(plain):
        value = _number(log["value"] or log["decibels"], text, decimal, "A log is a number such as -1.47.")
        ln = value * LOG_UNITS[log["unit"] or "db"]
        if abs(ln) > LARGEST_LOG:
            raise ValueError(
                f"“{text}” is out of range: ratios run from 1e-30 to 1e30. "
                "If it is a code for a missing value, leave it blank."
            )
        return ln + 0.0  # never -0.0
    if plain.startswith("log"):
        raise ValueError(f"“{text}” does not say which base. Write ln 1.5 or log10 0.65.")
    if plain.endswith("%"):
        raise ValueError(f"“{text}” is a probability, not a ratio of two. {_EXAMPLES}")

    odds = _ODDS.fullmatch(plain)
    above, below = (_number(side, text, decimal, _EXAMPLES) for side in (odds.groups() if odds else (plain, "1")))
    if above < 0 or below < 0:
        raise ValueError(
            f"“{text}” is negative, and a ratio never is. If it is a log, say which: ln -1.47, log10 -0.64 or -6.4 dB."
        )
    if above == 0 or below == 0:
        raise ValueError(
            f"“{text}” would rule a hypothesis out for good, whatever came later. "
            "Give a ratio above zero, such as 1/1000."
        )
    ln = math.log(above) - math.log(below)
    if abs(ln) > LARGEST_LOG:
        raise _out_of_range(text)
    return ln


def _number(plain: str, text: str, decimal: DecimalMark | None, hint: str) -> float:
    if decimal != "," and _ORDINARY.fullmatch(plain):  # nearly all are, and need none of the care below
        return float(plain)
    if plain.lstrip("+-") in ("inf", "infinity", "∞"):
        raise ValueError(f"“{text}” is infinite, and no evidence is that certain. Give a finite number.")
    number = _NUMBER.fullmatch(plain)
    marks = _possible_marks(number[2]) if number else []
    if not number or not marks:
        raise ValueError(f"“{text}” is not a number. {hint}" if text else f"This is blank. {hint}")
    sign, digits, exponent = number.groups("")
    if decimal is None and "," in digits and len(marks) == 2:
        raise AmbiguousNumber(text, (_respelt(text, "."), _respelt(text, ",")))
    value = float(sign + _with_point(digits, decimal if decimal in marks else marks[0]) + exponent)
    if math.isinf(value) or (value == 0 and digits.strip("0., '")):
        raise _out_of_range(text)
    return value


def _out_of_range(text: str) -> ValueError:
    return ValueError(f"“{text}” is out of range. Give a value from 1e-30 to 1e30.")


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > LONGEST_RATIO:
        raise ValueError(f"This has {len(text):,} characters; the limit for a number is {LONGEST_RATIO}.")
    return text


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Normalising would run `10²` together as 102, and `1½` as 11/2.
    kept = (c if unicodedata.category(c) == "No" and len(text) > 1 else unicodedata.normalize("NFKC", c) for c in text)
    return "".join(kept).translate(_DASHES).lower()


def _possible_marks(digits: str) -> list[DecimalMark]:
    marks: tuple[DecimalMark, ...] = (".", ",")
    return [mark for mark in marks if _DIGITS[mark].fullmatch(digits)]


def _could_be_either(digits: str) -> bool:
    return ("," in digits or "." in digits) and len(_possible_marks(digits)) == 2


def _with_point(digits: str, mark: str | None) -> str:
    return "".join("." if c == mark else c for c in digits if c.isdigit() or c == mark)


def _respelt(text: str, decimal: DecimalMark) -> str:
    """`text` with each number that could be read two ways written so that it cannot."""
    return re.sub(
        "[0-9][0-9.,]*",
        lambda digits: _with_point(digits[0], decimal) if _could_be_either(digits[0]) else digits[0],
        text if text.isascii() else _plain(text),
    )
