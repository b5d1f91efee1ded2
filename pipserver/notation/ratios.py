"""Likelihood ratios as people type them. Forms, the API and files all come through here."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Literal, NamedTuple

DecimalMark = Literal[".", ","]

LARGEST_RATIO = 1e100
LARGEST_LOG = math.log(LARGEST_RATIO) * (1 + 1e-14)  # the slack lets `1000 dB` in, whichever way it rounds
LARGEST_LIKELY_LOG = math.log(1e30)
RANGE = "from 1e-100 to 1e100"
LONGEST_RATIO = 80

LOG_UNITS = {"ln": 1.0, "log2": math.log(2), "log10": math.log(10), "db": math.log(10) / 10}
_EXAMPLES = "Write a ratio such as 4, 4:1, 1/4 or 6 dB."

_DASHES = str.maketrans({"−": "-", "–": "-", "‐": "-", "⁄": "/", "∶": ":", "’": "'", "×": "x", "·": "x"})
_RAISED = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_RAISED_POINT = re.compile(r"(?<=[0-9])·(?!10 ?(?:\^|\*\*))([0-9]+)")  # as in 3·4, but 3·10^8 is a product
_LOG = re.compile(r"(?P<unit>ln|log2|log10)(?: |(?=[+-]))(?P<value>.+)|(?P<decibels>.+?) ?db")
_ODDS = re.compile(r"(.+?) ?(?::|/| to ) ?(.+)")
_TIMES = re.compile(
    r"x ?(?P<after>.+)|(?P<before>.+?) ?(?:x|times|-?fold)(?: likelier| (?:as|more|(?P<less>less)) likely)?"
)
_SHARE = re.compile(r"(.+?) ?(?:/| in | out of | of ) ?(.+)")
_A_CHANCE = re.compile(r"%|\b(in|of)\b", re.IGNORECASE)
_BOUND = re.compile(r"[<>≤≥]|(?:over|under|at least|at most|more than|less than|up to) ")
_RANGE = re.compile(r"[0-9.,]+ ?%? ?[-—] ?[0-9.,]+")
_POWER_OF_TEN = re.compile(r"(?:(.+?) ?[x*] ?)?10 ?(?:\^|\*\*) ?\(?([+-]?[0-9]{1,4})\)?")
_INTERVAL = re.compile(
    r"(?i)(?P<ratio>.+?) ?[(\[] ?(?:(?P<level>[0-9.]+) ?% ?)?(?:CI)?[:,]? ?"
    r"(?P<low>.+?) ?(?:(?<![e^(])[-–—−]| to |;|, |(?<=[.·]\d),|(?<=[.·]\d\d),) ?(?P<high>.+?) ?[)\]]"
)
_SMALL_WORDS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9}
_SMALL_WORDS |= {"ten": 10, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
_SMALL_WORDS |= {"sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_ILLIONS = ["m", "b", "tr", "quadr", "quint", "sext", "sept", "oct", "non", "dec"]
_POWER_WORDS = {"hundred": 2, "thousand": 3, "k": 3, "mn": 6, "bn": 9}
_POWER_WORDS |= {f"{stem}illion": 6 + 3 * place for place, stem in enumerate(_ILLIONS)}
_IN_WORDS = re.compile(rf"(.*?) ?({'|'.join(_POWER_WORDS)})")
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


class WithInterval(NamedTuple):
    """The parts of `3.4 (2.4–4.8)`, each as `parse_ratio` takes it. Without an interval, its ends are blank."""

    ratio: str
    low: str = ""
    high: str = ""


def parse_ratio(text: str, *, decimal: DecimalMark | None = None) -> float:
    """The natural log of a ratio written as `4`, `4:1`, `1/4`, `4x`, `2 million`, `3 × 10⁸`, `6 dB` or `ln -1.47`.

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


def is_chance(text: str) -> bool:
    """Whether it can only be a probability, as `5%` and `1 in 20` can. `0.05` and `1/20` could be weights."""
    return bool(_A_CHANCE.search(text))


def parse_probability(text: str, *, decimal: DecimalMark | None = None) -> float:
    """A probability from 0 to 1, written as `0.05`, `5%`, `1/20`, `1 in 20` or `8 of 10`."""
    text = _one_line(text)
    plain, hint = _plain(text), "Write a probability such as 0.05, 5% or 1 in 20."
    if share := _SHARE.fullmatch(plain):
        part, whole = (_number(side, text, decimal, hint) for side in share.groups())
    elif plain.endswith("%"):
        part, whole = _number(plain[:-1].strip(), text, decimal, hint), 100
    else:
        part, whole = _number(plain, text, decimal, hint), 1
    if whole <= 0 or not 0 <= part <= whole:
        raise ValueError(f"“{text}” is not between 0 and 1. {hint}")
    return part / whole


