"""The form for ratios: what was typed in it, what that means, and whether the analyst has had it read back.

The page's script parses nothing. It sends the form here to be read, so what is read back is what will be saved.
"""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from pipserver.errors import Invalid
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Reworded
from pipserver.inference.vectors import vectors
from pipserver.ledger.rows import Ratio
from pipserver.ledger.setup import MOST_HYPOTHESES, Hypothesis
from pipserver.notation.display import likelier
from pipserver.notation.ratios import AmbiguousNumber, parse_probability, parse_ratio
from pipserver.queue.questions import Pair
from pipserver.queue.tasks import EXTREME

WORDS = {"1": "no different", "1.5": "barely", "3": "somewhat", "10": "much", "30": "very much", "100": "vastly"}
MOST_LISTED = 8  # hypotheses for which every implied pair is spelt out
RULED_OUT = "Zero would rule a hypothesis out whatever else is found. Give a small probability instead."

Ranking = Sequence[tuple[float, int]]

_NUMBER_FOR = {word: number for number, word in WORDS.items()}
_PAIR = re.compile("([0-9]{1,2})-([0-9]{1,2})")
_MOST_ROWS = math.comb(MOST_HYPOTHESES, 2)


class Row(NamedTuple):
    """One pair of hypotheses, and the three ways to answer for it."""

    left: int
    right: int
    side: str = ""
    times: str = ""
    words: str = ""
    left_chance: str = ""
    right_chance: str = ""

    @property
    def typed(self) -> str:
        times = _NUMBER_FOR.get(self.times.casefold(), self.times)
        return times or self.words or "/".join(filter(None, (self.left_chance, self.right_chance)))

    @classmethod
    def of(cls, ratio: Ratio) -> Self:
        if ratio.ln < 0:
            return cls(ratio.hypothesis, ratio.versus, "right", f"{math.exp(-ratio.ln):.6g}")
        return cls(ratio.hypothesis, ratio.versus, "left" if ratio.ln else "", ratio.typed)


class Reading(NamedTuple):
    """What one row means."""

    says: str  # the ratio in words, or else what is wrong
    given: Given | None = None
    ln: float = 0.0  # for the left hypothesis against the right
    at_fault: str = ""  # the field
    choices: Sequence[str] = ()  # what an ambiguous number could mean


class RatioForm:
    """The rows of one answer, with the hypotheses as they stand now and the fields as they were `sent`."""

    def __init__(self, hypotheses: Sequence[Hypothesis], rows: Iterable[Row], sent: Mapping[str, str] | None = None):
        self.hypotheses, self.rows, self.sent = hypotheses, list(rows), sent or {}
        self.live = [number for number, hypothesis in enumerate(hypotheses) if hypothesis.status != "retired"]
        self.wording = _digest([(n, hypotheses[n].name, hypotheses[n].description) for n in self.live])

    @classmethod
    def blank(cls, hypotheses: Sequence[Hypothesis], pairs: Iterable[Pair]) -> Self:
        return cls(hypotheses, (Row(*pair) for pair in pairs))

    @classmethod
    def received(cls, hypotheses: Sequence[Hypothesis], sent: Mapping[str, str]) -> Self:
        rows: list[Row] = []
        while len(rows) < _MOST_ROWS and (pair := _PAIR.fullmatch(sent.get(f"_pair_{len(rows) + 1}", ""))):
            fields = ("_side", "times", "words", "left_chance", "right_chance")
            typed = (sent.get(f"{field}_{len(rows) + 1}", "").strip() for field in fields)
            rows.append(Row(int(pair[1]), int(pair[2]), *typed))
        return cls(hypotheses, (row for row in rows if max(row[:2]) < len(hypotheses)), sent)

    def covering(self, pairs: Sequence[Pair], needed: Iterable[int] | None = None) -> Self:
        """Fits the form to the present hypotheses: no row for a retired one, and a row for each that is `needed`.

        `pairs` serve if no row is left.
        """
        rows = [row for row in self.rows if row.left in self.live and row.right in self.live]
        if asked := Counter(number for row in rows for number in row[:2]):
            common = asked.most_common(1)[0][0]
            pairs = [(number, common) for number in (self.live if needed is None else needed) if number not in asked]
        return type(self)(self.hypotheses, rows + [Row(*pair) for pair in pairs], self.sent)

    def must_be_current(self) -> None:
        if self.sent.get("_wording") != self.wording:
            raise Reworded(self._what_changed())

    def confirmed(self) -> list[Given] | None:
        """The ratios to save, or None if they must first be read back."""
        self.must_be_current()
        faults = {f"{r.at_fault}_{n}": r.says for n, r in enumerate(self.readings, 1) if r.at_fault}
        if faults or not self.rows:
            raise Invalid(faults or {"times_1": "Give a ratio."})
        if self.sent.get("_read") != self.token:
            return None
        if self.extreme and self.sent.get("_sure") != self.token:
            raise Invalid({"_sure": "This is very strong evidence. Tick the box if you mean it."})
        return [reading.given for reading in self.readings if reading.given]

    @property
    def draft_key(self) -> str:
        """Tells a draft of this question from one of the same datum that was asked otherwise, as a repeat is."""
        return " ".join([self.wording, *(f"{row.left}-{row.right}" for row in self.rows)])

    @cached_property
    def readings(self) -> list[Reading]:
        return [_read(row, self.hypotheses[row.left].name, self.hypotheses[row.right].name) for row in self.rows]

    @cached_property
    def token(self) -> str:
        """Stands for the answer as it was read back. Empty while there is none."""
        whole = self.rows and all(reading.given for reading in self.readings)
        return _digest([self.wording, *(reading.given for reading in self.readings)]) if whole else ""

    @cached_property
    def extreme(self) -> str:
        """The strongest ratio in words, stated or implied, if it needs confirming."""
        if not self.token:
            return ""
        if len(self.rows) == 1 or sum(abs(reading.ln) for reading in self.readings) < EXTREME or not self._ranked:
            strongest = max(self.readings, key=lambda reading: abs(reading.ln))
            return strongest.says if abs(strongest.ln) >= EXTREME else ""
        (high, best), *_, (low, worst) = self._ranked
        return self._in_words(high - low, best, worst) if high - low >= EXTREME else ""

    @cached_property
    def implied(self) -> list[str]:
        if not self.token or len(self.rows) < 2:
            return []
        asked = {frozenset(row[:2]) for row in self.rows}
        pairs = combinations(self._ranked, 2) if len(self._ranked) <= MOST_LISTED else pairwise(self._ranked)
        return [self._in_words(y - z, a, b) for (y, a), (z, b) in pairs if {a, b} not in asked]

    def read_back(self) -> dict[str, Any]:
        """For the page's script."""
        current = self.sent.get("_wording") == self.wording
        rows = [reading._asdict() | {"given": bool(reading.given)} for reading in self.readings]
        return {"rows": rows, "implied": self.implied, "extreme": self.extreme, "token": self.token, "current": current}

    @cached_property
    def _ranked(self) -> Ranking:
        """The hypotheses asked about, with their log likelihoods, the likeliest first. Empty if they are not linked."""
        return _rank(tuple((*row[:2], reading.ln) for row, reading in zip(self.rows, self.readings, strict=True)))

    def _in_words(self, ln: float, hypothesis: int, versus: int) -> str:
        return _sentence(ln, self.hypotheses[hypothesis].name, self.hypotheses[versus].name)

    def _what_changed(self) -> str:
        message = "The hypotheses were changed while this form was open, so nothing was saved. Check your answer."
        gone = [r for row, r in zip(self.rows, self.readings, strict=True) if r.given and {*row[:2]} - {*self.live}]
        if gone:
            message += " A hypothesis has been retired, so these no longer apply:\n"
        return message + "\n".join(reading.says for reading in gone)


