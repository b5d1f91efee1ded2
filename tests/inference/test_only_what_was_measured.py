"""The correction rests on measurement alone, phases in with it, and stays within each set of related scenarios."""

from dataclasses import replace

import numpy as np
import pytest

from pipserver.inference.fit import thinning
from pipserver.inference.fit.fitting import fit_scenarios, fit_team, fit_teams
from pipserver.inference.model.repeats import analyst_error
from pipserver.inference.model.terms import terms
from scripts.studies.scoring import fitted, score
from scripts.studies.worlds import VARIANTS, simulate
from tests.inference.panels import ln, lone, odds, panel, say, world

# King and others (2014), Nature Communications 5:5631, who give 6.7 million from the unrounded ratios.
RICHARD_III = np.log([1.84, 5.25, 212, 42, 0.16, 478])
DISPUTED = [[say("ann", np.log(a)), say("bob", np.log(b))] for a, b in [(10, 0.5), (0.2, 2), (1, 8)]]


@pytest.mark.parametrize("entered", ["as estimates", "as known ratios"])
def test_richard_iii_has_his_published_ratio_in_both_posteriors(entered):
    if entered == "as estimates":
        found = fitted(panel([[say(f"expert {n}", ratio)] for n, ratio in enumerate(RICHARD_III)]))
    else:
        found = fitted(panel([[]] * 6, known=dict(enumerate(RICHARD_III))))
    assert odds(found.naive) == odds(found.adjusted) == pytest.approx(6.58e6, rel=1e-3)


def test_estimates_that_were_not_blind_measure_nothing():
    seen = [say("ann", 1), say("ann", 3, blind=False), say("bob", -2, blind=False)]
    found = fitted(panel([seen] * 30 + lone([6, *[-0.3] * 20])))
    assert (found.adjusted == found.naive).all()


def test_an_assumed_error_applies_until_measurement_replaces_it():
    assert fitted(panel(lone([1, -1, 2])), assumed=0.3).variance == pytest.approx(0.3)
    measured = world("solo", scenarios=40).panel()
    assert fitted(measured, assumed=1).adjusted == pytest.approx(fitted(measured).adjusted, abs=0.01)


def test_three_disputed_data_move_nothing_far():
    found = fitted(panel(DISPUTED, lone(RICHARD_III)))
    assert ln(found.adjusted) == pytest.approx(ln(found.naive), rel=0.1)


@pytest.mark.parametrize("second", ["ann", "bob"])
@pytest.mark.parametrize("seed", range(3))
def test_one_more_estimate_never_makes_another_scenario_jump(seed, second):
    rng = np.random.default_rng(seed)
    pairs = rng.normal(0, 1, (40, 1)) + rng.normal(0, 0.7, (40, 2))
    bystander, figures = lone(rng.normal(0.5, 1, 20)), []
    for measured in range(41):
        data = [[say("ann", a), say(second, b)][: 1 + (n < measured)] for n, (a, b) in enumerate(pairs)]
        found = fitted(panel(bystander, data))
        figures.append(ln(found.adjusted)[:20].sum() / ln(found.naive)[:20].sum())
    assert figures[0] == 1
    assert figures[-1] < 0.85
    assert abs(np.diff(figures)).max() < 0.08


@pytest.mark.parametrize("count", [3, 30, 300])
@pytest.mark.parametrize("spread", [0, 0.02, 0.3])
def test_no_more_error_is_assumed_than_the_raters_disagreement_shows(count, spread):
    rng = np.random.default_rng(0)
    typed = rng.normal(0, 2, (count, 1)) + rng.normal(0, spread, (count, 3))
    team = fit_team([panel([list(map(say, "abc", datum)) for datum in typed])])
    errors = [analyst_error(team, name) for name in "abc"]
    in_use, shown = np.mean([error.sigma_l2 + error.stable_error for error in errors]), typed.var(1, ddof=1).mean()
    assert in_use <= 1.1 * shown + 1e-5


def test_raters_who_share_their_error_are_no_worse_off_than_under_naive_pip():
    gain, coverage, _ = score([simulate(VARIANTS["shared error"], np.random.default_rng(0))])
    assert gain > 0.99
    assert coverage > 0.85


def test_a_known_ratio_with_a_wide_interval_stands_but_is_a_weaker_check():
    exact = panel(lone([0.5, -0.5] * 15), known=dict(enumerate([1.5, -1.5] * 15)))
    vague = replace(exact, known_variance=np.full(30, 40.0))
    assert analyst_error(fit_team([exact]), "ann").scale < 0.6
    assert analyst_error(fit_team([vague]), "ann").scale > 0.95
    assert (fitted(vague).adjusted == vague.known).all()
    assert fitted(vague).spread == pytest.approx(40)


@pytest.mark.parametrize("sampled", [False, True])
def test_teams_fitted_together_come_out_as_each_does_alone(sampled, monkeypatch):
    for limit, value in {"ESTIMATES": 300, "EACH": 30, "SCENARIOS": 8, "DATA": 150}.items() if sampled else ():
        monkeypatch.setattr(thinning, limit, value)
    names = "slips", "growing", "scales", "solo"
    studies = [world(name, scenarios=12, data=15, repeats=0.2 * (name != "solo")) for name in names]
    studies[2] = studies[2].reveal(0.3, np.random.default_rng(0))
    alone = [study.panel() for study in studies]
    together = replace(
        alone[0],
        **{name: np.concatenate([getattr(one, name) for one in alone]) for name in (*alone[0].estimates([]), "known")},
        datum=np.concatenate([one.datum + 180 * place for place, one in enumerate(alone)]),
        scenario=np.arange(48).repeat(15),
        pins=alone[0].pins * 4,
        log_prior=np.zeros((48, 2)),
        truth=np.full(48, -1),
    )
    number = np.arange(4).repeat(12)
    teams = fit_teams([together], [number], 4, None)
    of_each = [teams[one] for one in number]
    found = terms(together, of_each, fit_scenarios(together, of_each))
    for field in "adjusted", "spread", "allowance", "swing":
        expected = np.concatenate([getattr(fitted(one), field) for one in alone])
        assert getattr(found, field) == pytest.approx(expected, abs=1e-7), field
