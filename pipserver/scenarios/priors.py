"""Priors as people type them."""

import math
from collections.abc import Mapping

from pipserver.errors import Invalid
from pipserver.ledger.setup import Setup
from pipserver.notation.ratios import parse_number
from pipserver.scenarios.faults import Faults
from pipserver.scenarios.hypotheses import clean_prior


def parse_prior(text: str, field: str) -> float:
    """`5`, `0.2`, `20%` or `1/6`."""
    above, slash, below = text.partition("/")
    try:
        return clean_prior(parse_number(above) / (parse_number(below) if slash else 1), field)
    except ZeroDivisionError:
        raise Invalid({field: "This divides by zero."}) from None
    except ValueError as fault:
        raise Invalid({field: str(fault)}) from None


def parse_priors(typed: Mapping[str, str]) -> list[float]:
    """The weights typed in these fields. If all are blank, they are equal."""
    if not "".join(typed.values()).strip():
        return [1.0] * len(typed)
    in_percent = any("%" in text for text in typed.values())
    faults, weights = Faults(), []
    for field, text in typed.items():
        with faults.under():
            if not text.strip():
                raise Invalid({field: "Give a prior for every hypothesis, or for none to make them equal."})
            weights.append(parse_prior(text, field))
            if in_percent and "%" not in text:  # beside 40%, a bare 60 would weigh 150 times as much
                raise Invalid({field: "Other priors are percentages. Write this one with % too."})
    faults.refuse()
    return weights


def parse_some_priors(typed: Mapping[str, str], hypotheses: int) -> dict[str, float]:
    """New weights, by field, for some of that many hypotheses. The others keep theirs."""
    if len(typed) < hypotheses:
        advice = "A percentage means nothing beside the others' weights. Give one for every hypothesis, or a weight."
        Faults({field: advice for field, text in typed.items() if "%" in text}).refuse()
    return dict(zip(typed, parse_priors(typed), strict=True))


def weight_for(setup: Setup, chance: str, field: str) -> float:
    """The weight that gives a new hypothesis this prior probability, while the others keep their proportions."""
    probability = parse_prior(chance, field)
    if probability >= 1:
        raise Invalid({field: "Give a probability under 100%, such as 10% or 0.1."})
    others = math.fsum(hypothesis.prior for hypothesis in setup.hypotheses if hypothesis.status != "retired")
    return float(f"{others * probability / (1 - probability):.6g}")
