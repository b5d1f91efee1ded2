import numpy as np
import pytest
from scipy.special import softmax

from pipserver.inference.briefing.selection import select
from pipserver.inference.briefing.sequential import Reader, read


def brief(ratios, prior_odds=1.0, reader=None):
    terms = np.outer(np.log(ratios), [0.5, -0.5])
    return select(np.log([prior_odds, 1]), terms, np.ones(len(ratios)), reader)


def test_the_whole_evidence_outweighs_the_most_striking_datum():
    chosen = brief([1 / 50, *[2] * 12, 1 / 2])
    assert (chosen.leader, chosen.conclusive) == (0, True)
    assert chosen.supporting.tolist() == [1, 2, 3, 4, 5]  # 2⁵ is the first to pass 19 to 1
    assert chosen.contrary.tolist() == [0]


@pytest.mark.parametrize(
    ("ratios", "shown"),
    [([100, 2, 3, 4], 3), ([100, 2], 2), ([1.1] * 80, 12), ([2] * 6 + [1 / 4], 4), ([20, 1, 1], 1)],
)
def test_it_shows_what_it_takes_but_at_least_three_and_at_most_twelve(ratios, shown):
    assert len(brief(ratios).supporting) == shown


def test_below_nine_to_one_both_sides_are_shown_evenly():
    chosen = brief([2] * 8 + [1 / 2] * 5, reader=Reader(0.1, 0.1))
    assert (chosen.conclusive, len(chosen.supporting), len(chosen.contrary), chosen.stopping) == (False, 3, 3, None)
    assert brief([3, 3]).conclusive


@pytest.mark.parametrize("ratios", [[], [1, 1], [3, 1 / 3]])
def test_a_tie_has_no_verdict(ratios):
    chosen = brief(ratios)
    assert chosen.tied
    assert not chosen.conclusive


def test_a_prior_that_outweighs_the_data_leads_and_the_data_are_disclosed():
    chosen = brief([1 / 2, 1 / 3], prior_odds=1000, reader=Reader(0.01, 0.01))
    assert (chosen.leader, chosen.supporting.size, chosen.contrary.tolist(), chosen.stopping) == (0, 0, [1], None)


def test_a_sequence_too_long_for_the_page_gives_way_to_the_strongest():
    chosen = brief(np.linspace(1.1, 1.2, 100), reader=Reader(0.001, 0.001))
    assert len(chosen.stopping) > 12
    assert chosen.supporting.tolist() == list(range(99, 87, -1))


def test_any_briefing_follows_the_posterior_and_stops_its_reader_on_that_side():
    stopped = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        k, n = rng.integers(2, 6), rng.integers(0, 60)
        log_prior, terms = np.log(rng.dirichlet(np.ones(k))), rng.normal(0, 0.5, (n, k))
        variance, reader = rng.uniform(0.2, 2, n), Reader(0.001, 0.01, 0.9)
        chosen, posterior = select(log_prior, terms, variance, reader), softmax(log_prior + terms.sum(axis=0))
        shown = chosen.supporting
        assert [chosen.rival, chosen.leader] == np.argsort(posterior)[-2:].tolist()
        assert chosen.conclusive == (posterior.max() >= 0.9)
        assert len(set(shown)) == len(shown) <= 12
        assert (terms[shown, chosen.leader] > terms[shown, chosen.rival]).all()
        if chosen.stopping is not None and len(chosen.stopping) <= 12:
            stopped += 1
            stop = read(chosen.evidence[shown], variance[shown], chosen.prior, reader).stop
            assert (stop.read, stop.side) == (len(chosen.stopping), 1)
    assert stopped > 40
