"""What needs a supervisor's attention, in one scenario and across all of theirs."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import scenarios
from pipserver.estimates.known import known_but_uncovered
from pipserver.inference.decisions.sensitivity import log_odds_without_each
from pipserver.inference.decisions.tolerance import ROUNDING, meets
from pipserver.ledger.scenario import Scenario, load_all, supervised_by
from pipserver.ledger.staging import chunks
from pipserver.ledger.terms import read_terms
from pipserver.notation.display import count, odds
from pipserver.notation.names import LONGEST_NAME, name_key
from pipserver.results.facts import name_facts, read_facts
from pipserver.results.result import Call, basis, calls, standing
from pipserver.results.suspects import count_suspect


class Matter(StrEnum):
    """The most pressing first."""

    INVERTED = "inverted"
    OPPOSITE = "opposite"
    HANGS = "hangs"
    CROSSED = "crossed"
    ASSUMED = "assumed"
    OUTSTANDING = "outstanding"


class Concern(NamedTuple):
    matter: Matter
    scenario_id: int
    scenario: str
    sentence: str


_ORDER = list(Matter)

# By scenario, with the head hash that they hold for. That hash covers all that a concern depends on.
_known: dict[int, tuple[str, list[Concern]]] = {}


def named_like(search: str) -> list[ColumnElement[bool]]:
    """Conditions for scenarios whose name holds each of these words."""
    words = name_key(search[:LONGEST_NAME]).split()
    return [scenarios.c.key.contains(word, autoescape=True) for word in words]


def survey(conn: Connection, actor: Actor, *conditions: ColumnElement[bool]) -> dict[Matter, list[Concern]]:
    """Over every open scenario of theirs outside the archive, the latest changed first."""
    c = scenarios.c
    query = select(c.id, c.head_hash).where(c.visible, c.status == "open", ~c.archived, supervised_by(actor))
    heads = dict(fetch(conn, query.where(*conditions).order_by(c.changed.desc(), c.id)))
    # Other requests see other snapshots, and may replace what is known meanwhile.
    seen = {key: _known.get(key, ("", [])) for key in heads}
    for stale in chunks([key for key, head in heads.items() if seen[key][0] != head], 500):
        for scenario in load_all(conn, c.id.in_(stale)):
            seen[scenario.id] = _known[scenario.id] = scenario.head_hash, concerns(conn, scenario)
    found: dict[Matter, list[Concern]] = {matter: [] for matter in Matter}
    for _, own in seen.values():
        for concern in own:
            found[concern.matter].append(concern)
    return found


def concerns(conn: Connection, scenario: Scenario) -> list[Concern]:
    """The most pressing first. Only a decision that is within one datum's reach costs more than the totals."""
    found = [Concern(matter, scenario.id, scenario.name, sentence) for matter, sentence in _matters(conn, scenario)]
    return sorted(found, key=lambda concern: _ORDER.index(concern.matter))


def _matters(conn: Connection, scenario: Scenario) -> Iterator[tuple[Matter, str]]:
    if suspect := count_suspect(conn, scenario):
        have = "datum has" if suspect == 1 else "data have"
        yield Matter.INVERTED, f"{suspect:,} {have} a ratio that may have been given the wrong way round."
    if scenario.totals.counted:
        if scenario.setup.live_decisions:
            decided = calls(scenario, standing(scenario))
            yield from _thresholds(decided)
            yield from _hinges(conn, scenario, decided)
        if basis(conn, scenario) == "assumed":
            yield Matter.ASSUMED, "The analysts' error is still only assumed. A few blind repeats would measure it."
    if work := " ".join(_work(conn, scenario)):
        yield Matter.OUTSTANDING, work


def _thresholds(decided: list[Call]) -> Iterator[tuple[Matter, str]]:
    for call in decided:
        on, threshold = call.on, f"the {odds(call.threshold)} for “{call.decision.action}”"
        if call.verdict == "reversed":
            both = f"The naive odds on “{on.name}” are {odds(on.naive)} and the adjusted are {odds(on.adjusted)}"
            yield Matter.OPPOSITE, f"{both}, on opposite sides of {threshold}."
        if call.adjusted_met:
            yield Matter.CROSSED, f"The odds on “{on.name}” are {odds(on.adjusted)}, which meets {threshold}."
        elif meets(on.prior, call.decision.odds):
            yield Matter.CROSSED, f"The odds on “{on.name}” have fallen to {odds(on.adjusted)}, below {threshold}."


def _hinges(conn: Connection, scenario: Scenario, decided: list[Call]) -> Iterator[tuple[Matter, str]]:
    # No datum, and no group, can move any log odds by more than the widest of the data's log ratios.
    reach = 2 * np.abs(read_terms(conn, scenario)["adjusted"]).max() + 2 * ROUNDING
    if not (near := [call for call in decided if abs(call.on.adjusted - call.threshold) <= reach]):
        return
    facts = read_facts(conn, scenario)
    without = log_odds_without_each(scenario.setup.log_prior, facts.adjusted)
    for call in near:
        after = without[:, scenario.setup.active.index(call.on.number)]
        if pivotal := int((meets(after, call.decision.odds) != call.adjusted_met).sum()):
            [fact] = name_facts(conn, scenario, facts, [int(after.argmin() if call.adjusted_met else after.argmax())])
            others = f", or without any of {count(pivotal - 1, 'other')}," if pivotal > 1 else ""
            outcome = "no longer be met" if call.adjusted_met else "be met"
            yield (
                Matter.HANGS,
                f"Without “{fact.name}”{others} the threshold for “{call.decision.action}” would {outcome}.",
            )


def _work(conn: Connection, scenario: Scenario) -> Iterator[str]:
    setup, totals = scenario.setup, scenario.totals
    wanted = setup.size - totals.excluded
    if not setup.size:
        yield "It has no data yet."
    if waiting := wanted - totals.counted:
        yield f"{count(waiting, 'datum awaits', 'data await')} a first estimate."
    if (short := (setup.raters or 0) * wanted - totals.ratings) > waiting:
        yield f"It takes at least {count(short, 'more estimate')} to give each datum {setup.raters} analysts."
    if totals.uncovered:
        yield f"{count(totals.uncovered, 'datum lacks', 'data lack')} the ratios for a proposed hypothesis."
    if known := len(known_but_uncovered(conn, scenario)):
        yield f"Only a supervisor can add them to {count(known, 'known ratio')}."
