"""Figures from Fryback and Edwards (1973), and cases worked by hand."""

import math

import numpy as np
import pytest

from pipserver.inference.panel import Pins
from pipserver.inference.posterior import log_posterior
from scripts.studies.scoring import fitted
from tests.inference.panels import ln, lone, odds, panel, say

# The paper's posterior odds for σ_L² = 0.001, 0.0015, … 0.01.
PAPER = [93.86, 92.59, 91.38, 90.23, 89.14, 88.09, 87.10, 86.14, 85.23, 84.36]
PAPER += [83.52, 82.72, 81.95, 81.21, 80.50, 79.82, 79.16, 78.53, 77.91]


def sixty(**pins):
    return fitted(panel(lone([0.103] * 60), pins=Pins(sigma_h2=0.0253, **pins)))


@pytest.mark.parametrize(("step", "expected"), list(enumerate(PAPER, start=2)))
def test_the_papers_table_is_reproduced(step, expected):
    assert odds(sixty(mu=0.103, sigma_l2=step * 0.0005).adjusted, (1, 5)) == pytest.approx(expected, abs=0.02)


def test_the_papers_example_owes_most_of_its_odds_to_its_mu():
    terms = sixty(sigma_l2=0.01)
    assert odds(terms.naive, (1, 5)) == pytest.approx(96.60, abs=0.005)
    assert odds(terms.adjusted, (1, 5)) == pytest.approx(16.77, abs=0.005)


def test_the_papers_mu_turns_no_evidence_into_odds():
    terms = fitted(panel([*lone([0.0] * 60), []], pins=Pins(0.103, 0.0253, 0.01)))
    assert odds(terms.adjusted) == pytest.approx(4.6, abs=0.05)
    assert not terms.adjusted[-1].any()


def test_three_hypotheses_are_corrected_at_once():
    terms = fitted(panel([[say("ann", np.log([4, 0.5, 1]))]], k=3, pins=Pins(None, 0.5, 0.1)))
    assert np.exp(log_posterior(0, terms.naive[0])) == pytest.approx([0.7273, 0.0909, 0.1818], abs=5e-5)
    assert np.exp(log_posterior(0, terms.adjusted[0])) == pytest.approx([0.6704, 0.1185, 0.2111], abs=5e-5)


def test_two_analysts_are_pooled_and_never_multiplied():
    terms = fitted(panel([[say("ann", math.log(4)), say("bob", math.log(9))]], pins=Pins(None, 0.5, 0.1)))
    assert odds(terms.naive) == pytest.approx(6)
    assert odds(terms.adjusted) == pytest.approx(5.098, abs=5e-4)


def test_a_pinned_error_weighs_analysts_equally_whatever_their_repeats():
    terms = fitted(panel([[say("ann", 1), say("ann", 2), say("bob", 3)]], pins=Pins(None, 0.5, 0.1)))
    assert terms.variance[0] == pytest.approx(0.1 * (1 / 2 + 1) / 4)
    assert ln(terms.adjusted)[0] == pytest.approx(2.25 * 0.5 / 0.5375)


@pytest.mark.parametrize(("sigma_l2", "m"), [(0.25, 0.75), (5, 0.1)])
def test_with_a_pinned_error_sigma_h2_is_what_the_error_leaves_over_down_to_a_tenth(sigma_l2, m):
    terms = fitted(panel(lone([1, -1, 1]), pins=Pins(sigma_l2=sigma_l2)))
    assert terms.sigma_h2 == pytest.approx(2 * (math.sqrt(1 + m) - 1))


def test_a_pinned_sigma_h2_gives_equation_4_with_the_assumed_error():
    terms = fitted(panel(lone([1, 5]), pins=Pins(sigma_h2=0.5)), assumed=0.3)
    assert ln(terms.adjusted) == pytest.approx([0.625, 3.125])