# An answer is read at every edit, and once more when it is saved, so these two remember their latest.
@lru_cache(maxsize=256)
def _rank(ratios: tuple[tuple[int, int, float], ...]) -> Ranking:
    left, right, ln = map(np.array, zip(*ratios, strict=True))
    asked = np.bincount([*left, *right]) > 0
    y, linked, _ = vectors(np.zeros_like(left), left, right, ln, 1, asked)
    return sorted(zip(y[0].tolist(), asked.nonzero()[0].tolist(), strict=True), reverse=True) if linked[0] else ()


@lru_cache(maxsize=256)
def _read(row: Row, left: str, right: str) -> Reading:
    by_chances = row.left_chance or row.right_chance
    if (by_chances and (row.times or row.words)) or (row.times and row.words and row.typed != row.words):
        return Reading("Answer in one way only: a number, the words, or two probabilities.", at_fault="times")
    if by_chances:
        return _read_chances(row, left, right)
    if not row.typed:
        return Reading(f"Say how many times likelier the datum is, for “{left}” and “{right}”.", at_fault="times")
    try:
        ln = parse_ratio(row.typed)
    except ValueError as fault:
        choices = fault.readings if isinstance(fault, AmbiguousNumber) else ()
        return Reading(str(fault), at_fault="times", choices=choices)
    if row.side == "right":
        return Reading(_sentence(-ln, left, right), Given(right, left, row.typed), -ln)
    if row.side != "left" and ln:
        return Reading(f"Choose whether it is likelier if “{left}” or if “{right}”.", at_fault="_side")
    return Reading(_sentence(ln, left, right), Given(left, right, row.typed), ln)


def _read_chances(row: Row, left: str, right: str) -> Reading:
    chances = []
    for field in ("left_chance", "right_chance"):
        try:
            chances.append(parse_probability(getattr(row, field)))
        except ValueError as fault:
            return Reading(str(fault), at_fault=field)
        if not chances[-1]:
            return Reading(RULED_OUT, at_fault=field)
    typed = "{:.12g}/{:.12g}".format(*chances)
    try:
        ln = parse_ratio(typed)
    except ValueError as fault:
        return Reading(str(fault), at_fault="left_chance")
    if row.side == ("right" if ln > 0 else "left") and ln:
        return Reading("These probabilities favour the other hypothesis than the one you chose.", at_fault="_side")
    return Reading(_sentence(ln, left, right), Given(left, right, typed), ln)


def _sentence(ln: float, hypothesis: str, versus: str) -> str:
    words = likelier(ln, f"“{hypothesis}”", f"“{versus}”")
    return f"{words[0].upper()}{words[1:]}."


def _digest(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"
