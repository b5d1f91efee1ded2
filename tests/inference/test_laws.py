"""What must hold whatever the default model becomes."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipserver.inference import panel as panels
from pipserver.inference.fit import thinning
from pipserver.inference.fit.fitting import fit_scenarios, fit_team
from pipserver.inference.model.parameters import Analyst, Growth, Population, Strength, Team
from pipserver.inference.model.terms import terms
from pipserver.inference.panel import Pins
from scripts.studies.scoring import fitted
from tests.inference.panels import ln, lone, panel, say, world

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
ratios = st.one_of(st.just(0.0), st.integers(-3000, 3000).map(lambda n: n / 997), st.floats(-69, 69))


def scenarios(k):
    estimate = st.builds(
        say, st.sampled_from("abcd"), st.lists(ratios, min_size=k, max_size=k), blind=st.booleans() | st.just(True)
    )
    return st.lists(st.lists(st.lists(estimate, max_size=5), max_size=6), min_size=1, max_size=3)


any_panel = st.sampled_from([2, 3]).flatmap(lambda k: scenarios(k).map(lambda given: panel(*given, k=k)))


def shuffled(original, rng):
    """The same estimates in another order of scenarios, data, analysts, entry and hypotheses; and how to undo it."""
    scenario, analyst, hypothesis = map(rng.permutation, (len(original.pins), len(original.analysts), original.k))
    data = np.lexsort((rng.random(len(original.scenario)), scenario[original.scenario]))
    place = np.argsort(data)
    rows = np.lexsort((rng.random(len(original.y)), analyst[original.analyst], place[original.datum]))
    moved = {
        "datum": place[original.datum[rows]],
        "analyst": analyst[original.analyst[rows]],
        "y": original.y[rows][:, hypothesis],
        "analysts": [original.analysts[index] for index in np.argsort(analyst)],
        "scenario": scenario[original.scenario[data]],
        "known": original.known[data][:, hypothesis],
    }
    return replace(original, **original.estimates(rows) | moved), np.ix_(place, np.argsort(hypothesis))


@seeded
@given(any_panel)
def test_no_order_matters_after_a_refit(original):
    other, undo = shuffled(original, np.random.default_rng(0))
    assert fitted(other).adjusted[undo] == pytest.approx(fitted(original).adjusted, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", ["slips", "growing", "six"])
def test_no_order_matters_when_the_fit_reads_only_a_sample(name, monkeypatch):
    for limit, value in {"ESTIMATES": 300, "EACH": 30, "SCENARIOS": 12, "DATA": 150}.items():
        monkeypatch.setattr(thinning, limit, value)
    original = world(name, scenarios=20, data=30).reveal(0.1, np.random.default_rng(0)).panel()
    other, undo = shuffled(original, np.random.default_rng(0))
    assert fit_team([original]).compared < len(original.y) * (original.k - 1) / 3
    assert fitted(other).adjusted[undo] == pytest.approx(fitted(original).adjusted, abs=1e-7)


@seeded
@given(any_panel)
def test_every_term_is_finite_and_a_fit_survives_being_stored(any_):
    team = fit_team([any_])
    strengths = fit_scenarios(any_, team)
    assert all(np.isfinite(column).all() for column in vars(terms(any_, team, strengths)).values())
    assert msgspec.json.decode(msgspec.json.encode((team, strengths)), type=tuple[Team, list[Strength]]) == (
        team,
        strengths,
    )
    assert fit_team([any_]) == team


@seeded
@given(scenarios(2))
def test_a_datum_rated_one_to_one_adds_nothing(others):
    terms = fitted(panel([*others[0], [say("a", 0), say("b", 0)]], *others[1:], lone([0])))
    assert not terms.adjusted[[len(others[0]), -1]].any()


@seeded
@given(any_panel)
def test_a_pinned_error_of_zero_gives_naive_pip(any_):
    terms = fitted(replace(any_, pins=[Pins(sigma_l2=0)] * len(any_.pins)))
    assert (terms.adjusted == terms.naive).all()


positive = st.floats(-5, 2).map(lambda power: 10**power)


@seeded
@given(positive, positive, positive, st.floats(0.05, 3), st.floats(0, 0.98), st.floats(0.001, 0.2), st.integers(1, 2))
def test_one_raters_adjusted_value_keeps_its_sign_and_never_falls(
    sigma_h2, noise, usual, scale, grows, share, sittings
):
    team = Team(
        {"ann": Analyst(noise=noise, stable_error=noise, scale=scale)},
        phase=1,
        growth=Growth(grows / usual, usual, 20 * usual),
        population=Population((1 - 4 * share, *[share] * 4)),
    )
    typed = np.geomspace(1e-3, 69, 300)
    typed = np.concatenate([-typed[::-1], typed])
    data = [[say("ann", value)] * sittings for value in typed]
    adjusted = ln(terms(panel(data), team, [Strength(sigma_h2, mean_square=sigma_h2 + noise)]).adjusted)
    assert (np.sign(adjusted) == np.sign(typed)).all()
    assert (np.diff(adjusted) >= 0).all()


@seeded
@given(st.lists(ratios, min_size=1, max_size=8), st.lists(st.lists(ratios, max_size=4), min_size=1, max_size=40))
def test_while_no_error_is_measured_scenarios_do_not_move_each_other(own, others):
    together = fitted(panel(lone(own), *map(lone, others))).adjusted[: len(own)]
    assert together == pytest.approx(fitted(panel(lone(own))).adjusted, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("name", ["slips", "growing", "six"])
def test_a_datum_alone_has_the_terms_that_it_has_in_a_whole_panel(name, monkeypatch):
    whole = world(name, scenarios=12, data=5).reveal(0.2, np.random.default_rng(0)).panel()
    team = fit_team([whole])
    strengths = fit_scenarios(whole, team)
    at_once = terms(whole, team, strengths)
    monkeypatch.setattr(panels, "PIECE", whole.k)
    assert len(list(whole.pieces())) == 60
    assert [s.sigma_h2 for s in fit_scenarios(whole, team)] == pytest.approx([s.sigma_h2 for s in strengths])
    for field, one_by_one in vars(terms(whole, team, strengths)).items():
        assert one_by_one == pytest.approx(getattr(at_once, field), abs=1e-10), field


def test_nothing_at_all_can_be_fitted():
    assert fit_team([]) == fit_team([panel([[]], [])]) == Team()
    assert fit_scenarios(panel([[]], []), Team()) == [Strength(), Strength()]
    assert fitted(panel()).adjusted.shape == (0, 2)
