"""An indicator as people state it: by sensitivity and specificity, by LR+ and LR−, or by a table of chances.

Forms, files and the API all hand over text, so that one set of rules reads it. Each fault names its cell.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from pipserver.errors import Invalid
from pipserver.ledger.indicators import Bounds, Indicator, Result
from pipserver.ledger.setup import Setup
from pipserver.notation.names import LONGEST_NAME, appearance, clean_name, clean_text, name_key
from pipserver.notation.ratios import check_interval, parse_number, parse_probability, parse_ratio, split_interval
from pipserver.scenarios.faults import Faults

MOST_INDICATORS = 1000
MOST_RESULTS = 50
MOST_CHANCES = 100_000  # in all of a scenario's indicators
SMALLEST_CHANCE = 1e-30
DEAREST = 1e15
ROUNDING = 0.0101  # by how much the chances may miss 1, as three times 33% does
PRESENT, ABSENT, NOT_DONE = "present", "absent", "not done"

FORMS = {"sensitivity": ("sensitivity", "specificity"), "ratios": ("lr_positive", "lr_negative"), "table": ("results",)}
_FOR_GOOD = "would rule a hypothesis out for good, whatever came later"


class Stated(NamedTuple):
    """All as typed. A figure may be followed by its 95% interval, as in `90% (85–94)`."""

    name: str
    sensitivity: str = ""
    specificity: str = ""
    lr_positive: str = ""
    lr_negative: str = ""
    results: Mapping[str, Mapping[str, str]] = {}  # the chance of each result under each hypothesis, by their names
    description: str = ""
    cost: str = ""
    source: str = ""
    group: str = ""
    repeats: Mapping[str, str] = {}


class _Figure(NamedTuple):
    value: float
    interval: Bounds | None = None


def datum_name(indicator: Indicator, result: Result) -> str:
    """What a finding is called among the scenario's data."""
    return f"{indicator.name}: {result.name}"


def lacking(indicator: Indicator, hypotheses: Sequence[int]) -> list[int]:
    """Those of these hypotheses for which it gives no chances."""
    return [number for number in hypotheses if number not in indicator.results[0].chances]


def clean_indicators(setup: Setup, stated: Sequence[Stated]) -> list[Indicator]:
    """Faults are named like `indicators.0.sensitivity`."""
    check_count(len(stated))
    faults, cleaned = Faults(), []
    for place, one in enumerate(stated):
        with faults.under(f"indicators.{place}."):
            cleaned.append(clean_indicator(setup, one))
    faults.refuse()
    check_together(cleaned)
    return cleaned


def check_count(indicators: int) -> None:
    if indicators > MOST_INDICATORS:
        raise Invalid({"indicators": f"A scenario can have {MOST_INDICATORS:,} indicators."})


def check_together(indicators: Sequence[Indicator]) -> None:
    """What must hold of a scenario's indicators as a whole."""
    check_count(len(indicators))
    if sum(len(result.chances) for one in indicators for result in one.results) > MOST_CHANCES:
        raise Invalid({"indicators": f"A scenario's indicators can hold {MOST_CHANCES:,} chances in all."})
    names: set[str] = set()
    findings: set[str] = set()
    for place, one in enumerate(indicators):
        own = {name_key(datum_name(one, result)) for result in one.results}
        if appearance(one.name) in names or own & findings:
            raise Invalid({f"indicators.{place}.name": f"There is already an indicator called “{one.name}”."})
        names.add(appearance(one.name))
        findings |= own


def clean_indicator(setup: Setup, stated: Stated) -> Indicator:
    """Faults are named by the field, and in a table like `results.clear.ill`."""
    faults, indicator = Faults(), Indicator("", [])
    with faults.under():
        indicator = _with_results(setup, stated)
    for field in ("name", "source", "group"):
        with faults.under():
            if (text := getattr(stated, field)).strip() or field == "name":
                indicator = replace(indicator, **{field: clean_name(text, field)})
    with faults.under():
        indicator = replace(indicator, description=clean_text(stated.description, "description"))
    with faults.of("cost"):
        indicator = replace(indicator, cost=_cost(stated.cost))
    with faults.under(), faults.of("repeats"):
        repeats = {clean_name(name, "repeats"): _correlation(text) for name, text in stated.repeats.items()}
        indicator = replace(indicator, repeats=repeats)
    faults.refuse()
    if any(len(datum_name(indicator, result)) > LONGEST_NAME for result in indicator.results):
        raise Invalid({"name": f"Together with a result, the name may have {LONGEST_NAME - 2} characters."})
    return indicator


