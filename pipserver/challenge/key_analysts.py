"""The adjusted posterior without each analyst."""

from typing import NamedTuple

import numpy as np

from pipserver.challenge.foresight import Foresight
from pipserver.challenge.key_data import Candidates, Without, ranked
from pipserver.inference.model.repeats import analyst_error
from pipserver.inference.panel import Floats, Ints
from pipserver.inference.sums import mean, runs
from pipserver.ledger.evidence import Evidence
from pipserver.ledger.fits import team_of
from pipserver.ledger.terms import read_evidence, read_terms
from pipserver.ledger.totals import TermArray, affected_data
from pipserver.results.facts import Fact
from pipserver.results.result import Odds, standing

_TINY = 1e-12


class Ratings(NamedTuple):
    """One row for each analyst on each datum that counts."""

    datum: Ints
    analyst: Ints
    said: Floats  # (ratings, K): the mean of their estimates


def without_each_analyst(foresight: Foresight, on: Odds, start: int = 0, stop: int = 10) -> tuple[list[Without], int]:
    """A stretch of the analysts, those who move `on` most coming first, and how many there are in all.

    A bounded number are really left out. The rest are worked out together, so the cost is linear in the estimates.
    """
    conn, scenario = foresight.conn, foresight.scenario
    setup, evidence, terms = scenario.setup, read_evidence(conn, scenario), read_terms(conn, scenario)
    ratings, team = _ratings(evidence), team_of(conn, setup)
    errors = [analyst_error(team, name, setup.strength) for name in evidence.panel.analysts]
    precision = np.array([error.scale**2 / (error.sigma_l2 + error.stable_error + _TINY) for error in errors])
    weight = precision[ratings.analyst] if setup.pins.sigma_l2 is None else np.ones(len(ratings.datum))
    without = _terms_without_each(terms, ratings, weight, known=~np.isnan(evidence.panel.known[:, 0]))

    by_analyst = np.argsort(ratings.analyst, kind="stable")
    analysts, guesses = [], []
    for theirs in np.split(by_analyst, runs(ratings.analyst[by_analyst])[1])[1:]:
        rated = ratings.datum[theirs].tolist()
        touched = affected_data(setup, setup, rated)
        rest = terms[touched]
        rest[np.searchsorted(touched, rated)] = without[theirs]
        totals = scenario.totals.changed(touched, (setup, terms[touched]), (setup, rest))
        analysts.append(Fact(evidence.panel.analysts[ratings.analyst[theirs[0]]], rated, "analyst"))
        guesses.append([one.adjusted for one in standing(scenario._replace(totals=totals))])
    candidates = Candidates(
        guesses=np.reshape(guesses, (-1, len(setup.active))),
        guesses_are_exact=foresight.leaving_out_changes_no_fit and not terms["variance"].any(),
        trials=foresight.trials,
        describe=lambda chosen: [analysts[one] for one in chosen],
        leave_out=lambda one: foresight.without_analyst(analysts[one].name),
    )
    return ranked(foresight, on, candidates, start, stop), len(analysts)


def _ratings(evidence: Evidence) -> Ratings:
    panel = evidence.panel
    counts = panel.counted & ~evidence.excluded[panel.datum]
    datum, analyst = panel.datum[counts], panel.analyst[counts]
    rating, first = runs(datum, analyst)
    said = [mean(rating, column, len(first)) for column in panel.y[counts].T]
    return Ratings(datum[first], analyst[first], np.transpose(said))


def _terms_without_each(terms: TermArray, ratings: Ratings, weight: Floats, known: np.ndarray) -> TermArray:
    """For each rating, its datum's terms without it, as a weighted mean and equation 4 give them."""
    after = terms[ratings.datum]
    share = weight / np.bincount(ratings.datum, weight)[ratings.datum]
    alone = np.bincount(ratings.datum)[ratings.datum] == 1
    others = np.maximum(1 - share, _TINY)

    variance, sigma_h2 = after["variance"], after["sigma_h2"].astype(float) + _TINY
    pooled = after["adjusted"] * (1 + variance / sigma_h2)[:, None]
    pooled_without = (pooled - share[:, None] * ratings.said) / others[:, None]
    adjusted_without = pooled_without / (1 + variance / others / sigma_h2)[:, None]

    estimated = ~known[ratings.datum]  # a published or measured ratio stands, whoever else is left out
    after["adjusted"][estimated & ~alone] = adjusted_without[estimated & ~alone]
    after["share"][estimated & alone] = 0
    return after
