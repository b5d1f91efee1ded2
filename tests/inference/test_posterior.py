import math

import numpy as np
import pytest

from pipserver.inference.decisions.scores import Bin, brier_scores, log_scores, reliability
from pipserver.inference.posterior import interval, log_odds, log_posterior


def test_odds_stay_exact_long_after_a_probability_would_round_to_one():
    assert log_odds(log_posterior(np.zeros(3), np.array([1e5, 0, 0]))) == pytest.approx(
        [1e5 - math.log(2), -1e5, -1e5], abs=1e-9
    )


def test_odds_are_against_all_the_others_on_any_leading_axes():
    p = np.random.default_rng(0).dirichlet(np.ones(4), (2, 3))
    assert log_odds(log_posterior(np.log(p), np.full(4, 7.0))) == pytest.approx(np.log(p / (1 - p)))


def test_an_interval_adds_swing_and_spread_in_quadrature():
    low, high = interval(np.zeros(2), np.array([1.0, -1]), np.array([0.15, -0.15]), 0.16)
    assert (low, high) == (pytest.approx([1.02, -2.98], abs=1e-4), pytest.approx([2.98, -1.02], abs=1e-4))


def test_resolved_scenarios_are_scored_whatever_their_size():
    log_p, truth = [np.log([0.75, 0.25]), np.log([0.21, 0.07, 0.72])], [0, 0]
    assert log_scores(log_p, truth) == pytest.approx(-np.log([0.75, 0.21]))
    assert brier_scores(log_p, truth) == pytest.approx([0.125, 0.79**2 + 0.07**2 + 0.72**2])
    assert reliability(log_p, truth) == [
        Bin(pytest.approx(0.07), 0, 1),
        Bin(pytest.approx(0.23), 0.5, 2),
        Bin(pytest.approx(0.735), 0.5, 2),
    ]
    assert reliability([], []) == []
