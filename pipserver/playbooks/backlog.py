"""A playbook's cases side by side, so that a backlog can be triaged: by posterior, decision and best next step."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import IO, Any, NamedTuple

from cachetools import LRUCache, cached
from sqlalchemy import Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import scenarios
from pipserver.errors import Invalid
from pipserver.exports.formats import Table, write_delimited, write_json, write_workbook
from pipserver.indicators.findings import results_found
from pipserver.indicators.next_steps import NO_BITS
from pipserver.indicators.ranking import decisions_met, rank
from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
from pipserver.ledger.indicators import catalogue_of
from pipserver.ledger.scenario import Scenario, load, supervised_by
from pipserver.ledger.setup import Setup
from pipserver.ledger.staging import chunks
from pipserver.ledger.terms import read_terms
from pipserver.notation.excerpts import shorten
from pipserver.notation.lists import quoted_list
from pipserver.notation.names import name_key
from pipserver.playbooks.contents import CASE, OUTCOME
from pipserver.playbooks.versions import Playbook
from pipserver.results.attention import named_like
from pipserver.results.result import probability

NONE = "none"  # as a decision or a next step to filter by
STATUSES = ("open", "signed", "resolved", "all")
ORDERS = {
    "posterior": "The likeliest first",
    "doubt": "The most doubtful first",
    "change": "The nearest to another decision first",
    "name": "By name",
}
_REMEMBERED = 30_000  # cases


def actions_called_for(scenario: Scenario) -> list[str]:
    """Of the decisions whose thresholds are met."""
    return _actions(scenario.setup, _adjusted(scenario))


def _actions(setup: Setup, log_p: Floats) -> list[str]:
    met = zip(setup.live_decisions, decisions_met(setup, log_p), strict=True)
    return [decision.action for decision, is_met in met if is_met]


def _adjusted(scenario: Scenario) -> Floats:
    return scenario.setup.log_posteriors(scenario.totals.both)[1]


class Step(NamedTuple):
    indicator: str
    bits: float
    chance_of_change: float


class _Standing(NamedTuple):
    """What a list is sorted and filtered by."""

    odds: dict[str, float]  # each hypothesis's adjusted log odds
    actions: list[str]
    movable_from: int | None  # the version that it follows, while it is open


def _by_last_entry(case: "Case") -> str:
    """Its hash stands for all of a case, so paging through thousands works out only those that have changed."""
    return case.head_hash


@cached(LRUCache(_REMEMBERED), _by_last_entry, Lock())
def _standing(case: "Case") -> _Standing:
    setup, adjusted = case.setup, _adjusted(case.scenario)
    version = setup.playbook.version if setup.playbook and setup.status == "open" else None
    return _Standing(setup.by_name(log_odds(adjusted)), _actions(setup, adjusted), version)


@cached(LRUCache(_REMEMBERED), _by_last_entry, Lock())
def _next_step(case: "Case") -> Step | None:
    setup, catalogue = case.setup, catalogue_of(case.conn, case.setup)
    if setup.status != "open" or len(setup.findings) == len(catalogue.indicators):
        return None
    ranking = rank(case.scenario, catalogue, read_terms(case.conn, case.scenario))
    for best in ranking.order[:1].tolist():
        if (bits := ranking.bits.item(best)) > NO_BITS:
            return Step(catalogue.indicators[best].name, bits, ranking.chance_of_change.item(best))
    return None


@dataclass
class Case:
    """How one case stands. Each part is read when it is first asked for, so `conn` must still be open."""

    conn: Connection
    id: int
    key: str  # of its name
    head_hash: str

    @cached_property
    def scenario(self) -> Scenario:
        return load(self.conn, self.id)

    @property
    def setup(self) -> Setup:
        return self.scenario.setup

    @property
    def odds(self) -> dict[str, float]:
        return _standing(self).odds

    def odds_on(self, hypothesis: str) -> float | None:
        """None if the case, which may follow another version, has no such hypothesis."""
        namesakes = (odds for name, odds in self.odds.items() if name_key(name) == name_key(hypothesis))
        return self.odds[hypothesis] if hypothesis in self.odds else next(namesakes, None)

    @property
    def likeliest(self) -> str:
        return max(self.odds, key=self.odds.__getitem__)

    @property
    def outcome(self) -> str | None:
        return self.setup.outcome

    @property
    def actions(self) -> list[str]:
        return _standing(self).actions

    @property
    def next_step(self) -> Step | None:
        """The unobserved indicator that would tell most, if the case is open and any would tell something."""
        return _next_step(self)

    def is_behind(self, playbook: Playbook) -> bool:
        return _standing(self).movable_from not in (None, playbook.latest)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "case": self.setup.name,
            "version": self.setup.playbook and self.setup.playbook.version,
            "status": self.setup.status,
            "outcome": self.setup.outcome,
            "findings": len(self.setup.findings),
            "adjusted": {name: probability(odds) for name, odds in self.odds.items()},
            "likeliest": self.likeliest,
            "decisions": self.actions,
            "next": self.next_step and self.next_step._asdict(),
        }


class Triage(NamedTuple):
    """Which cases, and in what order. A blank leaves a thing open."""

    status: str = "open"
    order: str = "posterior"
    hypothesis: str = ""  # for the order by posterior; by default the playbook's first
    decision: str = ""  # an action that is called for, or NONE
    next: str = ""  # an indicator that is the best next step, or NONE
    search: str = ""  # words in the name

    def hypothesis_in(self, playbook: Playbook) -> str:
        setup = playbook.setup
        return setup.names[setup.hypothesis_named(self.hypothesis, "hypothesis") if self.hypothesis else 0]


def list_cases(conn: Connection, actor: Actor, playbook: Playbook, triage: Triage) -> list[Case]:
    """Those that the actor supervises, outside the archive."""
    for field, choices in (("status", STATUSES), ("order", ORDERS)):
        if getattr(triage, field) not in choices:
            raise Invalid({field: f"Choose from {', '.join(choices)}."})
    sort_key = _sort_key(triage.order, triage.hypothesis_in(playbook))
    conditions = [playbook.its_cases, supervised_by(actor), ~scenarios.c.archived, *named_like(triage.search)]
    if triage.status != "all":
        conditions.append(scenarios.c.status == triage.status)
    query = select(*scenarios.c["id", "key", "head_hash"]).where(scenarios.c.visible, *conditions)
    cases = [Case(conn, *row) for row in fetch(conn, query.order_by(scenarios.c.id))]
    if wanted := name_key(triage.decision):
        cases = [case for case in cases if wanted in map(name_key, case.actions or [NONE])]
    if wanted := name_key(triage.next):
        cases = [case for case in cases if wanted == name_key(case.next_step.indicator if case.next_step else NONE)]
    if not cases:
        _must_be_known(playbook, triage)
    return sorted(cases, key=sort_key)


def _must_be_known(playbook: Playbook, triage: Triage) -> None:
    """A slip must not pass for “no case calls for this”. Only an empty list is doubted: a case may have its own."""
    actions = [decision.action for decision in playbook.setup.decisions]
    for field, names in (("decision", actions), ("next", [one.name for one in playbook.catalogue.indicators])):
        if name_key(wanted := getattr(triage, field)) not in map(name_key, ["", NONE, *names]):
            choices = quoted_list(dict.fromkeys([NONE, *names]))
            raise Invalid({field: f"The playbook has no “{shorten(wanted, 60)}”. The choices are {choices}."})


def _sort_key(order: str, hypothesis: str) -> Callable[[Case], Any]:
    return {
        "posterior": lambda case: math.inf if (odds := case.odds_on(hypothesis)) is None else -odds,
        "doubt": lambda case: max(case.odds.values()),
        "change": lambda case: -case.next_step.chance_of_change if case.next_step else 1,
        "name": lambda case: case.key,
    }[order]


def write_cases(playbook: Playbook, cases: list[Case], format: str, file: IO[bytes]) -> None:
    """A table with a row for each case. It has the findings too, so it can be imported, or learned from."""
    table = _table(playbook, cases)
    if format == "xlsx":
        write_workbook(table, file, "Cases")
    elif format == "json":
        write_json(table, file)
    else:
        write_delimited(table, file, "," if format == "csv" else "\t")


def is_figure_heading(heading: str) -> bool:
    """Whether a column is one that `write_cases` works out, and so no finding."""
    return heading.startswith("[") and heading.endswith("]")


def _table(playbook: Playbook, cases: list[Case]) -> Table:
    # Cases of earlier versions may have hypotheses and indicators that the latest lacks.
    setups = [playbook.setup, *(case.setup for case in cases)]
    catalogues = dict.fromkeys([playbook.catalogue, *(catalogue_of(case.conn, case.setup) for case in cases)])
    hypotheses = list({name_key(name): name for setup in setups for name in setup.names}.values())
    indicators = {name_key(one.name): one.name for catalogue in catalogues for one in catalogue.indicators}
    figures = ["status", "version", *(f"P({name})" for name in hypotheses), "decision"]
    figures += ["next step", "bits", "chance of change"]

    def row(case: Case) -> Iterator[Any]:
        setup = case.setup
        yield from (setup.name, setup.outcome, setup.status, setup.playbook and setup.playbook.version)
        yield from (None if odds is None else probability(odds) for odds in map(case.odds_on, hypotheses))
        yield "; ".join(case.actions)
        yield from case.next_step or (None, None, None)
        found = results_found(setup, catalogue_of(case.conn, setup))
        yield from map(dict(zip(map(name_key, found), found.values(), strict=True)).get, indicators)

    headings = [CASE, OUTCOME, *(f"[{figure}]" for figure in figures), *indicators.values()]
    return Table(headings, ([tuple(row(case)) for case in some] for some in chunks(cases, 1_000)))
