import numpy as np
import pytest
from scipy.special import logsumexp

from pipserver.inference.decisions.tolerance import meets, tolerable_sigma_l2, verdict, what_if_log_odds

PAPER = (np.log([1 / 6, 5 / 6]), np.tile([0.0515, -0.0515], (60, 1)), np.ones(60), np.ones(60), 0.0253)


def random_scenario(seed):
    rng = np.random.default_rng(seed)
    k, n = rng.integers(2, 5), rng.integers(1, 12)
    naive = rng.normal(size=(n, k)) * rng.choice([0.3, 2])
    naive -= naive.mean(axis=1, keepdims=True)
    mu = rng.normal() if k == 2 and seed % 2 else None
    dilution, share = rng.choice([0, 0.05, 0.25, 1], n), rng.choice([0, 0.5, 1, 1], n)
    return np.log(rng.dirichlet(np.ones(k))), naive, dilution, share, rng.uniform(0.05, 1), mu


def by_equation_4(log_prior, naive, dilution, share, sigma_h2, mu, sigma_l2):
    """The first hypothesis's log odds, datum by datum."""
    ratios, v = naive[:, :1] - naive[:, 1:], np.multiply.outer(sigma_l2, dilution)[..., None]
    mu = sigma_h2 / 2 if mu is None else mu
    adjusted = (ratios * sigma_h2 + mu * v - sigma_h2 * v / 2) / (sigma_h2 + v)
    return -logsumexp(log_prior[1:] - log_prior[0] - (share[:, None] * adjusted).sum(axis=1), axis=1)


def test_the_papers_example_is_reproduced():
    assert np.exp(what_if_log_odds(*PAPER, 0.103, [0, 0.01])[:, 0]) == pytest.approx([96.60, 77.91], abs=0.005)
    assert np.exp(what_if_log_odds(*PAPER, None, [0.01])[0, 0]) == pytest.approx(16.77, abs=0.005)
    assert tolerable_sigma_l2(*PAPER, 0.103, 0, 80) == pytest.approx(0.00836, abs=5e-6)


def test_the_tolerance_is_the_first_crossing_of_equation_4():
    grid = np.concatenate([[0], np.geomspace(1e-5, 1e5, 400)])
    crossings = 0
    for seed in range(200):
        scenario = random_scenario(seed)
        curve = by_equation_4(*scenario, grid)
        assert what_if_log_odds(*scenario, grid)[:, 0] == pytest.approx(curve)
        odds = np.exp(np.random.default_rng(seed).uniform(curve.min() - 0.1, curve.max() + 0.1))
        differs = meets(curve, odds) != meets(curve[0], odds)
        found = tolerable_sigma_l2(*scenario, 0, odds)
        if found is None:
            assert not differs.any()
        else:
            crossings += 1
            assert not differs[grid < found * (1 - 1e-6)].any()
            assert by_equation_4(*scenario, np.array([found]))[0] == pytest.approx(np.log(odds), abs=1e-5)
    assert 50 < crossings < 200


def test_a_crossing_is_found_however_briefly_it_lasts():
    # The middle hypothesis leads only while the datum keeps between 49.99% and 50.01% of its weight.
    scenario = (np.array([-5001.0, 0, 4999]), np.array([[1e4, 0, -1e4]]), np.ones(1), np.ones(1), 1.0, None)
    assert tolerable_sigma_l2(*scenario, 1, 1.0) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("ratios", [[], [0.0], [2.0], [-2.0], [1.0, -1.0]])
def test_error_alone_never_carries_the_odds_past_the_prior(ratios):
    naive, ones = np.outer(ratios, [0.5, -0.5]), np.ones(len(ratios))
    assert tolerable_sigma_l2(np.log([0.5, 0.5]), naive, ones, ones, 0.1, None, 0, 1.0) is None


def test_odds_exactly_at_the_threshold_meet_it():
    assert meets(np.log(1 / 6) - np.log(5 / 6) + np.log(10) + np.log(3), 6)
    assert not meets(np.log(5.99999), 6)


@pytest.mark.parametrize(
    ("naive", "adjusted", "interval", "expected"),
    [
        (1, -1, (-2, 2), "reversed"),
        (-1, 1, (0.5, 2), "reversed"),
        (2, 1, (-0.1, 2), "fragile"),
        (-2, -1, (-2, 0.1), "fragile"),
        (2, 1, (0.1, 2), "safe"),
        (-2, -1, (-2, -0.1), "safe"),
    ],
)
def test_the_verdict_follows_the_reported_posterior(naive, adjusted, interval, expected):
    assert verdict(naive, adjusted, interval, 1.0) == expected
