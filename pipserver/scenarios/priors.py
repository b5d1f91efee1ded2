"""Priors as people type them."""

import math
from collections.abc import Mapping

from pipserver.errors import Invalid
from pipserver.ledger.setup import Setup
from pipserver.notation.ratios import is_chance, parse_number, parse_probability
from pipserver.scenarios.faults import Faults
from pipserver.scenarios.hypotheses import clean_prior

ROUNDING = 0.005  # by how much percentages may miss 100%


def parse_prior(text: str, field: str) -> float:
    """`5`, `0.2`, `20%`, `1/6` or `1 in 20`."""
    above, slash, below = text.partition("/")
    try:
        if is_chance(text) and "%" not in text:
            return clean_prior(parse_probability(text), field)
        return clean_prior(parse_number(above) / (parse_number(below) if slash else 1), field)
    except ZeroDivisionError:
        raise Invalid({field: "This divides by zero."}) from None
    except ValueError as fault:
        raise Invalid({field: str(fault)}) from None


def parse_priors(typed: Mapping[str, str]) -> list[float]:
    """The weights typed in these fields. If all are blank, they are equal. Percentages must add up to 100%."""
    weights = _weights(typed)
    if _in_percent(typed) and not _make_a_whole(weights):
        total = f"{100 * math.fsum(weights):.6g}%"
        advice = "Exactly one hypothesis is true, so change them, or add one for what is missing."
        raise Invalid({next(iter(typed)): f"These priors add up to {total}, not 100%. {advice}"})
    return weights


def parse_priors_and_rest(typed: Mapping[str, str], field: str) -> list[float]:
    """With one more weight at the end: what the percentages leave of 100%, or an equal share beside blanks."""
    weights = _weights(typed)
    if _all_blank(typed):
        return [*weights, 1.0]
    rest = round(1 - math.fsum(weights), 12)
    if not _in_percent(typed) or rest <= 0:
        raise Invalid({field: "Write the other priors as percentages that add up to under 100%. This gets the rest."})
    return [*weights, rest]


def _weights(typed: Mapping[str, str]) -> list[float]:
    if _all_blank(typed):
        return [1.0] * len(typed)
    faults, weights = Faults(), []
    for field, text in typed.items():
        with faults.under():
            if not text.strip():
                raise Invalid({field: "Give a prior for every hypothesis, or for none to make them equal."})
            weights.append(parse_prior(text, field))
            if not is_chance(text) and _in_percent(typed):  # beside 40%, a bare 60 would weigh 150 times as much
                raise Invalid({field: "Other priors are percentages. Write this one with % too."})
    faults.refuse()
    return weights


def _all_blank(typed: Mapping[str, str]) -> bool:
    return not "".join(typed.values()).strip()


def _in_percent(typed: Mapping[str, str]) -> bool:
    return any(map(is_chance, typed.values()))


def _make_a_whole(shares: list[float]) -> bool:
    """Whether they add up to 1 but for rounding. Equal shares may each be rounded to a whole percent, as 33% is."""
    slack = ROUNDING * (len(shares) if len(set(shares)) == 1 else 1)
    return abs(math.fsum(shares) - 1) <= slack


def as_percentages(setup: Setup) -> dict[int, str]:
    """The priors as a form shows them, by hypothesis number, with the proposed ones counted."""
    return {number: f"{100 * share:.6g}%" for number, share in _shares(setup).items()}


def retyped_priors(setup: Setup, typed: Mapping[int, str]) -> dict[int, float]:
    """New weights from a form that showed `as_percentages`. There are none if it came back as it was."""
    shown, shares = as_percentages(setup), _shares(setup)
    if typed == shown:
        return {}
    weights = parse_priors({f"priors.{number}": text for number, text in typed.items()})
    # A prior that was left as shown keeps the digits that were not.
    return {
        number: shares[number] if text == shown[number] else weight
        for (number, text), weight in zip(typed.items(), weights, strict=True)
    }


def _shares(setup: Setup) -> dict[int, float]:
    weights = {number: setup.hypotheses[number].prior for number in setup.numbers("active", "proposed")}
    total = math.fsum(weights.values())
    return {number: weight / total for number, weight in weights.items()}


def parse_some_priors(typed: Mapping[str, str], hypotheses: int) -> dict[str, float]:
    """New weights, by field, for some of that many hypotheses. The others keep theirs."""
    if len(typed) < hypotheses:
        advice = "A percentage means nothing beside the others' weights. Give one for every hypothesis, or a weight."
        Faults({field: advice for field, text in typed.items() if is_chance(text)}).refuse()
    return dict(zip(typed, parse_priors(typed), strict=True))


def weight_for(setup: Setup, chance: str, field: str) -> float:
    """The weight that gives a new hypothesis this prior probability, while the others keep their proportions."""
    probability = parse_prior(chance, field)
    if probability >= 1:
        raise Invalid({field: "Give a probability under 100%, such as 10% or 0.1."})
    others = math.fsum(hypothesis.prior for hypothesis in setup.hypotheses if hypothesis.status != "retired")
    return float(f"{others * probability / (1 - probability):.6g}")
