from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from pipserver.inference.decisions import sensitivity
from pipserver.inference.decisions.sensitivity import fewest_to_change, log_odds_without_each


def first_log_odds(total):
    return total[..., 0] - logsumexp(total[..., 1:], axis=-1)


def random_scenario(seed, k, n):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(n, k))
    terms[:, 0] += rng.choice([-0.3, 0, 0.6])
    return np.log(rng.dirichlet(np.ones(k))), terms, float(rng.choice([0.2, 1, 9, 80]))


def changes(log_prior, terms, odds, removed):
    total = log_prior + terms.sum(axis=0)
    return (first_log_odds(total - removed) >= np.log(odds)) != (first_log_odds(total) >= np.log(odds))


def by_brute_force(log_prior, terms, odds):
    subsets = np.array(list(product([0, 1], repeat=len(terms))))
    sizes = subsets.sum(axis=1)[changes(log_prior, terms, odds, subsets @ terms)]
    return sizes.min() if sizes.size else None


def test_leaving_a_datum_out_equals_never_having_had_it():
    log_prior, terms, _ = random_scenario(0, 4, 7)
    expected = [first_log_odds(log_prior + np.delete(terms, i, axis=0).sum(axis=0)) for i in range(7)]
    assert log_odds_without_each(log_prior, terms)[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("k", [2, 3, 6])
def test_the_fewest_of_a_few_data_is_exact(k):
    for seed in range(150):
        log_prior, terms, odds = random_scenario(seed, k, seed % 11)
        fewest = fewest_to_change(log_prior, terms, 0, odds)
        assert fewest.exact
        assert fewest.at_least == by_brute_force(log_prior, terms, odds)
        assert fewest.data is None or changes(log_prior, terms, odds, terms[fewest.data].sum(axis=0))


@pytest.mark.parametrize("k", [2, 3, 6])
def test_the_bounds_hold_without_trying_subsets(k, monkeypatch):
    monkeypatch.setattr(sensitivity, "_SUBSETS_TRIED", 0)
    for seed in range(150):
        log_prior, terms, odds = random_scenario(seed, k, 10)
        fewest, truth = fewest_to_change(log_prior, terms, 0, odds), by_brute_force(log_prior, terms, odds)
        assert fewest.exact or k > 2
        assert fewest.data is None if truth is None else fewest.at_least <= truth


@pytest.mark.parametrize("seed", range(6))
def test_among_thousands_of_data_the_set_found_works_and_is_near_the_bound(seed):
    log_prior, terms, odds = random_scenario(seed, 6, 3000)
    fewest = fewest_to_change(log_prior, terms, 0, odds)
    assert len(set(fewest.data)) == len(fewest.data)
    assert changes(log_prior, terms, odds, terms[fewest.data].sum(axis=0))
    assert fewest.at_least <= len(fewest.data) <= 1.15 * fewest.at_least + 2
