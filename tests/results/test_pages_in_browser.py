"""What a supervisor has chosen, a pair of hypotheses, a point in the past or a time zone, holds from page to page."""

import pytest
from sqlalchemy import update

from pipserver.db.tables.ledger import entries
from pipserver.scenarios.exclusions import Subject, exclude
from tests.support.rated import rated

pytestmark = pytest.mark.sqlite


@pytest.fixture
def case(db):
    return rated(db, [(8, 2), (3, 5)], priors={"flood": 1, "fire": 1, "theft": 1})


def test_opening_a_datum_keeps_the_chosen_pair(case, page, sign_in):
    sign_in(page, "sam").goto(f"/scenarios/{case.id}/by-datum")
    page.get_by_label("Compare").select_option(label="theft")
    page.get_by_role("button", name="Show").click()
    page.get_by_role("link", name="d0", exact=True).click()
    page.get_by_role("link", name="Next datum").click()
    page.get_by_text("How much likelier if “theft” than if “fire”?").wait_for()


def test_every_link_from_the_past_stays_in_the_past_or_says_that_it_leaves(case, page, sign_in):
    then = case.now.head
    case.do(exclude, Subject(0), "Forged")
    sign_in(page, "sam")
    results = ("", "/matrix", "/by-datum", "/data/0", "/decisions", "/challenge")
    for path in (*results, "/briefing", "/trail", "/trail/2", "/trail/compare"):
        assert page.goto(f"/scenarios/{case.id}{path}?at={then}").ok
        links = page.locator("main a").evaluate_all("all => all.map(a => [a.getAttribute('href'), a.textContent])")
        assert not [text for address, text in links if "at=" not in address and "present" not in text]


def test_an_excluded_datums_page_never_says_that_it_counts(case, page, sign_in):
    case.do(exclude, Subject(0), "Forged")
    sign_in(page, "sam").goto(f"/scenarios/{case.id}/data/0")
    text = page.inner_text("main")
    assert "does not count" in text and "uses this" not in text and "Counts" not in text


def test_times_are_shown_and_filtered_in_the_browsers_zone(case, new_page, sign_in):
    with case.db.write() as tx:
        tx.execute(update(entries).where(entries.c.seq == 1).values(time="2020-03-01T20:00:00.000000Z"))
    page = new_page(timezone_id="Asia/Tokyo")
    page.goto("/sign-in")
    sign_in(page, "sam").goto(f"/scenarios/{case.id}/trail?since=2020-03-02&until=2020-03-02")
    assert page.locator("main time").all_inner_texts() == ["2020-03-02 05:00 JST"]
