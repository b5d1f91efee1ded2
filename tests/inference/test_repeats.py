"""σ_L², and what may and may not measure it."""

import pytest
from scipy import stats

from pipserver.inference.fit.fitting import fit_scenarios, fit_team
from pipserver.inference.model.explain import explain
from pipserver.inference.model.parameters import Strength
from pipserver.inference.model.repeats import analyst_error, error_basis, team_repeat_variance
from pipserver.inference.model.terms import terms
from pipserver.inference.panel import Pins
from tests.inference.panels import ln, lone, panel, say, world


def repeated(name, count, gap):
    """Data whose repeats have a variance of gap²/2."""
    return [[say(name, 3), say(name, 3 + gap)] for _ in range(count)]


def test_an_analysts_repeats_are_pooled_towards_the_teams():
    team = fit_team([panel([*repeated("ann", 6, 0.6), *repeated("bob", 6, 0)])])
    ann, bob, stranger = (analyst_error(team, name) for name in ("ann", "bob", "stranger"))
    assert (ann.repeat_variance, ann.df, ann.repeats, ann.estimates) == (pytest.approx(0.18), 6, 6, 12)
    assert (bob.repeat_variance, team_repeat_variance(team)) == (0, pytest.approx(0.09))
    assert (ann.noise, bob.noise, stranger.noise) == pytest.approx((1.44 / 10, 0.36 / 10, 0.09), rel=0.03)
    assert ann.sigma_l2 == pytest.approx(ann.noise / 2, rel=0.01)  # twelve comparisons are half way
    assert ann.high == pytest.approx(10 * ann.noise / stats.chi2.ppf(0.025, 10))
    assert ann.low <= ann.sigma_l2


@pytest.mark.parametrize("assumed", [None, 0.2])
@pytest.mark.parametrize("name", ["solo", "team", "scales"])
def test_the_figures_shown_for_the_raters_lead_to_a_datums_error_variance(name, assumed):
    whole = world(name, scenarios=30).panel()
    team = fit_team([whole], assumed)
    strength = fit_scenarios(whole, team)[0]
    names = ["a0"] if name == "solo" else ["a0", "a1", "a1"]
    explained = explain(panel([[say(who, 0.3) for who in names]]), team, strength)
    shown = [analyst_error(team, rater.analyst, strength) for rater in explained.raters]
    precision = sum(e.scale**2 / (e.stable_error + e.sigma_l2 / n) for e, n in zip(shown, (1, 2), strict=False))
    assert explained.plain_variance == pytest.approx(1 / precision)
    assert explained.variance == pytest.approx(explained.plain_variance, rel=0.05)


def test_what_the_error_rests_on_is_counted():
    data = [[say("ann", 1), say("ann", 2), say("bob", 1)], [say("ann", 1), say("cy", 1, blind=False)], [say("bob", 1)]]
    team = fit_team([panel(data, known={2: 1.5})])
    assert (team.repeats, team.overlaps, team.known) == (1, 1, 1)
    errors = [analyst_error(team, name) for name in ("ann", "bob", "cy")]
    assert [(e.repeats, e.overlaps, e.known) for e in errors] == [(1, 1, 0), (0, 1, 1), (0, 0, 0)]


def test_repeats_add_up_across_scenarios_of_any_size():
    two, three = panel([[say("ann", 0), say("ann", 2)]]), panel([[say("ann", [0, 0, 0]), say("ann", [3, 0, 0])]], k=3)
    ann = analyst_error(fit_team([two, three]), "ann")
    assert (ann.df, ann.repeats, ann.repeat_variance) == (3, 2, pytest.approx((2 + 6) / 3))


def test_the_basis_names_where_most_of_the_figure_comes_from():
    team = fit_team([panel([[say("ann", value) for value in range(6)], [say("bob", 1)]])])
    assert [analyst_error(team, name).basis for name in ("ann", "bob")] == ["measured", "team"]
    assert error_basis(team) == "measured"
    unmeasured = fit_team([panel(lone([1]))])
    assert analyst_error(unmeasured, "ann").basis == error_basis(unmeasured) == "none"
    assert analyst_error(unmeasured, "ann").sigma_l2 == 0
    configured = fit_team([panel(lone([1]))], assumed=0.2)
    assert analyst_error(configured, "ann").basis == error_basis(configured) == "assumed"
    assert analyst_error(configured, "ann").sigma_l2 == 0.2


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