def split_interval(text: str) -> WithInterval:
    """A ratio and its 95% interval, from `3.4 (2.4–4.8)` or `3.4 [95% CI 2.4, 4.8]`. `check_interval` judges them."""
    text = _one_line(text)
    if not (found := _INTERVAL.fullmatch(text)):
        return WithInterval(text)
    if found["level"] not in (None, "95"):
        raise ValueError(f"“{text}” has a {found['level']}% interval. Give the 95% interval, or none.")
    return WithInterval(found["ratio"], found["low"], found["high"])


def check_interval(ln: float, ln_low: float, ln_high: float) -> None:
    if not ln_low <= ln <= ln_high:
        raise ValueError("The interval must hold the ratio, with its lower end first, as in 3.4 (2.4–4.8).")


def decimal_marks(text: str) -> set[DecimalMark]:
    """The decimal marks that `text` proves its writer to use: `2,5` and `1.000.000` both prove a comma."""
    marks: set[DecimalMark] = set()
    for number in _NUMBER.finditer(_plain(text).removeprefix("log10").removeprefix("log2")):
        if len(possible := _possible_marks(number[2].strip())) == 1:
            marks.add(possible[0])
    return marks


def _log_of(plain: str, text: str, decimal: DecimalMark | None) -> float:
    if log := _LOG.fullmatch(plain):
        value = _number(log["value"] or log["decibels"], text, decimal, "A log is a number such as -1.47.")
        ln = value * LOG_UNITS[log["unit"] or "db"]
        if abs(ln) > LARGEST_LOG:
            raise ValueError(
                f"“{text}” is out of range: ratios run {RANGE}. If it is a code for a missing value, leave it blank."
            )
        if abs(ln) > LARGEST_LIKELY_LOG and int(abs(value)) in (99, 999):
            raise ValueError(
                f"“{text}” looks like a code for a missing value. Leave it blank, or if it is meant, write the ratio."
            )
        return ln + 0.0  # never -0.0
    if plain.startswith("log"):
        raise ValueError(f"“{text}” does not say which base. Write ln 1.5 or log10 0.65.")
    if plain.endswith("%") or " in " in plain:
        raise ValueError(f"“{text}” is a probability, not a ratio of two. {_EXAMPLES}")

    above, below = (_number(side, text, decimal, _EXAMPLES) for side in _sides(plain))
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


def _sides(plain: str) -> tuple[str, str]:
    """What stands above the line, and what below."""
    if odds := _ODDS.fullmatch(plain):
        return odds[1], odds[2]
    if times := _TIMES.fullmatch(plain):
        size = times["before"] or times["after"]
        return ("1", size) if times["less"] else (size, "1")
    return plain, "1"


def _number(plain: str, text: str, decimal: DecimalMark | None, hint: str) -> float:
    if decimal != "," and _ORDINARY.fullmatch(plain):  # nearly all are, and need none of the care below
        return float(plain)
    if plain.lstrip("+-") in ("inf", "infinity", "∞"):
        raise ValueError(f"“{text}” is infinite, and no evidence is that certain. Give a finite number.")
    if _BOUND.match(plain):
        raise ValueError(f"“{text}” is a bound, not a value. Give the number that should count.")
    if _RANGE.fullmatch(plain):
        raise ValueError(f"“{text}” is a range, not a value. Give the number that should count.")
    if plain in _SMALL_WORDS:
        return _SMALL_WORDS[plain]
    if power := _POWER_OF_TEN.fullmatch(plain):
        return _scaled(_number(power[1] or "1", text, decimal, hint), int(power[2]), text)
    if (words := _IN_WORDS.fullmatch(plain)) and plain != "k":
        many = 1 if words[1] in ("", "a") else _number(words[1], text, decimal, hint)
        return _scaled(many, _POWER_WORDS[words[2]], text)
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


def _scaled(value: float, power: int, text: str) -> float:
    """`value` times a power of ten, in decimal, so that `1.1 million` is exactly what `1.1e6` is."""
    scaled = float(Decimal(repr(value)).scaleb(power))
    if math.isinf(scaled) or (value and not scaled):
        raise _out_of_range(text)
    return scaled


def _out_of_range(text: str) -> ValueError:
    return ValueError(f"“{text}” is out of range. Give a value {RANGE}.")


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > LONGEST_RATIO:
        raise ValueError(f"This has {len(text):,} characters; the limit for a number is {LONGEST_RATIO}.")
    return text


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Normalising alone would run `10²` together as 102, and `1½` as 11/2.
    text = _RAISED.sub(lambda raised: "^" + unicodedata.normalize("NFKC", raised[0]), text)
    # A zero more keeps `3·400` from passing for thousands where the decimal mark is a comma.
    text = _RAISED_POINT.sub(lambda point: f".{point[1]}{'0' * (len(point[1]) == 3)}", text)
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
