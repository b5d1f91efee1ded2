import math

import pytest
from pytest import approx

from pipserver.ledger.history import read_entries
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.data import Wording, add_data, reword_datum
from pipserver.scenarios.sources import rate_source
from tests.support.pages import faults, words
from tests.support.scenarios import Case


@pytest.fixture
def case(db):
    """Ten reports of 3 by a defector, whose name is not always spelt alike, and one of 1/2 without a source."""
    case = Case(db, data=0)
    case.do(add_data, [*(Wording(f"r{n}", source="DEFECTOR" if n else "Defector") for n in range(10)), Wording("d")])
    for datum in range(11):
        case.rate("ann", datum, 3 if datum < 10 else "1/2")
    return case


def test_a_source_that_data_only_name_is_listed_and_taken_at_its_word(case, login):
    sam, url = login("sam"), f"/scenarios/{case.id}/sources"
    assert "Defector10 reports Not rated" in words(sam.get(url))
    assert "Count for59,000:1" in words(sam.get(f"{url}/show?name=defector"))
    assert [sam.get(f"{url}/show?name={name}").status_code for name in ("Spy", "")] == [404, 404]


def test_rating_a_source_does_what_its_form_showed(case, login):
    sam, url, typed = login("sam"), f"/scenarios/{case.id}/sources/rating", {"name": "Defector", "reliability": "80%"}
    head = case.now.head
    assert "29,500:1 → 2.5:1" in words(sam.post(url, data=typed | {"preview": ""}))
    assert set(faults(sam.post(url, data=typed))) == {"reason"} and case.now.head == head
    shown = words(sam.post(url, data=typed | {"reason": "Paid"}, follow_redirects=True))
    assert case.odds("naive") == approx(4.99966 / 2)
    assert "if true59,000:1" in shown and "Count for5:1" in shown and "at most 5:1" in shown
    assert case.findings() == []


@pytest.mark.parametrize("typed", ["80", "0", "0%", "120%", "G", ""])
def test_a_reliability_is_a_chance_above_zero_or_a_grade(case, login, api, typed):
    rating = {"name": "Defector", "reliability": typed, "reason": "Paid"}
    assert login("sam").post(f"/scenarios/{case.id}/sources/rating", data=rating).status_code == 422
    assert api("sam").post(f"/api/v1/scenarios/{case.id}/sources", json=rating).status_code == 422
    assert case.now.setup.sources == {}


def test_a_change_of_the_scale_moves_graded_sources_only_and_passes_to_new_scenarios(db, case, login):
    case.do(rate_source, "Defector", "B", "Usually right")
    case.do(rate_source, "Press", 0.9, "The same figure, without a grade")
    sam, url = login("sam"), f"/scenarios/{case.id}/sources/scale"
    scale = {grade: f"{reliability:.0%}" for grade, reliability in case.now.setup.grade_scale.items()}
    assert set(faults(sam.post(url, data=scale | {"B": "60%", "reason": "Ours"}))) == {"C"}
    sam.post(url, data=scale | {"B": "80%", "reason": "Ours"})
    assert [source.reliability for source in case.now.setup.sources.values()] == [0.8, 0.9]
    assert (case.odds("naive"), case.findings()) == (approx(4.99966 / 2), [])
    assert Case(db, "Next").now.setup.grade_scale["B"] == 0.8


def test_giving_a_datum_a_rated_source_is_recorded_as_moving_the_posterior(case):
    case.do(rate_source, "Rumour", 0.5, "Hearsay")
    before = case.odds("naive")
    case.do(reword_datum, 10, Wording("d", source="rumour"), "Traced")
    assert case.odds("naive") / before == approx(0.75 / 0.5)
    assert [entry.event for entry in case.read(read_entries, newest=1)] == ["source"]


def test_the_api_rates_a_source_and_says_what_it_is_worth(case, api):
    sam, url = api("sam"), f"/api/v1/scenarios/{case.id}"
    rating = {"name": "Defector", "reliability": "c", "description": "Paid", "reason": "Interviewed"}
    tried, made = (sam.post(f"{url}/sources?dry_run={dry}", json=rating).json for dry in ("true", "false"))
    assert (tried["entry"], made["entry"]) == (None, case.now.head)
    assert tried["after"][0]["naive"] == approx(made["after"][0]["naive"])
    sam.patch(f"{url}/grades", json={"grades": {"C": 0.8}, "reason": "Ours"})
    assert sam.get(f"{url}/grades").json["grades"]["C"] == 0.8
    listed = {"name": "Defector", "rated": True, "reliability": 0.8, "grade": "C", "description": "Paid", "reports": 10}
    assert sam.get(f"{url}/sources").json["items"] == [listed]
    worth = sam.get(f"{url}/sources/worth?name=Defector").json
    assert worth["if_true"]["naive"] == approx({"war": 0, "peace": -10 * math.log(3)})
    assert worth["counted"]["naive"] == approx({"war": 0, "peace": -math.log(4.99966)}, abs=1e-5)


def test_a_signed_scenarios_sources_can_be_read_and_not_changed(case, login):
    case.do(sign_off)
    sam, url = login("sam"), f"/scenarios/{case.id}/sources"
    assert sam.get(f"{url}/show?name=Defector").status_code == 200
    assert sam.post(f"{url}/rating", data={"name": "Defector", "reliability": "E", "reason": "No"}).status_code == 409


def test_a_character_that_cannot_be_seen_does_not_make_another_source(case, login):
    case.do(rate_source, "Defector", 0.8, "Paid")
    case.do(add_data, [Wording("pasted", source="Defec\u00adtor\u200b")])
    case.rate("ann", 11, 1000)
    assert case.odds("naive") == approx(5 / 2, rel=1e-5)  # nothing that they say counts for more than 5:1
    assert "Not rated" not in words(login("sam").get(f"/scenarios/{case.id}/sources"))
    assert case.findings() == []
