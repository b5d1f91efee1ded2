"""A percentage means the same wherever it is typed, or is refused."""

import pytest
from pytest import approx

from pipserver.errors import Invalid
from tests.imports.test_layouts import submitted
from tests.support.pages import faults, words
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


@pytest.mark.parametrize(
    ("typed", "accepted"),
    [("50% 30% 10%", False), ("50% 30% 21%", False), ("33% 33% 33%", True), ("16.7% 16.7% 66.7%", True)],
)
def test_percentages_must_add_up_to_a_hundred_but_for_rounding(login, api, typed, accepted):
    priors = dict(zip("abc", typed.split(), strict=True))
    form = {"name": "By page"}
    for row, (name, prior) in enumerate(priors.items()):
        form |= {f"hypotheses.{row}.name": name, f"hypotheses.{row}.prior": prior}
    body = {"name": "By API", "hypotheses": [{"name": name, "prior": prior} for name, prior in priors.items()]}
    for reply in (login("sam").post("/scenarios/new", data=form), api("sam").post("/api/v1/scenarios", json=body)):
        assert (reply.status_code < 400, "not 100%" in reply.text) == (accepted, not accepted)


def test_priors_reopen_as_percentages_beside_which_a_bare_number_is_refused(db, login):
    case = Case(db, priors={"a": 0.5, "b": 0.3, "c": 0.2})
    sam, url = login("sam"), f"/scenarios/{case.id}/priors"
    assert all(f'value="{shown}"' in sam.get(url).text for shown in ("50%", "30%", "20%"))
    typed = {"priors.0": "60", "priors.1": "30%", "priors.2": "20%", "reason": "News"}
    assert "with % too" in faults(sam.post(url, data=typed))["priors.0"]
    assert "110%" in faults(sam.post(url, data=typed | {"priors.0": "60%"}))["priors.0"]
    told = sam.post(url, data=typed | {"priors.0": "60%", "priors.2": "10%"}, follow_redirects=True)
    assert "Set the priors to 60.0% for “a”" in words(told)
    assert case.probabilities("naive") == approx([0.6, 0.3, 0.1])


@pytest.mark.parametrize(
    ("typed", "odds"),
    [("0.95", None), ("9/10", None), ("1", None), ("95%", 19), ("19", 19), ("1:4", 0.25), ("0.95:1", 0.95)],
)
def test_a_threshold_that_could_be_a_probability_or_odds_is_refused(case, login, typed, odds):
    reply = login("sam").post(f"/scenarios/{case.id}/decisions", data={"hypothesis": 0, "odds": typed, "action": "Go"})
    assert [decision.odds for decision in case.now.setup.decisions] == ([approx(odds)] if odds else [])
    assert odds or "%" in faults(reply)["odds"]


def test_a_chance_in_words_is_a_percentage_too(case, login):
    sam, url = login("sam"), f"/scenarios/{case.id}"
    typed = {"priors.0": "1 in 20", "priors.1": "95", "reason": "News"}
    assert "with % too" in faults(sam.post(f"{url}/priors", data=typed))["priors.1"]
    assert "55%" in faults(sam.post(f"{url}/priors", data=typed | {"priors.1": "1 of 2"}))["priors.0"]
    sam.post(f"{url}/priors", data=typed | {"priors.1": "95%"})
    assert case.odds("naive") == approx(1 / 19)
    for odds in ("19 in 20", "1 in 5"):
        sam.post(f"{url}/decisions", data={"hypothesis": "0", "odds": odds, "action": odds})
    assert sorted(decision.odds for decision in case.now.setup.decisions) == approx([1 / 4, 19])


def test_a_tables_row_of_percentages_must_add_up_too():
    with pytest.raises(Invalid, match="line 2: These priors add up to 90%"):
        submitted("datum,a,b,c", "Prior,50%,30%,10%", "d,4,1,1", analyst="ann")
    [document] = submitted("datum,a,b,c", "Prior,50%,30%,20%", "d,4,1,1", analyst="ann").documents
    assert [hypothesis["prior"] for hypothesis in document.hypotheses] == approx([1, 0.6, 0.4])
