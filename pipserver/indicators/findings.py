"""Recording how indicators turned out. A finding is a datum with known ratios, and counts like any other.

Each result is a datum of its own, such as “Fever: present”. A correction withdraws one and brings in the other, so
nothing that was said of the first is ever applied to the second.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from sqlalchemy import Connection

from pipserver.accounts.actors import Actor
from pipserver.db.stamps import now
from pipserver.errors import Conflict
from pipserver.estimates.known import known_answer
from pipserver.estimates.ratios import in_words, intervals_of
from pipserver.indicators.stating import ABSENT, NOT_DONE, PRESENT, datum_name, lacking
from pipserver.ledger.events import Event
from pipserver.ledger.indicators import Catalogue, Indicator, Result, catalogue_of
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, Prepared, prepare
from pipserver.ledger.rows import DatumRow, EstimateRow, Ratio, find_datum, pack
from pipserver.ledger.scenario import Scenario, load_as_member
from pipserver.ledger.setup import Finding, Setup, ranges
from pipserver.notation.display import count
from pipserver.notation.excerpts import shorten
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import clean_text, name_key
from pipserver.notation.ratios import LARGEST_RATIO
from pipserver.scenarios.faults import Faults

_MOST_TOLD = 10  # findings that one trail entry spells out
_ALSO_MEANS = dict.fromkeys(("positive", "yes", "true", "1", "+"), PRESENT)
_ALSO_MEANS |= dict.fromkeys(("negative", "no", "false", "0"), ABSENT)


def result_named(indicator: Indicator, text: str) -> int | None:
    """The place of one of its results, or None for a blank or “not done”. Raises ValueError for anything else."""
    key, keys = name_key(text), [name_key(result.name) for result in indicator.results]
    if key in ("", NOT_DONE):
        return None
    if key not in keys and set(keys) == {PRESENT, ABSENT}:
        key = _ALSO_MEANS.get(key, key)
    if key not in keys:
        choices = ", ".join(f"“{result.name}”" for result in indicator.results)
        problem = f"“{shorten(text, 60)}” is not a result of “{indicator.name}”."
        raise ValueError(f"{problem} Choose from {choices} or “{NOT_DONE}”.")
    return keys.index(key)


class Stored(NamedTuple):
    """The rows that a result is stored as. Their first three fields, the datum, import and entry, are left at 0."""

    wording: DatumRow
    known: EstimateRow


@lru_cache(maxsize=32)
def rows_of(catalogue: Catalogue) -> list[list[Stored]]:
    """By indicator, and then by result."""
    return [[_stored(indicator, result) for result in indicator.results] for indicator in catalogue.indicators]


def _stored(indicator: Indicator, result: Result) -> Stored:
    *others, last = result.chances
    ratios = []
    for number in others:
        typed = f"{result.chances[number] / result.chances[last]:.12g}"
        ratios.append(Ratio(number, last, math.log(float(typed)), typed))
    name = datum_name(indicator, result)
    return Stored(
        wording=DatumRow(0, 0, 0, name, name_key(name), indicator.description, indicator.source),
        known=known_answer(0, pack(ratios, [_interval(result, ratio) for ratio in ratios])),
    )


def _interval(result: Result, ratio: Ratio) -> tuple[float, float] | None:
    """In logs. From the intervals of two chances it follows by the delta method, as in published tables."""
    if result.ratio_interval:
        low, high = map(math.log, result.ratio_interval)
        return min(low, ratio.ln), max(high, ratio.ln)
    doubtful = [number for number in (ratio.hypothesis, ratio.versus) if number in result.intervals]
    if not doubtful:
        return None
    reach = math.hypot(*((result.intervals[n][1] - result.intervals[n][0]) / 2 / result.chances[n] for n in doubtful))
    reach = min(reach, math.log(LARGEST_RATIO) - abs(ratio.ln))
    return ratio.ln - reach, ratio.ln + reach


class Observations:
    """Findings that are made, corrected or taken back together. It gives the setup and the rows that store them."""

    def __init__(
        self, setup: Setup, catalogue: Catalogue, find: Callable[[str], DatumRow | None] | None = None
    ) -> None:
        """`find` gives the scenario's datum of a name, even a withdrawn one. A new scenario needs none."""
        self.before, self.catalogue, self.find = setup, catalogue, find
        self.size, self.findings = setup.size, dict(setup.findings)
        self.wordings: dict[int, DatumRow] = {}  # by datum
        self.known: dict[int, EstimateRow] = {}  # likewise
        self.taken_back: set[int] = set()
        self.regrouped: dict[int, str] = {}  # data that go into their indicators' groups, or with a blank, out of any

    @classmethod
    def on(cls, conn: Connection, scenario: Scenario, catalogue: Catalogue) -> "Observations":
        return cls(scenario.setup, catalogue, partial(find_datum, conn, scenario))

    def record(self, number: int, place: int) -> None:
        """Indicator `number` had the result in this place. A datum that already says so becomes the finding."""
        indicator, (wording, known) = self.catalogue.indicators[number], rows_of(self.catalogue)[number][place]
        if missing := lacking(indicator, self.before.active):
            names = quoted_list(self.before.hypotheses[one].name for one in missing)
            raise ValueError(f"“{indicator.name}” has no chances for {names}. A supervisor must add them first.")
        if number in self.findings:
            self.take_back(number)
        if namesake := self.find and self.find(wording.name):
            datum = namesake.datum
            if not self.before.is_withdrawn(datum):
                description, source = wording.description or namesake.description, wording.source or namesake.source
                wording = namesake._replace(description=description, source=source)
            if datum in (other.datum for other in self.findings.values()):
                raise ValueError(f"The datum “{namesake.name}” is another indicator's finding. Rename it first.")
        else:
            datum, self.size = self.size, self.size + 1
        self.findings[number] = Finding(place, datum)
        self.wordings[datum], self.known[datum] = wording, known
        self.taken_back.discard(datum)
        if indicator.group:
            self.regrouped[datum] = indicator.group

    def take_back(self, number: int) -> None:
        datum = self.findings.pop(number).datum
        self.taken_back.add(datum)
        self.known[datum] = known_answer(datum, pack([]))
        self.regrouped[datum] = ""

    def setup(self) -> Setup:
        setup = self.before.reviving(self.wordings)
        if self.taken_back:
            withdrawn = self.taken_back.union(*(range(start, stop) for start, stop in setup.withdrawn_data))
            taken_back = sorted(self.taken_back.union(setup.taken_back))
            setup = setup.but(withdrawn_data=ranges(sorted(withdrawn)), taken_back=taken_back)
        return setup.but(
            indicators=self.catalogue.digest, size=self.size, findings=self.findings, groups=self._groups()
        )

    def _groups(self) -> dict[int, str]:
        """A finding brings along those of its group that stood alone until now. One datum alone is no group."""
        if not self.regrouped:
            return self.before.groups
        joined = set(self.regrouped.values())
        labels = {one.datum: self.catalogue.indicators[number].group for number, one in self.findings.items()}
        groups = {datum: label for datum, label in labels.items() if label in joined}
        groups |= self.before.groups | self.regrouped
        sizes = Counter(groups.values())
        return {datum: label for datum, label in groups.items() if label and sizes[label] > 1}

    def rows(self, *, batch: int = 0, entry: int = 0) -> tuple[list[DatumRow], list[EstimateRow]]:
        """The data and their known ratios, as part of an import or else of a trail entry."""
        return (
            [DatumRow(datum, batch, entry, *row[3:]) for datum, row in sorted(self.wordings.items())],
            [EstimateRow(datum, batch, entry, *row[3:]) for datum, row in sorted(self.known.items())],
        )

    def as_change(self, scenario: Scenario, act: Act) -> Change:
        data, known = self.rows(entry=scenario.head + 1)
        known = [row._replace(reason=act.reason, time=now()) for row in known]
        new = None if self.catalogue.digest == scenario.setup.indicators else self.catalogue
        return Change(act, self.setup(), data, known, touches=list(self.known), catalogue=new)


