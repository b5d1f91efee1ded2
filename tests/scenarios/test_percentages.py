"""A percentage means the same wherever it is typed, or is refused."""

import pytest
from pytest import approx

from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite


@pytest.fixture
def case(db):
    return Case(db, priors={"war": 1, "peace": 5})


def test_the_api_takes_priors_in_percent_only_for_all_hypotheses(case, api):
    def patch(**priors):
        return api("sam").patch(f"/api/v1/scenarios/{case.id}/priors", json={"priors": priors, "reason": "News"})

    assert "every hypothesis" in patch(war="20%").text
    assert "one hypothesis" in patch(war="20%", War="80%").text
    assert case.odds("naive") == approx(1 / 5)
    patch(war="20%", peace="80%")
    assert case.odds("naive") == approx(1 / 4)


def test_a_hypothesis_proposed_at_a_percentage_gets_that_probability(case, api):
    api("sam").post(f"/api/v1/scenarios/{case.id}/hypotheses", json={"name": "coup", "prior": "10%", "reason": "News"})
    assert case.probabilities("naive") == approx([0.15, 0.75, 0.1], rel=1e-5)


@pytest.mark.parametrize(
    ("war", "peace", "shown"),
    [
        ("1/6", "1/2", "prior 25.0%"),
        ("20%", "80%", "prior 20.0%"),
        ("15", "", "prior 75.0%"),
        ("20%", "5", "with % too"),
        ("20%", "", "every hypothesis"),
    ],
)
def test_what_if_reads_priors_as_the_priors_form_does(case, login, war, peace, shown):
    typed = {"priors.0": war, "priors.1": peace}
    assert shown in login("sam").get(f"/scenarios/{case.id}/challenge/what-if", query_string=typed).text
