from itertools import permutations
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipserver.inference.briefing import ordering
from pipserver.inference.briefing.sequential import Reader, expected_further, read, sprt

risks = st.sampled_from([0.001, 0.01, 0.05, 0.3])
readers = st.builds(Reader, risks, risks, st.sampled_from([1, 0.9, 0.5, 0.05]))
priors = st.sampled_from([-3.1, -0.4, 0, 1.2, 3.5])
data = st.lists(st.tuples(st.integers(-12, 12).map(lambda n: n / 7), st.sampled_from([0.02, 0.3, 1, 4])), max_size=5)


def by_hand(data, belief, reader):
    """The reader's (items read, side), straight from the definition."""
    for position, (item, variance) in enumerate(data):
        p = 1 / (1 + np.exp(-belief))
        if item > 0 and (1 - p) * (1 - NormalDist(-variance / 2, variance**0.5).cdf(item)) < reader.false_alarm:
            return position + 1, 1
        if item < 0 and p * NormalDist(variance / 2, variance**0.5).cdf(item) < reader.miss:
            return position + 1, -1
        belief += reader.primacy**position * item
    return len(data), 0


def least_length(data, side, test):
    lengths = range(1, len(data) + 1)
    return next((n for n in lengths if any(test(order) == (n, side) for order in permutations(data, n))), None)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(data, priors, readers)
def test_the_reader_stops_at_the_first_item_within_the_accepted_risk(data, prior, reader):
    stop = read(*np.reshape(data, (-1, 2)).T, prior, reader).stop
    assert (stop.read, stop.side) == by_hand(data, prior, reader)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(data, priors, readers, st.sampled_from([1, -1]))
def test_no_order_stops_the_reader_sooner_than_the_shortest(data, prior, reader, side):
    order = ordering.shortest(*np.reshape(data, (-1, 2)).T, prior, reader, side)
    least = least_length(data, side, lambda shown: by_hand(shown, prior, reader))
    if order is None:
        assert least is None
    else:
        assert len(set(order)) == len(order) == least
        assert by_hand([data[i] for i in order], prior, reader) == (least, side)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(-20, 20).map(lambda n: n / 7), max_size=4), risks, risks, st.sampled_from([1, -1]))
def test_no_order_stops_walds_test_sooner_than_the_shortest(items, false_alarm, miss, side):
    def wald(shown):
        stop = sprt(np.array(shown), false_alarm, miss)
        return stop.read, stop.side

    order = ordering.shortest_for_sprt(np.array(items), false_alarm, miss, side)
    assert (None if order is None else len(order)) == least_length(items, side, wald)


def test_the_strongest_item_comes_last_when_only_it_can_close():
    assert ordering.shortest(np.array([2.3, -0.7, 1.1]), 1.0, 0.0, Reader(0.001, 0.001), 1).tolist() == [2, 0]


@pytest.mark.parametrize("side", [1, -1])
def test_many_sets_at_once_give_the_same_lengths_as_one_by_one(side):
    runs, reader = np.random.default_rng(0).normal(0, 0.8, (200, 12)), Reader(0.002, 0.004, 0.8)
    for lengths, orders in [
        (
            ordering.shortest_length(runs, 1.0, 0.2, reader, side),
            [ordering.shortest(run, 1.0, 0.2, reader, side) for run in runs],
        ),
        (
            ordering.shortest_length_for_sprt(runs, 0.02, 0.05, side),
            [ordering.shortest_for_sprt(run, 0.02, 0.05, side) for run in runs],
        ),
    ]:
        assert lengths.tolist() == [0 if order is None else len(order) for order in orders]
        assert {0, 3, 4} <= set(lengths)


@pytest.mark.parametrize(("h1", "h0", "whole", "side"), [(3, 1, 1, -1), (2, 2, -1, -1), (4, 0, -1, 1), (0, 0, 1, 0)])
def test_the_paper_takes_the_shorter_sequence_even_against_the_whole_evidence(h1, h0, whole, side):
    assert ordering.papers_side(np.array(h1), np.array(h0), np.array(whole)) == side


def test_walds_test_keeps_within_its_error_rates():
    noise = np.random.default_rng(1).normal(0, 0.5, (4000, 300))
    assert 0.005 < np.mean(sprt(noise - 0.125, 0.02, 0.1).side == 1) < 0.02
    assert 0.05 < np.mean(sprt(noise + 0.125, 0.02, 0.1).side == -1) < 0.1


@pytest.mark.parametrize(("gap", "variance"), [(3, 0.25), (1.5, 0.1), (6, 1.0)])
def test_the_expected_number_of_further_items_matches_a_simulation(gap, variance):
    further = np.random.default_rng(2).normal(variance / 2, variance**0.5, (3000, 900))
    simulated = (further.cumsum(axis=1) >= gap).argmax(axis=1).mean() + 1
    assert expected_further(gap, variance) == pytest.approx(simulated, rel=0.07)


def test_nothing_further_is_needed_once_the_gap_is_closed():
    assert expected_further(0, 0.1) == 0


@pytest.mark.parametrize("profile", [(0, 0.1, 1), (0.1, 1, 1), (0.1, 0.1, 0), (0.1, 0.1, 1.1), (float("nan"), 0.1, 1)])
def test_an_impossible_reader_is_refused(profile):
    with pytest.raises(ValueError, match="Risks"):
        Reader(*profile)
