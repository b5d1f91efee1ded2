import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipserver.notation.display import likelier, odds, percent, percent_and_odds


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        (1, "1:1"),
        (77.91, "77.9:1"),
        (0.2, "1:5"),
        (999.9, "1,000:1"),
        (999_999, "1 million to 1"),
        (3.1e-45, "1 to 3.23 × 10⁴⁴"),
    ],
)
def test_odds_read_as_people_say_them(ratio, text):
    assert odds(math.log(ratio)) == text


@pytest.mark.parametrize(
    ("ratio", "text"), [(1, "50% (1:1)"), (1 / 9, "10% (1:9)"), (999, "99.9% (999:1)"), (2e6, "2 million to 1")]
)
def test_a_threshold_reads_as_it_would_be_typed(ratio, text):
    assert percent_and_odds(math.log(ratio)) == text


@pytest.mark.parametrize(("ratio", "text"), [(1, "50.0%"), (999, "99.90%"), (1e6, "99.9999%"), (1e-7, "under 0.0001%")])
def test_a_probability_gains_digits_near_certainty(ratio, text):
    assert percent(math.log(ratio)) == text


@given(st.floats(-20, 20) | st.floats(-1e7, 1e7))
def test_no_probability_reads_as_certain(log_odds):
    assert 0 < float(percent(log_odds).split()[-1].rstrip("%")) < 100


def test_a_ratio_below_one_is_read_back_the_other_way_round():
    assert likelier(math.log(0.25), "A", "B") == "4 times likelier if B than if A"