def results_found(setup: Setup, catalogue: Catalogue) -> dict[str, str]:
    """Each finding's result, by its indicator's name."""
    pairs = ((catalogue.indicators[number], one.result) for number, one in sorted(setup.findings.items()))
    return {indicator.name: indicator.results[place].name for indicator, place in pairs}


def prepare_findings(
    conn: Connection,
    actor: Actor,
    scenario_id: int,
    results: Mapping[str, str],
    reason: str = "",
    seen: Mapping[str, str] | None = None,
) -> Prepared:
    """Records results by their indicators' names. A blank or “not done” takes one back. Any member may.

    `seen` holds the results that the sender was shown, so that a colleague's is never replaced unawares.
    """
    scenario = load_as_member(conn, actor, scenario_id)
    catalogue = catalogue_of(conn, scenario.setup)
    observations, standing = Observations.on(conn, scenario, catalogue), results_found(scenario.setup, catalogue)
    faults, told, named = Faults(), [], set()
    for name, text in results.items():
        with faults.of(f"findings.{name}"):
            if (number := catalogue.find(name)) is None or number in named:
                problem = "is not an indicator here" if number is None else "is given twice"
                raise ValueError(f"“{shorten(name, 200)}” {problem}.")
            named.add(number)
            indicator = catalogue.indicators[number]
            place = result_named(indicator, text)
            old, new = standing.get(indicator.name, ""), "" if place is None else indicator.results[place].name
            if new == old:
                continue
            if seen is not None and seen.get(name, "") != old:
                raise Conflict(
                    f"Someone set “{indicator.name}” to “{old or NOT_DONE}” while the page was open, so nothing was "
                    "saved. If you still mean it, choose again."
                )
            if place is None:
                observations.take_back(number)
            else:
                observations.record(number, place)
            told.append(describe_finding(indicator.name, old, new))
    faults.refuse()
    if not told:
        return Prepared.nothing(scenario)
    if len(told) == 1 and observations.wordings:
        known = observations.known[next(iter(observations.wordings))]
        told[0] += f" That is {in_words(scenario.setup, known.unpacked(), intervals_of(known))}."
    datum = next(iter(observations.wordings or observations.taken_back)) if len(told) == 1 else None
    act = Act(actor, Event.FINDING, in_brief(told), clean_text(reason, "reason"), datum)
    return prepare(conn, scenario, observations.as_change(scenario, act))


def describe_finding(indicator: str, old: str, new: str) -> str:
    """A sentence for the trail. A blank is no result."""
    if not new:
        return f"Took back the finding that “{indicator}” is “{old}”."
    return f"Corrected “{indicator}” from “{old}” to “{new}”." if old else f"Found “{indicator}” to be “{new}”."


def in_brief(sentences: list[str]) -> str:
    rest = len(sentences) - _MOST_TOLD
    return " ".join(sentences[:_MOST_TOLD]) + (f" Made {count(rest, 'more such change')}." if rest > 0 else "")
