"""Stable error, scale, decisive data, slips, growth and known answers, on simulated teams."""

import math
from dataclasses import replace

import numpy as np
import pytest

from pipserver.inference.fit.fitting import fit_team
from pipserver.inference.model.equation4 import equation_4
from pipserver.inference.model.parameters import Analyst, Strength, Team
from pipserver.inference.model.repeats import analyst_error
from pipserver.inference.model.terms import terms
from scripts.studies.scoring import fitted, score
from scripts.studies.worlds import WORLDS
from tests.inference.panels import ln, lone, panel, say, world

MILLION = math.log(1e6)


def rated(rng, count, strength, noise, analysts):
    """Data with true log ratios of this standard deviation; an analyst named twice repeats."""
    return [[say(name, true + rng.normal(0, noise)) for name in analysts] for true in rng.normal(0, strength, count)]


@pytest.mark.parametrize("name", WORLDS)
def test_the_default_is_far_closer_to_the_right_posterior_than_naive_pip(name):
    gain, coverage, width = score([world(name, seed=7)])
    assert gain >= (5 if name in ("slips", "growing") else 15)
    assert coverage >= 0.9
    assert width <= 2.5


def test_stable_error_and_scale_are_recovered():
    team = fit_team([world("scales", scenarios=80, sigma_h2=(0.3, 1)).panel()])
    errors = [analyst_error(team, name) for name in team.analysts]
    assert sorted(error.scale for error in errors) == pytest.approx(np.geomspace(0.5, 2, 6), rel=0.1)
    assert np.mean([error.stable_error for error in errors]) == pytest.approx(0.1, rel=0.35)


def test_analysts_who_never_overlap_have_no_stable_error_and_a_scale_of_one():
    team = fit_team([world("solo", scenarios=10).panel()])
    assert all(a.scale == 1 and a.stable_error == pytest.approx(0, abs=1e-12) for a in team.analysts.values())


def test_someone_who_always_types_one_does_not_drown_the_others():
    data = rated(np.random.default_rng(0), 20, 1, 0.3, "ab")
    with_them = fitted(panel([[*datum, say("c", 0), say("c", 0)] for datum in data]))
    assert ln(with_them.adjusted) == pytest.approx(ln(fitted(panel(data)).adjusted), abs=0.15)


def test_someone_who_always_types_one_does_not_make_their_only_colleague_seem_extreme():
    team = fit_team([panel([[*datum, say("c", 0)] for datum in rated(np.random.default_rng(0), 12, 1, 0.3, "aa")])])
    assert team.analysts["a"].scale == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("scale", [0.002, -0.02, 0.05])
def test_the_rare_answer_of_someone_with_no_signal_is_not_magnified(scale):
    team = Team({"c": Analyst(noise=0.0002, scale=scale)}, phase=1)
    assert abs(ln(terms(panel(lone([2.3], "c")), team, [Strength()]).adjusted)) < 2.3


@pytest.mark.parametrize("analysts", ["a", "aa", "abc"])
@pytest.mark.parametrize(("strength", "noise"), [(0.03, 0.01), (0.3, 0.3), (0.3, 1)])
def test_a_lone_million_among_forty_weak_data_keeps_most_of_its_force(analysts, strength, noise):
    weak = rated(np.random.default_rng(0), 40, strength, noise, analysts)
    found = fitted(panel([*weak, [say("a", MILLION)]]))
    assert 0.8 * MILLION < ln(found.adjusted)[-1] < 1.2 * MILLION
    assert not found.suspect[-1]
    assert abs(found.adjusted[:-1]).sum() == pytest.approx(abs(fitted(panel(weak)).adjusted).sum(), rel=0.25)


@pytest.mark.parametrize("slip", [-3, 30])
def test_an_estimate_that_two_others_contradict_is_discounted(slip):
    data = rated(np.random.default_rng(0), 30, 1.5, 0.3, "abc")
    found = fitted(panel([*data, [say("a", 3), say("b", 3), say("c", slip)]]))
    assert ln(found.adjusted)[-1] == pytest.approx(3, abs=0.35)


