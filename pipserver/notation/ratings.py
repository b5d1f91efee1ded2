"""The ratings of an ACH matrix (Analysis of Competing Hypotheses), and the scale that turns them into numbers."""

import math
import re
from collections.abc import Mapping, Sequence

from pipserver.notation.ratios import parse_probability, parse_ratio

Scale = Mapping[str, str]  # each value as it was typed

# ACH itself has no numbers, so this is a starting point: each step doubles the likelihood, and NA has no bearing.
LIKELIHOODS = {"CC": "4", "C": "2", "N": "1", "I": "1/2", "II": "1/4", "NA": "1"}
RELIABILITIES = {"High": "95%", "Medium": "75%", "Low": "50%"}
SCALE = LIKELIHOODS | RELIABILITIES

_SPELLINGS = {
    "CC": ("cc", "++", "2", "+2", "veryconsistent", "highlyconsistent", "stronglyconsistent"),
    "C": ("c", "+", "1", "+1", "consistent"),
    "N": ("n", "0", "o", "+/-", "±", "neutral"),
    "I": ("i", "-", "-1", "inconsistent"),
    "II": ("ii", "--", "-2", "veryinconsistent", "highlyinconsistent", "stronglyinconsistent"),
    "NA": ("na", "n/a", "notapplicable"),
}
_RATINGS = {spelling: rating for rating, spellings in _SPELLINGS.items() for spelling in spellings}
_CREDIBILITIES = {"high": "High", "h": "High", "medium": "Medium", "med": "Medium", "m": "Medium"}
_CREDIBILITIES |= {"moderate": "Medium", "low": "Low", "l": "Low"}
_NO_FRACTION = re.compile(r"(?<=\d)([.,]0+)?(e[+-]?0+)?$")  # as in 2.0 and 2.00E+00
# Word processors turn two hyphens into a long dash.
_PLAIN = str.maketrans({" ": "", "\u00a0": "", "−": "-", "–": "-", "—": "--"})


def rating_of(text: str) -> str | None:
    """The letters for a rating that is written in letters, in signs, in words, or from −2 to 2."""
    return _RATINGS.get(_NO_FRACTION.sub("", text[:40].translate(_PLAIN).lower()))


def credibility_of(text: str) -> str | None:
    return _CREDIBILITIES.get(text.strip().lower())


def parse_step(name: str, value: str) -> tuple[str, str]:
    """One step of a scale, checked, and under its usual name."""
    if rating := rating_of(name):
        parse_ratio(value)
        return rating, value.strip()
    if credibility := credibility_of(name):
        if not parse_probability(value):
            raise ValueError(f"A reliability is above 0. Give {credibility} a value such as 50%.")
        return credibility, value.strip()
    raise ValueError(f"“{name}” is not on the scale, which has {', '.join(SCALE)}.")


def nearest_ratings(logs: Sequence[float]) -> list[str]:
    """The ratings that come closest, on the usual scale, to one datum's log likelihoods."""
    steps_down = [round((max(logs) - log) / math.log(2)) for log in logs]
    best = min(2, math.ceil(max(steps_down) / 2))  # centres the row on N
    return [("II", "I", "N", "C", "CC")[max(best - steps, -2) + 2] for steps in steps_down]
