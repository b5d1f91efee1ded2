"""A first scenario: from a blank form, an example or a copy."""

import pytest
from playwright.sync_api import expect

from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import find
from pipserver.ledger.setup import Decision
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.given import doubts_about_given, set_given
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import retire_hypothesis
from pipserver.scenarios.starting import examples
from pipserver.scenarios.wording_checks import cover_every_case, overlaps
from tests.support.pages import faults, words
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize(
    "names",
    [
        "arson|arson or accident",
        "Either accident, lightning or an Arson|The arson",
        "arson or accident|accident or lightning",
        "Farm slurry|Factory discharge and/or farm slurry",
        "Arson|Arson by the owner",
        "Heat|Heat and algae",
        "guilty|not guilty|insane",
    ],
)
def test_hypotheses_that_plainly_overlap_are_pointed_out(names):
    assert len(overlaps(names.split("|"))) == 1


@pytest.mark.parametrize(
    "names",
    [
        "guilty|not guilty",
        "arson|accident|neither arson nor accident",
        "Richard III|A relative of Richard III",
        "war|cold war",
        "north or south gate|north or south wall",
        "Arson by the owner|Arson by a stranger",
        "A|B|C",
        "Type 1|Type 1.5|Type 2 or 3",
        "fewer than 5|5 or more",
    ],
)
def test_hypotheses_that_only_share_words_are_left_alone(names):
    assert overlaps(names.split("|")) == []


@pytest.mark.parametrize(
    ("names", "covered"),
    [("arson|accident", False), ("guilty|not guilty", True), ("Smith|Someone else", True), ("mother|brother", False)],
)
def test_something_else_is_offered_only_where_all_could_be_wrong(db, login, names, covered):
    case = Case(db, priors=dict.fromkeys(names.split("|"), 1))
    assert cover_every_case(names.split("|")) == covered
    assert ("add “Something else”" in words(login("sam").get(f"/scenarios/{case.id}/setup"))) != covered


def test_an_overlap_shows_on_the_page_and_in_the_api(db, login, api):
    case, sentence = Case(db, priors={"arson": 1, "arson or accident": 1}), "“arson” and “arson or accident” could both"
    assert sentence in words(login("sam").get(f"/scenarios/{case.id}/setup"))
    assert sentence in api("sam").get(f"/api/v1/scenarios/{case.id}").json["overlaps"][0]


@pytest.mark.parametrize(
    ("typed", "priors"),
    [(("", ""), [1, 1, 1]), (("50%", "30%"), [0.5, 0.3, 0.2]), (("50%", "50%"), None), (("1", "5"), None)],
)
def test_something_else_gets_what_the_priors_leave(db, login, typed, priors):
    form = {"name": "Fire", "catch_all": "yes", "hypotheses.0.name": "arson", "hypotheses.2.name": "accident"}
    reply = login("sam").post(
        "/scenarios/new", data=form | {"hypotheses.0.prior": typed[0], "hypotheses.2.prior": typed[1]}
    )
    if priors is None:
        assert set(faults(reply)) == {"catch_all"}
    else:
        with db.read() as conn:
            hypotheses = find(conn, "Fire").setup.hypotheses
        assert ([one.prior for one in hypotheses], hypotheses[-1].name) == (pytest.approx(priors), "Something else")


def test_a_copy_has_the_set_up_without_estimates_or_what_no_longer_counts(db, api):
    case = Case(db, priors={"coup": 1, "war": 1, "peace": 3}, data=6)
    case.do(set_decisions, [Decision(0, 2, "Leave"), Decision(1, 4, "Alert")])
    case.do(retire_hypothesis, 0, "Ruled out")
    case.do(group_data, "Gone", [0, 1], "One fact")
    case.do(group_data, "Kept", [2, 3], "One fact")
    case.do(set_given, 5, [0, 4])
    case.do(exclude, Subject(0), "Forged")
    case.rate("ann", 1, 10)
    members = case.now.setup.members
    case.id = api("sam").post(f"/api/v1/scenarios/{case.id}/copies", json={"name": "Again", "data": True}).json["id"]
    setup = case.now.setup
    assert [row.name for row in case.read(read_data).values()] == ["d1", "d2", "d3", "d4", "d5"]
    assert (setup.groups, setup.given, setup.members) == ({1: "Kept", 2: "Kept"}, {4: [3]}, members)
    assert (setup.decisions, case.odds("naive")) == ([Decision(0, 4, "Alert")], pytest.approx(1 / 3))
    assert (case.read(doubts_about_given), case.findings()) == ({}, [])


def test_only_a_supervisor_of_a_scenario_can_copy_it(case, login):
    otto, url = login("otto"), f"/scenarios/new?copy={case.id}"
    assert "Border" not in otto.get("/scenarios/new").text
    assert (otto.get(url).status_code, otto.post(url, data={"name": "Mine"}).status_code) == (404, 404)
    assert 'value="Border (copy)"' in login("sam").get(url).text


@pytest.mark.parametrize("key", examples())
def test_an_examples_hypotheses_are_a_good_example(key):
    names = examples()[key].setup.names
    assert cover_every_case(names) and not overlaps(names)


def test_an_example_leads_from_an_empty_server_to_a_posterior(db, new_page, sign_in):
    page = sign_in(new_page(), "sam")
    page.goto("/")
    page.get_by_role("link", name="Create a scenario").click()
    page.get_by_role("link", name="Is the painting genuine?").click()
    page.get_by_role("button", name="Create the scenario").click()
    page.get_by_role("link", name="Judge it myself").click()
    page.get_by_role("radio", name="If Genuine").check()
    page.get_by_label("How many times likelier?").fill("7")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status").first).to_contain_text("Saved")
    example = examples()["painting"]
    with db.read() as conn:
        scenario = find(conn, example.setup.name)
    assert (scenario.setup.decisions, scenario.setup.size) == (example.setup.decisions, len(example.data))
    page.goto(f"/scenarios/{scenario.id}")
    expect(page.get_by_role("main")).to_contain_text("75.0%")  # 30:70, times 7
