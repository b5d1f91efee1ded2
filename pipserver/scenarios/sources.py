"""Sources of doubtful reliability. A source's reports are the data that name it, and they are doubted together."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from pipserver.accounts.actors import SERVER, Actor
from pipserver.errors import Conflict, Invalid, NotFound
from pipserver.inference.panel import Floats
from pipserver.ledger.events import Event
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import Scenario, load_as_supervisor
from pipserver.ledger.setup import ADMIRALTY, MOST_SOURCES, Setup, Source
from pipserver.ledger.terms import read_terms
from pipserver.ledger.totals import after_grouping, contributions
from pipserver.notation.names import clean_name, clean_reason, clean_text, source_key
from pipserver.notation.ratios import parse_probability
from pipserver.scenarios.changing import at_once
from pipserver.scenarios.faults import Faults

GRADE_MEANINGS = {
    "A": "Completely reliable",
    "B": "Usually reliable",
    "C": "Fairly reliable",
    "D": "Not usually reliable",
    "E": "Unreliable",
    "F": "Cannot be judged",
}

Rating = float | str  # a reliability, or the letter of an Admiralty grade


class ListedSource(NamedTuple):
    source: Source
    rated: bool  # one that is only named by data is taken at its word
    reports: int


class Worth(NamedTuple):
    """What a source's reports say. Each array ends in (naive or adjusted, hypothesis), and holds log likelihoods."""

    source: Source
    rated: bool
    reports: list[int]  # the data's numbers
    if_true: Floats  # all the reports together
    counted: Floats
    each_if_true: Floats  # one row a report
    each_counted: Floats  # what a report adds to those before it


def parse_reliability(text: str) -> Rating:
    """`80%`, `0.8` or `B`. The 2 of `B2` grades one report, not its source."""
    if grade := re.fullmatch("([A-F])[- ]?[1-6]?", text.strip().upper()):
        return grade[1]
    with suppress(ValueError):
        if reliability := parse_probability(text):
            return reliability
    raise ValueError("Give a reliability above 0, such as 80% or 0.8, or an Admiralty grade from A to F.")


def as_percentage(reliability: float) -> str:
    return f"{100 * reliability:.12g}%"


def describe_reliability(source: Source) -> str:
    return as_percentage(source.reliability) + (f" (grade {source.grade})" if source.grade else "")


def list_sources(conn: Connection, scenario: Scenario) -> list[ListedSource]:
    """Those that have been rated, then those that the data only name, with the most reports first."""
    setup = scenario.setup
    spellings: dict[str, str] = {}
    reports: Counter[str] = Counter()
    for number, row in read_data(conn, scenario).items():
        if (key := source_key(row.source)) and not setup.is_withdrawn(number):
            spellings.setdefault(key, row.source)
            reports[key] += 1
    rated = [ListedSource(source, True, reports.pop(source_key(source.name), 0)) for source in setup.sources.values()]
    return rated + [ListedSource(Source(spellings[key]), False, many) for key, many in reports.most_common()]


def source_named(setup: Setup, name: str) -> Source:
    """As it is rated, or else taken at its word."""
    number = setup.find_source(name)
    return Source(name) if number is None else setup.sources[number]


def worth_of(conn: Connection, scenario: Scenario, name: str) -> Worth:
    terms, rated = read_terms(conn, scenario), scenario.setup.find_source(name) is not None
    if not rated:  # the totals keep apart only the sources that are rated
        change = Change(Act(SERVER, Event.SOURCE, "What if?"), _with_source(scenario.setup, Source(name)))
        scenario = prepare(conn, scenario, change, supposing=True).preview
    setup = scenario.setup
    number = setup.find_source(name)
    assert number is not None
    reports = [datum for datum in map(int, setup.reports_of.get(number, [])) if not setup.is_withdrawn(datum)]
    if not source_key(name) or not (rated or reports):
        raise NotFound("This scenario has no such source.")
    return Worth(
        source=setup.sources[number],
        rated=rated,
        reports=reports,
        if_true=scenario.totals.rows["both"][1 + number],
        counted=scenario.totals.by_source[number],
        each_if_true=after_grouping(terms, setup)[0][reports],
        each_counted=contributions(terms, setup)[reports],
    )


def prepare_source(
    conn: Connection, actor: Actor, scenario_id: int, name: str, rating: Rating, reason: str, description: str = ""
) -> Prepared:
    """Rates a source, for the first time or again. It need have no reports yet."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    setup = scenario.setup
    old, is_new = source_named(setup, clean_name(name)), setup.find_source(name) is None
    if is_new and len(setup.sources) >= MOST_SOURCES:
        raise Conflict(f"A scenario can have {MOST_SOURCES:,} rated sources.")
    reliability, grade = (setup.grade_scale[rating], rating) if isinstance(rating, str) else (rating, "")
    new = Source(
        old.name, _clean_reliability(reliability, "reliability"), grade, clean_text(description, "description")
    )
    if new == old and not is_new:
        return Prepared.nothing(scenario)
    if is_new or describe_reliability(new) != describe_reliability(old):
        summary = f"Set the reliability of the source “{new.name}” to {describe_reliability(new)}."
        summary += "" if is_new else f" It was {describe_reliability(old)}."
    else:
        summary = f"Changed what is noted of the source “{new.name}”."
    act = Act(actor, Event.SOURCE, summary, clean_reason(reason))
    return prepare(conn, scenario, Change(act, _with_source(setup, new)))


def prepare_scale(
    conn: Connection, actor: Actor, scenario_id: int, grades: Mapping[str, float], reason: str
) -> Prepared:
    """Changes the reliability that these grades stand for, and with it that of every source which has one of them."""
    scenario = load_as_supervisor(conn, actor, scenario_id)
    setup = scenario.setup
    scale = _clean_scale(setup.grade_scale | dict(grades))
    changed = [
        f"{grade} to {as_percentage(scale[grade])}" for grade in scale if scale[grade] != setup.grade_scale[grade]
    ]
    if not changed:
        return Prepared.nothing(scenario)
    rescaled = setup.but(
        grades={grade: reliability for grade, reliability in scale.items() if reliability != ADMIRALTY[grade]},
        sources={
            number: replace(source, reliability=scale[source.grade]) if source.grade else source
            for number, source in setup.sources.items()
        },
    )
    act = Act(actor, Event.SOURCE, f"Changed the scale of grades: {', '.join(changed)}.", clean_reason(reason))
    return prepare(conn, scenario, Change(act, rescaled))


rate_source = at_once(prepare_source)


def _with_source(setup: Setup, source: Source) -> Setup:
    number = setup.find_source(source.name)
    return setup.but(sources=setup.sources | {len(setup.sources) if number is None else number: source})


def _clean_reliability(reliability: float, field: str) -> float:
    if not 0 < reliability <= 1:
        raise Invalid({field: "Give a reliability above 0% and up to 100%. To ignore a report, exclude it."})
    return float(reliability)


def _clean_scale(scale: dict[str, float]) -> dict[str, float]:
    faults = Faults()
    for grade, reliability in scale.items():
        with faults.under():
            _clean_reliability(reliability, grade)
    for better, worse in zip("ABCD", "BCDE", strict=True):  # F says only that nobody can tell
        if scale[worse] > scale[better]:
            faults.setdefault(worse, f"Grade {worse} cannot be more reliable than grade {better}.")
    faults.refuse()
    return scale
