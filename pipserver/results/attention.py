"""What needs a supervisor's attention, in one scenario and across all of theirs."""

import math
import time
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, exists, false, select, true, union_all

from pipserver.accounts.actors import Actor, Role
from pipserver.casefile.comments import unanswered
from pipserver.casefile.due import next_deadline, what_is_late
from pipserver.db.bulk import fetch
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import members, scenarios
from pipserver.indicators.stating import lacking
from pipserver.inference.decisions.tolerance import ROUNDING, meets
from pipserver.ledger.indicators import catalogue_of
from pipserver.ledger.rows import read_datum
from pipserver.ledger.scenario import Scenario, load_all, supervised_by
from pipserver.ledger.staging import chunks
from pipserver.ledger.submissions import unsettled
from pipserver.ledger.terms import read_terms
from pipserver.notation.display import count, percent
from pipserver.notation.names import LONGEST_NAME, name_key
from pipserver.queue.outstanding import Outstanding, outstanding
from pipserver.queue.staff import LOST_ITS_SUPERVISORS, deactivated_people
from pipserver.results.facts import name_facts, read_facts
from pipserver.results.result import Call, basis, calls, standing
from pipserver.results.suspects import count_suspect
from pipserver.scenarios.given import doubts_about_given


class Matter(StrEnum):
    """The most pressing first."""

    UNSUPERVISED = "unsupervised"
    INVERTED = "inverted"
    OPPOSITE = "opposite"
    GIVEN = "given"
    HANGS = "hangs"
    STUCK = "stuck"
    QUESTION = "question"
    ROUND = "round"
    LATE = "late"
    SUBMITTED = "submitted"
    CROSSED = "crossed"
    ASSUMED = "assumed"
    OUTSTANDING = "outstanding"


class Concern(NamedTuple):
    matter: Matter
    scenario_id: int
    scenario: str
    sentence: str


ROUTINE_CASES = 10

_ORDER = list(Matter)
_UNMEASURED = {
    "assumed": "The analysts' error is still only assumed.",
    "none": "The analysts' error has not been measured, so their ratios count as they were given.",
}


class _Known(NamedTuple):
    """A scenario's concerns, with all that they depend on."""

    head_hash: str
    deactivated: frozenset[str]
    concerns: list[Concern]
    until: str | None = None  # the next due date

    def holds(self, head_hash: str, deactivated: frozenset[str]) -> bool:
        is_unchanged = (self.head_hash, self.deactivated) == (head_hash, deactivated)
        return is_unchanged and (self.until is None or now() <= self.until)


_known: dict[int, _Known] = {}  # by scenario


def named_like(search: str) -> list[ColumnElement[bool]]:
    """Conditions for scenarios whose name holds each of these words."""
    words = name_key(search[:LONGEST_NAME]).split()
    return [scenarios.c.key.contains(word, autoescape=True) for word in words]


def watched_by(actor: Actor) -> ColumnElement[bool]:
    """As `supervised_by`, but of routine cases only the newest that are open. Playbooks list their thousands."""
    c, theirs = scenarios.c, supervised_by(actor)
    if actor.role is Role.SUPERVISOR:  # asked scenario by scenario, so that the other cases are never read
        theirs = exists().where(
            members.c.scenario_id == c.id, members.c.name == actor.name, members.c.role == "supervisor"
        )
    newest = select(c.id).where(c.routine == true(), c.status == "open", c.visible, ~c.archived, theirs)
    newest = newest.order_by(c.id.desc()).limit(ROUTINE_CASES)
    return c.id.in_(union_all(select(c.id).where(c.routine == false(), theirs), select(newest.subquery())))


class StillLooking(Exception):
    """A survey ran out of time. What it has learnt is kept, so the next one gets further."""

    def __init__(self, done: int, total: int) -> None:
        self.done, self.total = done, total


def survey(
    conn: Connection, actor: Actor, *conditions: ColumnElement[bool], seconds: float = math.inf
) -> dict[Matter, list[Concern]]:
    """The concerns in every open scenario of theirs outside the archive, the latest changed first.

    It gives up after `seconds`, but only while some have never been looked at, so that trying again comes to an end.
    """
    c = scenarios.c
    theirs = c.visible, c.status == "open", ~c.archived, watched_by(actor), *conditions
    heads = dict(fetch(conn, select(c.id, c.head_hash).where(*theirs).order_by(c.changed.desc(), c.id)))
    deactivated = deactivated_people(conn)

    # A copy, since other requests see other snapshots, and may replace what is known meanwhile.
    known = {key: _known.get(key, _Known("", deactivated, [])) for key in heads}
    stale = [key for key, one in known.items() if not one.holds(heads[key], deactivated)]
    unseen, deadline = {key for key in stale if not known[key].head_hash}, time.monotonic() + seconds
    for some in chunks(stale, 500):
        for scenario in load_all(conn, c.id.in_(some)):
            work = outstanding(conn, scenario)
            until = next_deadline(work)  # before the concerns, lest a date pass between the two unnoticed
            afresh = _Known(scenario.head_hash, deactivated, concerns(conn, scenario, work), until)
            known[scenario.id] = _known[scenario.id] = afresh
            if scenario.id in unseen:
                unseen.remove(scenario.id)
                if unseen and time.monotonic() > deadline:
                    raise StillLooking(len(heads) - len(unseen), len(heads))

    found: dict[Matter, list[Concern]] = {matter: [] for matter in Matter}
    for one in known.values():
        for concern in one.concerns:
            found[concern.matter].append(concern)
    for scenario_id, name in fetch(conn, select(c.id, c.name).where(*theirs, LOST_ITS_SUPERVISORS).order_by(c.id)):
        sentence = "Each of its supervisors has been deactivated, or is now an analyst. Name another."
        found[Matter.UNSUPERVISED].append(Concern(Matter.UNSUPERVISED, scenario_id, name, sentence))
    return found


