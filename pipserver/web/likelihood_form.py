"""A row of the analyst's matrix: how likely one datum is under each hypothesis, on any one scale.

It becomes the ratio form's pairs, each against the likeliest, and is confirmed and saved as they are.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from pipserver.errors import Invalid
from pipserver.estimates.ratios import Given
from pipserver.ledger.setup import Hypothesis
from pipserver.notation.display import times
from pipserver.notation.ratios import is_chance, parse_probability, parse_ratio
from pipserver.web.ratio_form import RULED_OUT, RatioForm, Row


class LikelihoodForm:
    def __init__(self, hypotheses: Sequence[Hypothesis], sent: Mapping[str, str]) -> None:
        self.hypotheses, self.sent = hypotheses, sent
        live = (number for number, hypothesis in enumerate(hypotheses) if hypothesis.status != "retired")
        self.cells = {number: sent.get(f"cell_{number}", "").strip() for number in live}
        try:
            self.likelihoods, self.fault = self._read_cells(), None
        except Invalid as fault:
            self.likelihoods, self.fault = {}, fault

    @cached_property
    def ratios(self) -> RatioForm:
        """The same answer in pairs. It has no rows while a cell is at fault."""
        ranked = sorted(self.likelihoods, key=lambda number: -self.likelihoods[number])
        rows = [
            Row(ranked[0], other, "left", f"{self.likelihoods[ranked[0]]:.12g}/{self.likelihoods[other]:.12g}")
            for other in ranked[1:]
        ]
        return RatioForm(self.hypotheses, rows, self.sent)

    @property
    def says(self) -> str:
        """The row in words, or else what is wrong with it."""
        if self.fault:
            return next(iter(self.fault.fields.values()))
        rows, readings = self.ratios.rows, self.ratios.readings
        if unusable := next((reading for reading in readings if not reading.given), None):
            return unusable.says
        if len(rows) == 1:
            return readings[0].says
        if times(readings[-1].ln) == "1":
            return "As likely under every hypothesis."
        comparisons = []
        for row, reading in zip(rows, readings, strict=True):
            size, other = times(reading.ln), self.hypotheses[row.right].name
            how = "as likely as" if size == "1" else f"{size} times likelier than"
            comparisons.append(f"{how} if “{other}”")
        return f"If “{self.hypotheses[rows[0].left].name}”, it is {', '.join(comparisons[:-1])} and {comparisons[-1]}."

    def confirmed(self) -> list[Given] | None:
        """The ratios to save, or None if they must first be read back."""
        self.ratios.must_be_current()
        if self.fault:
            raise self.fault
        return self.ratios.confirmed()

    def read_back(self) -> dict[str, Any]:
        """For the page's script."""
        at_fault = next(iter(self.fault.fields)) if self.fault else f"cell_{min(self.cells)}"
        return self.ratios.read_back() | {"says": self.says, "at_fault": at_fault}

    def _read_cells(self) -> dict[int, float]:
        has_chances = any(is_chance(text) for text in self.cells.values())
        likelihoods = {}
        for number, text in self.cells.items():
            try:
                likelihoods[number] = _likelihood(text, self.hypotheses[number].name, has_chances)
            except ValueError as fault:
                raise Invalid({f"cell_{number}": str(fault)}) from None
        return likelihoods


def _likelihood(text: str, hypothesis: str, among_chances: bool) -> float:
    if not text:
        raise ValueError(f"Say how likely the datum is if “{hypothesis}”.")
    if is_chance(text):
        if chance := parse_probability(text):
            return chance
        raise ValueError(RULED_OUT)
    weight = math.exp(parse_ratio(text))
    if among_chances and weight >= 1:
        # Beside 80%, a bare 20 surely means 20%, but a bare 1 could mean 1% or certainty.
        raise ValueError(f"This row has probabilities, so write “{text}” as one too, such as 20% or 1 in 5.")
    return weight
