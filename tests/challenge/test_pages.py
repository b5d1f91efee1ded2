import re

import pytest

from pipserver.inference.panel import Pins
from pipserver.ledger.setup import Decision
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.decisions import set_decisions
from tests.support.browser import assert_accessible
from tests.support.rated import rated

pytestmark = pytest.mark.sqlite

PAGES = ["decisions", "challenge", "challenge/sources", "challenge/analysts", "challenge/grid", "challenge/what-if"]
CHARTS = ["decisions/tolerance.svg", "challenge/data.svg", "briefing/reader.svg"]


@pytest.mark.parametrize("ratios", [[], [1], ["1e30", "1e30", 1.01]])
def test_every_page_stands_with_no_evidence_and_with_overwhelming_evidence(db, login, ratios):
    case, sam = rated(db, ratios, Pins(), priors={"<b>war": 1, "peace": 1}), login("sam")
    case.do(set_decisions, [Decision(0, 80, "<b>Alert")] if ratios else [])
    case.refit()
    for path in (*PAGES, *CHARTS, "briefing", "briefing/reader"):
        for query in ("", "?at=1", "?page=99&on=x&decision=9&order=x&without_data=7"):
            reply = sam.get(f"/scenarios/{case.id}/{path}{query}")
            assert reply.status_code == 200
            assert not re.search(r"<b>(war|Alert)|\b100(\.0+)?%", reply.text)


@pytest.mark.parametrize(("typed", "odds"), [("80", 80), ("80:1", 80), ("95%", 19), ("1:4", 0.25)])
def test_a_threshold_is_odds_or_a_probability(case, login, typed, odds):
    login("sam").post(f"/scenarios/{case.id}/decisions", data={"hypothesis": 1, "odds": typed, "action": "Stand down"})
    assert case.now.setup.decisions == [Decision(1, odds, "Stand down")]


@pytest.mark.parametrize("typed", ["", "0", "100%", "many"])
def test_a_bad_threshold_is_refused_and_the_action_kept(case, login, typed):
    reply = login("sam").post(
        f"/scenarios/{case.id}/decisions", data={"hypothesis": 0, "odds": typed, "action": "Flee"}
    )
    assert (reply.status_code, case.now.setup.decisions) == (422, [])
    assert 'value="Flee"' in reply.text


def test_a_stale_page_drops_only_the_decision_that_it_showed(case, login):
    first, second = Decision(0, 2, "Watch"), Decision(0, 80, "Alert")
    case.do(set_decisions, [first, second])
    sam, address = login("sam"), f"/scenarios/{case.id}/decisions"
    key = re.search(r'name="drop" value="(\w+)"', sam.get(address).text)[1]
    for _ in range(2):
        sam.post(address, data={"drop": key})
    assert case.now.setup.decisions == [second]
    case.do(sign_off)
    assert sam.post(address, data={"hypothesis": 0, "odds": 3, "action": "Watch"}).status_code == 409


def test_a_supervisor_sets_a_decision_and_finds_what_it_hangs_on(db, page, sign_in):
    case = rated(db, [2, 9, 3, "1/2"])
    sign_in(page, "sam").goto(f"/scenarios/{case.id}/decisions")
    page.get_by_label("reaches these odds").fill("10:1")
    page.get_by_label("we would").fill("Raise the alert")
    page.get_by_role("button", name="Set the decision").click()
    page.get_by_text("above the threshold of 90.9%").wait_for()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="What it hangs on").first.click()
    page.get_by_text("Hangs on one datum").wait_for()
    head = case.now.head
    page.get_by_role("link", name="See the result without it").click()
    page.get_by_text("Would change").wait_for()
    page.get_by_label("Leave out another datum").fill("nonesuch")
    page.get_by_role("button", name="Work it out").click()
    page.get_by_role("link", name="No datum is called “nonesuch”.").wait_for()
    page.get_by_label("Leave out another datum").fill("d3")
    page.get_by_label("war", exact=True).fill("2")
    page.get_by_label("peace", exact=True).fill("1")
    page.get_by_role("button", name="Work it out").click()
    page.get_by_text("Would stand").wait_for()
    assert "12:1" in page.get_by_role("row", name="war").inner_text()
    assert case.now.head == head

    page.set_viewport_size({"width": 375, "height": 700})
    for path in PAGES:
        page.goto(f"/scenarios/{case.id}/{path}")
        assert_accessible(page)