def concerns(conn: Connection, scenario: Scenario, work: Outstanding | None = None) -> list[Concern]:
    """What needs attention in one scenario, the most pressing first."""
    matters = _matters(conn, scenario, work or outstanding(conn, scenario))
    found = [Concern(matter, scenario.id, scenario.name, sentence) for matter, sentence in matters]
    return sorted(found, key=lambda concern: _ORDER.index(concern.matter))


def _matters(conn: Connection, scenario: Scenario, work: Outstanding) -> Iterator[tuple[Matter, str]]:
    if suspect := count_suspect(conn, scenario):
        have = "datum has" if suspect == 1 else "data have"
        yield Matter.INVERTED, f"{suspect:,} {have} a ratio that may have been given the wrong way round."
    if scenario.totals.counted:
        if scenario.setup.live_decisions:
            decided = calls(scenario, standing(scenario))
            yield from _thresholds(decided)
            yield from _hinges(conn, scenario, decided)
        if scenario.totals.ratings and (unmeasured := _UNMEASURED.get(basis(conn, scenario))):
            yield Matter.ASSUMED, f"{unmeasured} A few blind repeats would measure it."
    yield from _changed_givens(conn, scenario)
    if submitted := unsettled(conn, scenario):
        first = f"“{submitted[0].submitted.name}”, from {submitted[0].author}"
        many = f"{len(submitted):,} submissions await review. The oldest is {first}."
        yield Matter.SUBMITTED, many if len(submitted) > 1 else f"{first}, awaits review."
    if questions := unanswered(conn, scenario):
        askers = ", ".join(dict.fromkeys(one.author for one in questions))
        yield Matter.QUESTION, f"{count(len(questions), 'question is', 'questions are')} unanswered, from {askers}."
    if scenario.setup.discussion and scenario.setup.status == "open" and not work.in_round:
        yield Matter.ROUND, "A discussion round is still open, though nobody is left to confirm or revise."
    if late := list(what_is_late(work)):
        yield Matter.LATE, " ".join(late)
    for obstacle in work.obstacles:
        yield Matter.STUCK, obstacle
    yield from _unusable_indicators(conn, scenario)
    if work.sentences:
        yield Matter.OUTSTANDING, " ".join([*work.sentences, work.whom]).strip()


def _unusable_indicators(conn: Connection, scenario: Scenario) -> Iterator[tuple[Matter, str]]:
    """A hypothesis that was admitted later leaves indicators without chances for it."""
    setup = scenario.setup
    if setup.admitted and setup.status == "open":
        indicators = catalogue_of(conn, setup).indicators
        if unusable := sum(bool(lacking(one, setup.active)) for one in indicators):
            short = count(unusable, "indicator lacks", "indicators lack")
            yield Matter.STUCK, f"{short} chances for a hypothesis, and can take no finding. Add them under Set-up."


def _changed_givens(conn: Connection, scenario: Scenario) -> Iterator[tuple[Matter, str]]:
    if doubts := doubts_about_given(conn, scenario):
        first, others = min(doubts), len(doubts) - 1
        also = f" {count(others, 'other datum needs', 'other data need')} checking too." if others else ""
        yield Matter.GIVEN, f"Check “{read_datum(conn, scenario, first).name}”. {doubts[first]}{also}"


def _thresholds(decided: list[Call]) -> Iterator[tuple[Matter, str]]:
    for call in decided:
        stands = f"{call.comparison.removesuffix('.')} for “{call.decision.action}”."
        if call.verdict == "reversed":
            yield Matter.OPPOSITE, f"{stands} The naive figure, {percent(call.on.naive)}, is on the other side."
        if call.adjusted_met:
            yield Matter.CROSSED, stands
        elif meets(call.on.prior, call.decision.odds):
            yield Matter.CROSSED, f"{stands} It has fallen from a prior that met it."


def _hinges(conn: Connection, scenario: Scenario, decided: list[Call]) -> Iterator[tuple[Matter, str]]:
    """Decisions that one datum, group or source seems to turn: a guess, since it leaves out the refit."""
    near = decided if scenario.setup.reports or scenario.setup.groups else _within_reach(conn, scenario, decided)
    if not near:
        return
    facts = read_facts(conn, scenario)
    without = facts.log_odds_without_each(scenario.setup)
    for call in near:
        after = without[:, scenario.setup.active.index(call.on.number)]
        if pivotal := int((meets(after, call.decision.odds) != call.adjusted_met).sum()):
            [fact] = name_facts(conn, scenario, facts, [int(after.argmin() if call.adjusted_met else after.argmax())])
            others = f", or on {count(pivotal - 1, 'other')}" if pivotal > 1 else ""
            guess = f"The threshold for “{call.decision.action}” may hang on “{fact.name}”{others}."
            yield Matter.HANGS, f"{guess} The page “What it hangs on” works that out."


def _within_reach(conn: Connection, scenario: Scenario, decided: list[Call]) -> list[Call]:
    """No lone datum can move any log odds by more than the widest of the data's log ratios."""
    reach = 2 * np.abs(read_terms(conn, scenario)["adjusted"]).max() + 2 * ROUNDING
    return [call for call in decided if abs(call.on.adjusted - call.threshold) <= reach]
