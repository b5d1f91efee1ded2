"""What resolved scenarios teach: overlap, and the team's scale."""

from dataclasses import replace

import numpy as np
import pytest

from pipserver.inference.overlap import NO_OVERLAP, Overlap, with_overlap
from pipserver.inference.posterior import log_odds, log_posterior
from scripts.studies import past_cases
from scripts.studies.scoring import answer, fit
from tests.inference.panels import lone, panel, world


def copied(findings, copies, seed=0, cases=500):
    """Simulated cases in which each finding is reported several times over."""
    rng = np.random.default_rng(seed)
    outcome = rng.integers(2, size=cases)
    agrees = rng.random((cases, findings)) < 0.75
    return past_cases.deal(outcome, (agrees == outcome[:, None]).astype(int).repeat(copies, axis=1), rng)


def test_overlap_scales_the_evidence_and_never_the_prior():
    prior, total = np.log([0.1, 0.9]), np.array([3.0, -3])
    assert log_odds(prior + with_overlap(prior, total, Overlap.pinned(0.5)))[0] == pytest.approx(3 - np.log(9))
    assert with_overlap(prior, total, NO_OVERLAP).tolist() == [3, -3]
    assert with_overlap(prior, np.zeros(2), Overlap((0.2, 1), (0.5, 0.5))) == pytest.approx(0)


def test_the_posterior_is_averaged_over_the_overlaps_that_are_possible():
    prior, totals = np.log([0.2, 0.3, 0.5]), np.random.default_rng(0).normal(0, 3, (4, 3))
    counted = with_overlap(prior, totals, Overlap((0.25, 1), (0.3, 0.7)))
    expected = 0.3 * np.exp(log_posterior(prior, totals / 4)) + 0.7 * np.exp(log_posterior(prior, totals))
    assert np.exp(log_posterior(prior, counted)) == pytest.approx(expected)


def test_findings_that_repeat_each_other_are_found_out_and_ninety_nine_percent_holds():
    study = copied(findings=5, copies=4)
    given, overlap = answer(study.panel()), fit(study.panel())[1][-1].overlap
    assert overlap.cases == 60
    assert 0.125 < overlap.tau < 0.5  # sixty cases place a quarter within a factor of two
    assert study.loss(given.naive) > 1.5 * study.loss(given.adjusted)
    (naive_sure, naive_wrong), (sure, wrong) = (past_cases.sure_verdicts(study, log_p) for log_p in given[:2])
    assert naive_wrong > 0.025 * naive_sure
    assert wrong <= 0.025 * sure


@pytest.mark.parametrize("name", ["solo", "team", "slips"])
def test_outcomes_cost_next_to_nothing_where_data_are_independent(name):
    added = []
    for seed in range(4):
        unresolved = world(name, seed)
        study = replace(unresolved, resolved=60)
        added.append(study.loss(answer(study.panel()).adjusted) - study.loss(answer(unresolved.panel()).adjusted))
    assert np.mean(added) < 0.002


def test_a_scenarios_own_outcome_never_enters_its_figures():
    original = copied(findings=5, copies=4).panel()
    flipped, unresolved = original.truth.copy(), original.truth.copy()
    flipped[0], unresolved[0] = 1 - flipped[0], -1
    before = np.array(answer(original))
    for truth in flipped, unresolved:
        after = np.array(answer(replace(original, truth=truth)))
        assert after[:, 0] == pytest.approx(before[:, 0], abs=1e-6)
        assert after[:, 1] != pytest.approx(before[:, 1], abs=1e-6)


def test_a_few_outcomes_that_surprise_nobody_leave_the_evidence_whole():
    cases = replace(panel(*[lone([1, 1, -0.5, 1])] * 4), truth=np.array([0, 0, 0, -1]))
    strength = fit(cases)[1][-1]
    assert (strength.overlap.tau, strength.stretch) == pytest.approx((1, 1), abs=0.01)


def test_one_datum_has_nothing_to_overlap_with_even_among_data_that_say_nothing():
    misled = [lone([2, 2, 2])] * 30
    cases = replace(panel(*misled, lone([9, 0, 0]), lone([3, 3, 3])), truth=np.array([0, 0, 1] * 10 + [-1, -1]))
    *_, alone, several = fit(cases)[1]
    assert alone.overlap.tau == 1
    assert several.overlap.tau < 0.6


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_outcomes_show_a_team_to_understate_or_overstate(scale):
    study = replace(world("team", scale=(scale, scale), sigma_h2=(0.5, 1)), resolved=140)
    adjusted, true = fit(study.panel())[0].adjusted[:, 0], study.true[:, 0]
    assert adjusted @ true / (adjusted @ adjusted) == pytest.approx(1, abs=0.2)  # L″ is as large as it deserves to be


def test_findings_that_are_usually_absent_in_cases_that_are_usually_harmless_are_not_taken_for_understated():
    rng = np.random.default_rng(0)
    outcome = (rng.random(5000) < 0.05).astype(int)
    present = rng.random((len(outcome), 12)) < np.where(outcome[:, None], 0.4, 0.02)
    study = replace(past_cases.deal(outcome, present.astype(int), rng), resolved=200)
    assert fit(study.panel())[1][-1].stretch == pytest.approx(1, abs=0.05)


def test_cases_of_one_datum_raise_no_suspicion_of_overlap_in_a_large_one():
    cases = replace(panel(*[lone([1])] * 40, lone([0.5] * 30)), truth=np.array([0, 0, 0, 1] * 10 + [-1]))
    assert fit(cases)[1][-1].overlap.tau == 1