def test_the_most_precise_analyst_is_outvoted_even_after_making_the_same_slip_twice():
    rng = np.random.default_rng(0)
    data = [
        [say(name, true + rng.normal(0, error)) for name, error in zip("aabc", (0.1, 0.1, 0.4, 0.4), strict=True)]
        for true in rng.normal(0, 1.5, 100)
    ]
    found = fitted(panel([*data, [say("a", -3), say("a", -3), say("b", 3), say("c", 3), say("c", 3)]]))
    assert ln(found.adjusted)[-1] > 2
    assert found.suspect[-1]


def test_when_two_estimates_contradict_each_other_neither_wins():
    data = rated(np.random.default_rng(0), 30, 1.5, 0.3, "ab")
    found = fitted(panel([*data, [say("a", 3), say("b", -3)]]))
    assert abs(ln(found.adjusted)[-1]) < 0.5
    assert found.suspect.tolist() == [False] * 30 + [True]


def test_growth_and_slips_are_found_only_where_they_are():
    plain, growing, slips = (fit_team([world(name, scenarios=80).panel()]) for name in ("team", "growing", "slips"))
    assert plain.growth.slope * plain.growth.usual < 0.1
    assert growing.growth.slope * growing.growth.usual > 0.8
    assert slips.slip_rate == pytest.approx(0.03, abs=0.012)
    assert growing.slip_rate < 0.005


def test_error_measured_on_strong_evidence_does_not_wipe_out_weak_evidence():
    found = fitted(panel(rated(np.random.default_rng(0), 100, 2, 0.8, "aa"), lone([0.1] * 60, "a")))
    assert (ln(found.adjusted)[100:] > 0.06).all()


def test_where_the_data_are_normal_the_default_is_equation_4():
    one = world("solo", scenarios=1, data=3000, sigma_h2=(0.3, 0.3)).panel()
    found = fitted(one)
    right = equation_4(found.naive, np.array(0.3), found.variance[:, None])
    assert np.std(found.adjusted - right) < 0.05 * np.std(right)
    by_equation_4 = equation_4(found.naive, np.median(found.sigma_h2), found.variance[:, None])
    assert np.quantile(abs(found.adjusted - by_equation_4), 0.9) < 0.005


def test_a_known_ratio_is_exact_and_counts_in_naive_pip_when_nobody_estimated_it():
    found = fitted(panel([[say("ann", 2)], []], known={0: 0.5, 1: -1}))
    assert ln(found.adjusted).tolist() == [0.5, -1]
    assert ln(found.naive).tolist() == [2, -1]
    assert not (found.variance.any() or found.swing.any() or found.spread.any() or found.allowance.any())


def test_known_ratios_fix_the_teams_scale_and_shared_error():
    rng = np.random.default_rng(0)
    study = world("team", scenarios=60, scale=(0.5, 0.5), sigma_h2=(0.5, 1)).reveal(0.5, rng)
    shared = rng.normal(0, math.sqrt(0.1), len(study.scenario))[study.datum, None] * [0.5, -0.5]
    team = fit_team([replace(study, y=study.y + shared).panel()])
    assert team.scale == pytest.approx(0.5, abs=0.05)
    assert team.shared_error == pytest.approx(0.1, abs=0.03)
    assert analyst_error(team, "a0").scale == pytest.approx(0.5, abs=0.08)


def test_a_team_that_is_plainly_timid_is_not_shrunk_further():
    timid = world("team", scenarios=300, scale=(0.5, 0.5), sigma_l2=(0.01, 0.1), stable_error=0.03)
    assert score([timid])[0] > 1.5


@pytest.mark.parametrize(("name", "seed"), [("team", 1), ("six", [0, 2])])
def test_data_that_agree_a_little_more_than_expected_are_no_sign_of_timidity(name, seed):
    assert fit_team([world(name, seed).panel()]).easing == 0
