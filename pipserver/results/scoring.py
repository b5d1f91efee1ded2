"""How good the posteriors turned out to be, on scenarios whose true hypothesis is known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from pipserver.accounts.actors import Actor
from pipserver.db.bulk import fetch
from pipserver.db.tables.ledger import estimates, scenarios
from pipserver.inference.decisions.scores import Bin, brier_scores, log_scores, reliability
from pipserver.inference.panel import Floats
from pipserver.inference.posterior import log_odds
from pipserver.ledger.evidence import Part, gather
from pipserver.ledger.rows import NUMBERS, bounds, visible
from pipserver.ledger.scenario import Scenario, joined_by, load_all, supervised_by


class Score(NamedTuple):
    """Means over scenarios. Lower is better."""

    log_score: float
    brier_score: float
    reliability: list[Bin]


class Outcome(NamedTuple):
    """The log odds that the true hypothesis had when the scenario was resolved."""

    id: int
    scenario: str
    truth: str
    prior: float
    naive: float
    adjusted: float


class TrackRecord(NamedTuple):
    outcomes: list[Outcome]  # latest first
    scores: dict[str, Score]  # of "prior", "naive" and "adjusted"; empty until a scenario is resolved


class OwnOutcome(NamedTuple):
    """The log odds that one analyst's estimates alone would have given the true hypothesis."""

    scenario: str
    truth: str
    data: int
    prior: float
    own: float


def track_record(conn: Connection, actor: Actor) -> TrackRecord:
    actor.must_be_supervisor()
    resolved = _with_a_truth(conn, supervised_by(actor))
    truths = list(map(_truth, resolved))
    stages = [np.vstack([s.setup.log_prior, s.setup.log_posteriors(s.totals.both)]) for s in resolved]
    outcomes = [
        Outcome(scenario.id, scenario.name, scenario.setup.names[truth], *log_odds(log_p)[:, truth].tolist())
        for scenario, truth, log_p in zip(resolved, truths, stages, strict=True)
    ]
    names = ("prior", "naive", "adjusted") if resolved else ()
    return TrackRecord(outcomes, {name: _score([s[n] for s in stages], truths) for n, name in enumerate(names)})


def own_record(conn: Connection, actor: Actor, latest: int = 50) -> list[OwnOutcome]:
    query = select(*estimates.c[NUMBERS]).where(visible(estimates), estimates.c.analyst == actor.name)
    query = query.order_by(estimates.c.datum, estimates.c.id)
    found = []
    for scenario in _with_a_truth(conn, joined_by(actor), limit=latest):
        setup, truth, rows = scenario.setup, _truth(scenario), fetch(conn, query, bounds(scenario))
        panel = gather([Part(setup, rows, sorted({row[0] for row in rows}))]).for_fitting()
        datum, y = panel.datum[panel.counted], panel.y[panel.counted]
        if len(datum):
            total = (1 / np.bincount(datum)[datum]) @ y
            prior, own = log_odds(np.array([setup.log_prior, setup.log_prior + total]))[:, truth].tolist()
            found.append(OwnOutcome(setup.name, setup.names[truth], len(set(datum)), prior, own))
    return found


def _with_a_truth(conn: Connection, whose: ColumnElement[bool], **page: int) -> list[Scenario]:
    """The latest first. An outcome of "none of these" or "never known" cannot be scored."""
    resolved = load_all(conn, scenarios.c.status == "resolved", whose, order=scenarios.c.changed.desc(), **page)
    return [scenario for scenario in resolved if scenario.setup.truth is not None]


def _truth(scenario: Scenario) -> int:
    assert scenario.setup.truth is not None
    return scenario.setup.active.index(scenario.setup.truth)


def _score(log_p: Sequence[Floats], truths: Sequence[int]) -> Score:
    means = (float(scores(log_p, truths).mean()) for scores in (log_scores, brier_scores))
    return Score(next(means), next(means), reliability(log_p, truths))
