"""Checks on indicators and findings that arrive ready made, in a record that anybody could have written."""

import math

from pipserver.indicators.stating import DEAREST, MOST_RESULTS, NOT_DONE, ROUNDING, SMALLEST_CHANCE, datum_name
from pipserver.ledger.indicators import Catalogue, Indicator, Result
from pipserver.ledger.setup import Setup
from pipserver.notation.names import appearance, clean_name, clean_text
from pipserver.notation.ratios import LARGEST_RATIO

_LEAST = SMALLEST_CHANCE**3  # the chances that two extreme ratios imply can be far below one that is typed


def is_sound(indicator: Indicator) -> bool:
    """Whether its values are possible. A name that could not be stored raises `Invalid`."""
    results = indicator.results
    if not 2 <= len(results) <= MOST_RESULTS:
        return False
    hypotheses, cost = list(results[0].chances), indicator.cost
    names = [indicator.name, *(one.name for one in results), *(datum_name(indicator, one) for one in results)]
    names += [*filter(None, (indicator.source, indicator.group)), *indicator.repeats]
    return (
        all(clean_name(name) == name for name in names)
        and clean_text(indicator.description, "description") == indicator.description
        and len({appearance(one.name) for one in results} - {NOT_DONE}) == len(results)
        and len(hypotheses) >= 2
        and all(list(one.chances) == hypotheses and _is_possible(one) for one in results)
        and all(abs(math.fsum(one.chances[number] for one in results) - 1) <= ROUNDING for number in hypotheses)
        and (indicator.stated_as == "table" or len(results) == len(hypotheses) == 2)
        and (indicator.stated_as == "ratios" or not any(one.ratio_interval for one in results))
        and (not cost or 1 / DEAREST <= cost <= DEAREST)
        and all(-1 <= correlation <= 1 for correlation in indicator.repeats.values())
    )


def _is_possible(result: Result) -> bool:
    chances = result.chances
    if not all(_LEAST <= chance <= 1 + 1e-9 for chance in chances.values()):
        return False
    if result.ratio_interval:
        (low, high), (first, *_, second) = result.ratio_interval, chances.values()
        if not (1 / LARGEST_RATIO <= low <= high <= LARGEST_RATIO and 0.999 * low <= first / second <= 1.001 * high):
            return False
    return all(0 <= low <= chances.get(number, -1) <= high <= 1 for number, (low, high) in result.intervals.items())


def fits_setup(catalogue: Catalogue, setup: Setup) -> bool:
    """Whether the setup's findings are results of these indicators, and these speak of its hypotheses."""
    indicators, data = catalogue.indicators, [finding.datum for finding in setup.findings.values()]
    return (
        catalogue.digest == setup.indicators
        and all(0 <= number < len(setup.hypotheses) for one in indicators for number in one.results[0].chances)
        and all(
            0 <= number < len(indicators) and 0 <= finding.result < len(indicators[number].results)
            for number, finding in setup.findings.items()
        )
        and len(set(data)) == len(data)
        and all(0 <= datum < setup.size and not setup.is_withdrawn(datum) for datum in data)
        and all(map(setup.is_withdrawn, setup.taken_back))
        and (
            not setup.playbook
            or (clean_name(setup.playbook.name) == setup.playbook.name and setup.playbook.version > 0)
        )
    )