def _cost(text: str) -> float | None:
    cost = parse_number(text) if text.strip() else None
    if cost and not 1 / DEAREST <= cost <= DEAREST:
        raise ValueError("A cost is zero or more, and at most 1e15, in any one unit such as minutes or euros.")
    return cost


def _correlation(text: str) -> float:
    if not -1 <= (correlation := parse_number(text)) <= 1:
        raise ValueError("A correlation is between −1 and 1.")
    return correlation


def _with_results(setup: Setup, stated: Stated) -> Indicator:
    """An indicator that is still without its name."""
    given = [form for form, fields in FORMS.items() if any(getattr(stated, field) for field in fields)]
    if len(given) != 1:
        field = FORMS[given[-1]][0] if given else "sensitivity"
        raise Invalid({field: "Give one of these: sensitivity and specificity, LR+ and LR−, or a table of results."})
    if given == ["table"]:
        return Indicator("", _from_table(setup, stated.results))
    if len(setup.active) != 2:
        advice = f"With {len(setup.active)}, give a table: the chance of each result under each hypothesis."
        raise Invalid({FORMS[given[0]][0]: f"This form is for two hypotheses. {advice}"})
    if given == ["ratios"]:
        return Indicator("", _from_ratios(setup, stated), "ratios")
    return Indicator("", _from_sensitivity(setup, stated), "sensitivity")


def _from_sensitivity(setup: Setup, stated: Stated) -> list[Result]:
    faults, figures = Faults(), []
    for field in FORMS["sensitivity"]:
        with faults.of(field):
            figures.append(_chance(text := getattr(stated, field)))
            if figures[-1].value == 1:
                raise ValueError(f"“{text}” {_FOR_GOOD}. Give a little less: for 40 cases out of 40, say 41/42.")
    faults.refuse()
    (first, second), (sensitivity, specificity) = setup.active, figures
    return [
        _result(PRESENT, {first: sensitivity, second: _complement(specificity)}),
        _result(ABSENT, {first: _complement(sensitivity), second: specificity}),
    ]


def _from_ratios(setup: Setup, stated: Stated) -> list[Result]:
    """LR+ = sensitivity / (1 − specificity) and LR− = (1 − sensitivity) / specificity, solved for the chances."""
    faults, figures = Faults(), []
    for field in FORMS["ratios"]:
        with faults.of(field):
            figures.append(_ratio(getattr(stated, field)))
    faults.refuse()
    positive, negative = (figure.value for figure in figures)
    if positive == negative == 1:
        otherwise = [0.5, 0.5]
    elif (positive - 1) * (negative - 1) < 0:
        otherwise = [(1 - negative) / (positive - negative), (positive - 1) / (positive - negative)]
    else:
        problem = "One of LR+ and LR− must be above 1 and the other below, or the chances could not add up."
        raise Invalid({"lr_positive" if positive == 1 else "lr_negative": problem})
    first, second = setup.active
    return [
        Result(name, {first: ratio.value * chance, second: chance}, ratio_interval=ratio.interval)
        for name, ratio, chance in zip((PRESENT, ABSENT), figures, otherwise, strict=True)
    ]


def _from_table(setup: Setup, table: Mapping[str, Mapping[str, str]]) -> list[Result]:
    if not 2 <= len(table) <= MOST_RESULTS:
        raise Invalid({"results": f"Give from 2 to {MOST_RESULTS} results, which between them cover all that can be."})
    faults = Faults()
    rows: list[tuple[str, dict[int, _Figure]]] = []
    for typed, cells in table.items():
        with faults.under():
            name = clean_name(typed, f"results.{typed}")
            if appearance(name) in (NOT_DONE, *(appearance(earlier) for earlier, _ in rows)):
                problem = "is no evidence, so it is not a result" if appearance(name) == NOT_DONE else "is given twice"
                raise Invalid({f"results.{typed}": f"“{name}” {problem}."})
            rows.append((name, _row(setup, typed, cells)))
    faults.refuse()

    # A proposed hypothesis may be left out for now, but not in part.
    for number in sorted(set(setup.active).union(*(row for _, row in rows))):
        hypothesis = setup.hypotheses[number].name
        for typed, (name, row) in zip(table, rows, strict=True):
            if number not in row:
                faults[f"results.{typed}.{hypothesis}"] = f"Give the chance of “{name}” if “{hypothesis}” is true."
        if all(number in row for _, row in rows):
            total = math.fsum(row[number].value for _, row in rows)
            if abs(total - 1) > ROUNDING:
                problem = f"The chances of the results if “{hypothesis}” is true add up to {total:.4g}, not to 1."
                faults[f"results.{list(table)[-1]}.{hypothesis}"] = problem
    faults.refuse()
    return [_result(name, row) for name, row in rows]


