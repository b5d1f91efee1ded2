import pytest

from pipserver.scenarios.closing import resolve, retract_outcome, sign_off
from tests.support.pages import faults, words
from tests.support.scenarios import Case


def on_track_record(case, browser):
    return f'href="/scenarios/{case.id}"' in browser.get("/track-record").text


@pytest.mark.parametrize("outcome", ["none of these", "never known"])
def test_an_outcome_that_names_no_hypothesis_closes_the_scenario_without_scoring_it(case, login, api, outcome):
    case.rate("ann", 0, 4)
    sam, base = login("sam"), f"/scenarios/{case.id}"
    sam.post(f"{base}/resolution", data={"hypothesis": "0"})
    assert on_track_record(case, sam)
    sam.post(f"{base}/resolution", data={"hypothesis": outcome})
    closure = api("sam").get(f"/api/v1{base}/sign-off").json
    assert (closure["status"], closure["truth"], closure["unscored"]) == ("resolved", None, outcome)
    assert not on_track_record(case, sam)
    assert "The record had been that “war” turned out to be true" in words(sam.get(f"{base}/trail"))
    assert [sam.get(f"{base}{page}").status_code for page in ("", "/report", "/briefing", "/decisions")] == [200] * 4
    sam.post(f"{base}/reopening", data={"reason": "News"})
    assert (case.now.setup.status, case.findings()) == ("open", [])


@pytest.mark.parametrize("signed", [False, True])
def test_taking_an_outcome_back_leaves_a_sign_off_in_force(case, login, signed):
    case.rate("ann", 0, 4)
    before = case.do(sign_off) if signed else case.now
    case.do(resolve, 1)
    sam, url = login("sam"), f"/scenarios/{case.id}/resolution/retraction"
    assert set(faults(sam.post(url, data={"_form": "retract"}))) == {"reason"}
    sam.post(url, data={"reason": "Appeal"})
    assert (case.now.setup, case.now.posterior()) == (before.setup, before.posterior())
    assert not on_track_record(case, sam) and case.findings() == []


def test_the_api_takes_exactly_one_kind_of_outcome(case, api):
    sam, url = api("sam"), f"/api/v1/scenarios/{case.id}/resolution"
    for body in ({}, {"hypothesis": "war", "unscored": "never known"}, {"unscored": "perhaps"}):
        assert sam.post(url, json=body).status_code == 422
    assert sam.post(url, json={"unscored": "never known"}).json["status"] == "resolved"
    assert sam.post(f"{url}/retraction", json={"reason": "Found out"}).json["status"] == "open"


def test_the_overlap_that_is_learned_follows_outcomes_that_are_changed_or_taken_back(db, case):
    past = [Case(db, f"Past {number}") for number in range(8)]
    for one in (case, *past):
        for datum in range(3):
            one.rate("ann", datum, 10)

    def odds_after(change, *arguments):
        for one in past[::2]:
            one.do(change, *arguments)
        case.refit()
        return case.odds("adjusted")

    for one in past:
        one.do(resolve, 0)
    assert odds_after(resolve, 1) < 20  # odds of 1,000:1 were wrong half the time
    assert odds_after(resolve, "never known") > 200
    assert odds_after(resolve, 1) < 20
    assert odds_after(retract_outcome, "Appeal") > 200
