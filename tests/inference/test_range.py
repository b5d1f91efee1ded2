"""Where the figure could be if every ratio were right."""

from dataclasses import replace

import numpy as np
import pytest

from pipserver.inference.overlap import NO_OVERLAP, Overlap
from pipserver.inference.panel import Pins, variance_of_interval
from pipserver.inference.posterior import error_free_range, log_odds
from scripts.studies.scoring import answer
from scripts.studies.study import pair
from tests.inference.panels import lone, panel


def bounds(ln_odds, spread=0.0, allowance=0.0, overlap=NO_OVERLAP):
    low, high = error_free_range(np.zeros(2), pair(ln_odds), np.zeros(2), spread, allowance, overlap)
    assert (low[1], high[1]) == pytest.approx((-high[0], -low[0]), abs=1e-6)
    return low[0], high[0]


def test_ninety_nine_to_one_with_a_variance_of_four():
    assert np.exp(bounds(np.log(99), spread=4)) == pytest.approx([12.2, 36_600], rel=0.005)


def test_error_that_was_not_corrected_leans_neither_way():
    assert bounds(12.0, allowance=25) == pytest.approx((12 - 9.8, 12 + 9.8), abs=0.001)


def test_the_range_holds_the_figure_however_much_evidence_is_hidden():
    assert bounds(500.0, spread=400)[0] == pytest.approx(500)


def test_the_range_spans_the_overlaps_that_outcomes_leave_open():
    assert bounds(10.0, overlap=Overlap((0.3, 0.6, 1.0), (0.2, 0.79, 0.01))) == pytest.approx((3, 6), abs=1e-6)


@pytest.mark.parametrize(
    "exact",
    [
        panel([[], []], known={0: [1, 0, 3], 1: [0, 2, 0]}, k=3),
        panel(lone([1, 2]), pins=Pins(sigma_l2=0)),
        panel([[]]),
    ],
)
def test_the_range_is_a_point_when_every_ratio_is_exact(exact):
    given = answer(exact)
    assert given.low == pytest.approx(log_odds(given.adjusted))
    assert given.high == pytest.approx(given.low)


def test_a_known_ratios_interval_widens_the_range_and_never_shrinks_the_ratio():
    variance = variance_of_interval(np.log([99]) - 3.92, np.log([99]) + 3.92)
    given = answer(replace(panel([[]], known={0: np.log(99)}), known_variance=variance))
    figures = given.low[0, 0], log_odds(given.adjusted)[0, 0], given.high[0, 0]
    assert np.exp(figures) == pytest.approx([12.2, 99, 36_600], rel=0.005)


def test_a_very_strong_estimate_that_nothing_measured_is_doubted_but_keeps_its_direction():
    given = answer(panel(lone([np.log(300_000)])))
    assert 100 < np.exp(given.low[0, 0]) < 10_000