def _row(setup: Setup, result: str, cells: Mapping[str, str]) -> dict[int, _Figure]:
    faults, row = Faults(), {}
    for hypothesis, text in cells.items():
        field = f"results.{result}.{hypothesis}"
        with faults.under(), faults.of(field):
            if (number := setup.hypothesis_named(hypothesis, field)) in row:
                raise ValueError(f"“{hypothesis}” is given twice.")
            if text.strip():
                row[number] = _chance(text)
    faults.refuse()
    return dict(sorted(row.items()))


def _result(name: str, row: Mapping[int, _Figure]) -> Result:
    intervals = {number: figure.interval for number, figure in row.items() if figure.interval}
    return Result(name, {number: figure.value for number, figure in row.items()}, intervals)


def _chance(text: str) -> _Figure:
    typed, *ends = split_interval(text)
    if (chance := parse_probability(typed)) < SMALLEST_CHANCE:
        raise ValueError(f"“{text}” {_FOR_GOOD}. Give a small chance: for no case out of 40, say 1/42.")
    if not any(ends):
        return _Figure(_rounded(chance))
    unit = "%" if typed.endswith("%") else ""
    low, high = (parse_probability(end.removesuffix(unit) + unit) for end in ends)
    if not low <= chance <= high:
        raise ValueError("The interval must hold the chance, with its lower end first, as in 90% (85–94).")
    return _Figure(_rounded(chance), (_rounded(low), _rounded(high)))


def _ratio(text: str) -> _Figure:
    typed, *ends = split_interval(text)
    ln = parse_ratio(typed)
    if abs(ln) > -math.log(SMALLEST_CHANCE):
        raise ValueError(f"“{text}” is out of range. Give a ratio from 1e-30 to 1e30.")
    if not any(ends):
        return _Figure(_rounded(math.exp(ln)))
    low, high = map(parse_ratio, ends)
    check_interval(ln, low, high)
    return _Figure(_rounded(math.exp(ln)), (_rounded(math.exp(low)), _rounded(math.exp(high))))


def _complement(chance: _Figure) -> _Figure:
    interval = chance.interval and (_rounded(1 - chance.interval[1]), _rounded(1 - chance.interval[0]))
    return _Figure(_rounded(1 - chance.value), interval)


def _rounded(value: float) -> float:
    """So that 1 − 0.8 is 0.2, and a figure reads back as it was typed."""
    return float(f"{value:.12g}")


def as_stated(setup: Setup, indicator: Indicator) -> Stated:
    """The text that would state it again. A short form that no longer fits the hypotheses becomes a table."""
    stated = Stated(
        name=indicator.name,
        description=indicator.description,
        cost="" if indicator.cost is None else _text(indicator.cost),
        source=indicator.source,
        group=indicator.group,
        repeats={name: _text(correlation) for name, correlation in indicator.repeats.items()},
    )
    if indicator.stated_as == "table" or list(indicator.results[0].chances) != setup.active:
        live = setup.numbers("active", "proposed")
        table = {
            result.name: {setup.hypotheses[n].name: _cell(result, n) for n in live if n in result.chances}
            for result in indicator.results
        }
        return stated._replace(results=table)
    (first, second), (present, absent) = setup.active, indicator.results
    if indicator.stated_as == "sensitivity":
        return stated._replace(sensitivity=_cell(present, first), specificity=_cell(absent, second))
    positive, negative = (
        _text(one.chances[first] / one.chances[second], one.ratio_interval) for one in (present, absent)
    )
    return stated._replace(lr_positive=positive, lr_negative=negative)


def as_document(setup: Setup, indicator: Indicator) -> dict[str, Any]:
    """As a scenario document has it: figures are numbers, unless they have an interval."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: plain(inner) for key, inner in value.items()}
        return value if "(" in value else float(value)

    # A document names only the hypotheses that count.
    counting = [replace(one, status="retired") if one.status == "proposed" else one for one in setup.hypotheses]
    stated = as_stated(setup.but(hypotheses=counting), indicator)
    words = ("name", "description", "source", "group")
    given = {key: value for key, value in stated._asdict().items() if value}
    return {key: value if key in words else plain(value) for key, value in given.items()}


def _cell(result: Result, hypothesis: int) -> str:
    return _text(result.chances[hypothesis], result.intervals.get(hypothesis))


def _text(value: float, interval: Bounds | None = None) -> str:
    return f"{value:.12g}" + (f" ({interval[0]:.12g} to {interval[1]:.12g})" if interval else "")
