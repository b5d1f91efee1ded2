"""Urn problems, whose right ratios are known. A set follows from its seed, and nothing of it is stored."""

import math
from random import Random
from typing import NamedTuple

from pipserver.notation.display import figure

URNS = ("Urn A", "Urn B")
BALLS = 100
CLOSE = math.log(1.3)


class Problem(NamedTuple):
    red: tuple[int, int]  # balls in each urn; the rest are blue
    drawn: tuple[str, ...]  # each is put back before the next
    lesson: str
    aside: str = ""

    def chances(self, urn: int) -> list[float]:
        return [(self.red[urn] if ball == "red" else BALLS - self.red[urn]) / BALLS for ball in self.drawn]

    @property
    def ln(self) -> float:
        """For the first urn against the second."""
        return math.log(math.prod(self.chances(0)) / math.prod(self.chances(1)))

    def working(self, urn: int) -> str:
        steps = " × ".join(f"{chance:.0%}" for chance in self.chances(urn))
        return steps if len(self.drawn) == 1 else f"{steps} = {figure(100 * math.prod(self.chances(urn)))}%"

    def verdict(self, ln: float) -> str:
        if abs(ln - self.ln) <= CLOSE:
            return "right"
        if ln * self.ln < 0:
            return "reversed"
        return "timid" if abs(ln) < abs(self.ln) else "bold"


def problems(seed: int) -> list[Problem]:
    dice = Random(seed)

    def either_way(*reds: tuple[int, int]) -> tuple[int, int]:
        first, second = dice.choice(reds)
        return dice.choice([(first, second), (second, first)])

    return [
        Problem(
            either_way((80, 20), (60, 20), (80, 40), (90, 30)),
            ("red",),
            "A likelihood ratio compares two chances of the same datum: one if the first hypothesis is true, and one "
            "if the second is. Divide the larger by the smaller.",
        ),
        Problem(
            either_way((8, 2), (10, 2), (6, 1), (9, 3)),
            ("red",),
            "Red is rare in both urns, and still tells you a good deal. Only the comparison matters.",
        ),
        Problem(
            dice.choice([(90, 90), (80, 80), (95, 95)]),
            ("red",),
            "A datum that fits one hypothesis well is no evidence for it if it fits the other just as well.",
        ),
        Problem(
            dice.choice([(70, 40), (80, 20), (90, 50)]),
            ("blue",),
            "How likely each hypothesis was to begin with is the prior. The server counts it once, so leave it out of "
            "your ratio.",
            aside="Nine times in ten, it is urn A that gets picked.",
        ),
        Problem(
            either_way((70, 30), (60, 20), (80, 20)),
            ("red", "red", "red"),
            "Independent evidence multiplies, faster than most people expect. That is why you judge one datum at a "
            "time and leave the combining to the server.",
        ),
    ]
