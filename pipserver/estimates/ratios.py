"""Checking the ratios of one estimate against a scenario, and reading them back."""

from collections.abc import Sequence
from typing import NamedTuple

from pipserver.errors import Invalid
from pipserver.ledger.rows import Ratio
from pipserver.ledger.setup import Setup
from pipserver.notation.display import likelier
from pipserver.notation.ratios import as_typed, parse_ratio


class Given(NamedTuple):
    """P(datum | hypothesis) / P(datum | versus), all as typed."""

    hypothesis: str
    versus: str
    lr: str


def clean_ratios(setup: Setup, given: Sequence[Given]) -> list[Ratio]:
    ratios: dict[frozenset[int], Ratio] = {}
    faults: dict[str, str] = {}
    for place, one in enumerate(given):
        try:
            ratio = _clean(setup, one, f"ratios.{place}")
        except Invalid as invalid:
            faults |= invalid.fields
            continue
        if ratios.setdefault(frozenset(ratio[:2]), ratio) is not ratio:
            faults[f"ratios.{place}.versus"] = "This pair of hypotheses already has a ratio in this estimate."
    if faults:
        raise Invalid(faults)
    return list(ratios.values())


def _clean(setup: Setup, given: Given, field: str) -> Ratio:
    hypothesis = setup.hypothesis_named(given.hypothesis, f"{field}.hypothesis")
    versus = setup.hypothesis_named(given.versus, f"{field}.versus")
    if hypothesis == versus:
        raise Invalid({f"{field}.versus": "A ratio compares two different hypotheses."})
    try:
        return Ratio(hypothesis, versus, parse_ratio(given.lr), as_typed(given.lr))
    except ValueError as fault:
        raise Invalid({f"{field}.lr": str(fault)}) from None


def in_words(setup: Setup, ratios: Sequence[Ratio]) -> str:
    names = [f"“{hypothesis.name}”" for hypothesis in setup.hypotheses]
    return "; ".join(likelier(ratio.ln, names[ratio.hypothesis], names[ratio.versus]) for ratio in ratios)
