"""σ_L², and what may and may not measure it."""

import pytest
from scipy import stats

from pipserver.inference.fit.fitting import fit_team
from pipserver.inference.model.parameters import Strength
from pipserver.inference.model.repeats import analyst_error, error_basis, team_repeat_variance
from pipserver.inference.model.terms import terms
from pipserver.inference.panel import Pins
from tests.inference.panels import ln, lone, panel, say, world


def test_an_analysts_repeats_are_pooled_towards_the_team_and_the_team_towards_the_assumption():
    data = [[say("ann", 1), say("ann", 2), say("ann", 3)], [say("bob", 1), say("bob", 1)]]
    team = fit_team([panel(data)], assumed=0.1)
    ann, bob = analyst_error(team, "ann"), analyst_error(team, "bob")
    pooled = (2 + 4 * 0.1) / (3 + 4)
    assert (ann.repeat_variance, ann.df, ann.repeats, ann.estimates) == (pytest.approx(1), 2, 2, 3)
    assert ann.sigma_l2 == pytest.approx((2 + 4 * pooled) / 6)
    assert (ann.low, ann.high) == pytest.approx(6 * ann.sigma_l2 / stats.chi2.ppf([0.975, 0.025], 6))
    assert (bob.repeat_variance, bob.sigma_l2) == (0, pytest.approx(4 * pooled / 5))
    assert analyst_error(team, "stranger").sigma_l2 == pytest.approx(pooled)
    assert team_repeat_variance(team) == pytest.approx(2 / 3)


def test_repeats_add_up_across_scenarios_of_any_size():
    two, three = panel([[say("ann", 0), say("ann", 2)]]), panel([[say("ann", [0, 0, 0]), say("ann", [3, 0, 0])]], k=3)
    ann = analyst_error(fit_team([two, three]), "ann")
    assert (ann.df, ann.repeats, ann.repeat_variance) == (3, 2, pytest.approx((2 + 6) / 3))


@pytest.mark.parametrize(("typed", "assumed"), [(0.01, 0.0007), (0.5, 0.05), (9, 0.25)])
def test_the_assumed_error_is_a_fifth_of_the_mean_square_within_limits(typed, assumed):
    one = panel(lone([typed, -typed]))
    team = fit_team([one])
    assert analyst_error(team, "ann").sigma_l2 == pytest.approx(assumed)
    assert terms(one, team, [Strength(mean_square=typed**2)]).variance == pytest.approx(assumed)
    assert team_repeat_variance(team) is None


def test_the_basis_names_where_most_of_the_figure_comes_from():
    team = fit_team([panel([[say("ann", value) for value in range(6)], [say("bob", 1)]])])
    assert [analyst_error(team, name).basis for name in ("ann", "bob")] == ["measured", "team"]
    assert error_basis(team) == "measured"
    unmeasured = fit_team([panel(lone([1]))])
    assert analyst_error(unmeasured, "ann").basis == error_basis(unmeasured) == "assumed"


def test_only_blind_estimates_of_one_revision_measure_error():
    replaced = [say("ann", 1, counted=False), say("ann", 2, counted=False)]
    team = fit_team([panel([[*replaced, say("ann", 9, revision=1), say("ann", 5, revision=1, blind=False)]])])
    assert (team.squares, team.df, team.compared) == (pytest.approx(0.5), 1, 0)


@pytest.mark.parametrize("pins", [Pins(sigma_h2=0.5), Pins(sigma_h2=0.5, sigma_l2=0.1)])
def test_estimates_made_in_sight_of_others_are_averaged_in_but_never_lower_the_variance(pins):
    team = fit_team([world("team", scenarios=5).panel()])
    before = [say("a0", 0.2), say("a1", 3)]
    agreed = [say(name, 1.5, blind=False, revision=1) for name in ("a0", "a1")]
    data = [
        before,
        [*before, say("a2", 1.5, blind=False)],
        [*before, say("a0", 1.5, blind=False)],
        [say("a0", 0.2, counted=False), say("a1", 3, counted=False), *agreed],
        [say("a0", 1.5, blind=False)],
        agreed,
    ]
    found = terms(panel(data, pins=pins), team, [Strength()])
    assert (found.variance[1:4] >= found.variance[0] - 1e-12).all()
    assert found.variance[5] >= found.variance[4] - 1e-12
    assert ln(found.naive) == pytest.approx([1.6, 4.7 / 3, 1.925, 1.5, 1.5, 1.5])
