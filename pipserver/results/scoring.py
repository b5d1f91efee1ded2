"""How good the posteriors turned out to be, on scenarios whose true hypothesis is known."""

import math
from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import entries, estimates, scenarios
from pipserver.inference.decisions.scores import Bin, brier_scores, forecasts, log_scores, reliability
from pipserver.inference.decisions.tolerance import ROUNDING
from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
from pipserver.inference.sums import total
from pipserver.ledger.evidence import Part, gather
from pipserver.ledger.format import term_type
from pipserver.ledger.renamings import names_of, renamed, taken_up
from pipserver.ledger.rows import NUMBERS, bounds, visible
from pipserver.ledger.scenario import Posterior, Scenario, joined_by, load_all, supervised_by
from pipserver.ledger.setup import Hypothesis
from pipserver.ledger.totals import TermArray, Totals
from pipserver.notation.display import count

LEVELS = (0.9, 0.99)


class Confidence(NamedTuple):
    """The scenarios in which a hypothesis was given at least some probability."""

    level: float
    said: int  # how many there were
    right: int  # in how many that hypothesis proved true
    expected: float  # and in how many it should have, by the probabilities given


class Score(NamedTuple):
    """The two scores are means over scenarios. Lower is better."""

    log_score: float
    brier_score: float
    reliability: list[Bin]
    confidence: Sequence[Confidence] = ()  # at each of LEVELS


class Outcome(NamedTuple):
    """The log odds that the true hypothesis had when the scenario was resolved."""

    id: int
    scenario: str
    truth: str
    prior: float
    naive: float
    adjusted: float


class TrackRecord(NamedTuple):
    outcomes: list[Outcome]  # a stretch of them, the latest first
    resolved: int
    unscored: int  # not among those: closed without a true hypothesis, or a past case of its playbook
    headline: str  # when we said 90%, how often was it so?
    scores: dict[str, Score]  # of "prior", "naive" and "adjusted"; empty until a scenario is resolved


class OwnOutcome(NamedTuple):
    """The log odds that one analyst's estimates alone would have given the true hypothesis."""

    scenario: str
    truth: str
    data: int
    prior: float
    own: float


class _Ending(msgspec.Struct):
    """As much of a setup as scoring needs. Reading no more keeps thousands of scenarios quick."""

    hypotheses: list[Hypothesis]
    truth: int | None = None
    past_case: bool = False


class _Case(NamedTuple):
    id: int
    name: str
    truth: str
    true_place: int
    log_p: Floats  # (3, K): the prior, and the naive and adjusted posteriors


def track_record(conn: Connection, actor: Actor, start: int = 0, stop: int = 0) -> TrackRecord:
    """Each scenario is scored by the figures that its trail ends with, which owe nothing to its own outcome."""
    actor.must_be_supervisor()
    last_entry = (entries.c.scenario_id == scenarios.c.id) & (entries.c.seq == scenarios.c.head)
    query = select(*scenarios.c["id", "name", "setup"], entries.c.posterior).join(entries, last_entry)
    query = query.where(scenarios.c.visible, scenarios.c.status == "resolved", supervised_by(actor))
    rows = fetch(conn, query.order_by(scenarios.c.changed.desc(), scenarios.c.id))
    cases = list(filter(None, starmap(_case, rows)))
    scores = {
        name: _score([case.log_p[stage] for case in cases], [case.true_place for case in cases])
        for stage, name in enumerate(("prior", "naive", "adjusted") if cases else ())
    }
    outcomes = [
        Outcome(case.id, case.name, case.truth, *log_odds(case.log_p)[:, case.true_place].tolist())
        for case in cases[start:stop]
    ]
    return TrackRecord(outcomes, len(cases), len(rows) - len(cases), _headline(scores), scores)


def _case(scenario_id: int, name: str, setup: str, posterior: str) -> _Case | None:
    ending, final = msgspec.json.decode(setup, type=_Ending), msgspec.json.decode(posterior, type=Posterior)
    if ending.truth is None or ending.past_case:
        return None
    weights = [ending.hypotheses[number].prior for number in final.hypotheses]
    log_prior = [math.log(weight) - math.log(sum(weights)) for weight in weights]
    log_p = np.array([log_prior, final.naive, final.adjusted])
    return _Case(scenario_id, name, ending.hypotheses[ending.truth].name, final.hypotheses.index(ending.truth), log_p)


def _headline(scores: dict[str, Score]) -> str:
    if not scores:
        return "No scenario has been resolved yet."
    level, said, right, _ = scores["adjusted"].confidence[0]
    if not said:
        return f"We have not yet said {level:.0%} or more in a scenario that is resolved."
    share = f" ({100 * right // said}%)" if said >= 10 else ""  # rounded down, so that 100% means every time
    return f"When we said {level:.0%} or more, it was so {count(right, 'time')} out of {said:,}{share}."


def own_record(conn: Connection, actor: Actor, latest: int = 50) -> list[OwnOutcome]:
    found = []
    for scenario in _with_a_truth(conn, joined_by(actor), limit=latest):
        setup, truth, terms = scenario.setup, _truth(scenario), _own_terms(conn, scenario, actor.name)
        if rated := int(terms["share"].sum()):
            own = setup.log_prior + Totals.of(terms, setup).naive
            prior_and_own = log_odds(np.array([setup.log_prior, own]))[:, truth].tolist()
            found.append(OwnOutcome(setup.name, setup.names[truth], rated, *prior_and_own))
    return found


def _own_terms(conn: Connection, scenario: Scenario, analyst: str) -> TermArray:
    """Each datum's L′, had nobody else rated it."""
    theirs = visible(estimates), estimates.c.analyst.in_(names_of(scenario.setup, analyst))
    query = select(*estimates.c[NUMBERS]).where(*theirs).order_by(estimates.c.datum, estimates.c.id)
    setup, rows = taken_up(scenario.setup, renamed(scenario.setup, fetch(conn, query, bounds(scenario))))
    numbers = sorted({row[0] for row in rows})
    panel = gather([Part(setup, rows, numbers)]).for_fitting()
    datum = np.array(numbers, dtype=np.intp)[panel.datum[panel.counted]]
    sittings = np.bincount(datum, minlength=setup.size)
    terms = np.zeros(setup.size, term_type(len(setup.active)))
    terms["share"] = sittings > 0
    terms["naive"] = total(datum, panel.y[panel.counted] / sittings[datum, None], setup.size)
    return terms


def _with_a_truth(conn: Connection, whose: ColumnElement[bool], **page: int) -> list[Scenario]:
    """The latest first. An outcome of "none of these" or "never known" cannot be scored."""
    resolved = load_all(conn, scenarios.c.status == "resolved", whose, order=scenarios.c.changed.desc(), **page)
    return [scenario for scenario in resolved if scenario.setup.truth is not None]


def _truth(scenario: Scenario) -> int:
    assert scenario.setup.truth is not None
    return scenario.setup.active.index(scenario.setup.truth)


def _score(log_p: Sequence[Floats], truths: Sequence[int]) -> Score:
    p, happened = forecasts(log_p, truths)
    confidence = [
        Confidence(level, int(said.sum()), int(happened[said].sum()), float(p[said].sum()))
        for level in LEVELS
        for said in [p >= level - ROUNDING]
    ]
    means = (float(scores(log_p, truths).mean()) for scores in (log_scores, brier_scores))
    return Score(next(means), next(means), reliability(log_p, truths), confidence)
