import re
from collections import Counter
from random import Random

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from pipserver.accounts.links import invite
from pipserver.accounts.passwords import store_password
from pipserver.db.tables.accounts import credentials
from pipserver.ledger.rows import read_estimates
from pipserver.queue.practice import problems
from pipserver.scenarios.members import set_member
from tests.support.browser import assert_accessible
from tests.support.scenarios import SAM, Case

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("refitter")]

PASSWORD = "lantern orchid gravel meadow"
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}


def press(page, key="Enter"):
    with page.expect_navigation():
        page.keyboard.press(key)


def tab_to(page, label):
    for _ in range(40):
        if page.evaluate("document.activeElement.textContent.trim()") == label:
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach “{label}”")


def follow(page, label):
    tab_to(page, label)
    press(page)


def key_in(page, hypothesis, times):
    on_the_left = hypothesis in page.locator(".pair:focus-within .sides label").first.inner_text()
    page.keyboard.press("ArrowLeft" if on_the_left else "ArrowRight")
    page.keyboard.type(times)


def test_a_new_analyst_goes_from_an_invitation_to_a_measured_error_by_keyboard(db, page):
    case, dice = Case(db, data=30, analysts=()), Random(1)
    with db.write() as tx:
        link = invite(tx, SAM, "nell")
    case.do(set_member, "nell", "analyst")

    page.goto(link.path)
    page.get_by_label("New password").focus()
    page.keyboard.type(PASSWORD)
    tab_to(page, "Show")
    page.keyboard.press("Tab")
    page.keyboard.type(PASSWORD)
    press(page)
    follow(page, "My accuracy")
    expect(page.locator("#consistency")).to_contain_text("Not known yet")
    follow(page, "My work")
    assert_accessible(page)
    follow(page, "Practise first")
    assert_accessible(page)
    for problem in problems(int(re.search(r"set=(\d+)", page.url)[1])):
        key_in(page, "Urn A" if problem.ln > 0 else "Urn B", f"{2.718281828 ** abs(problem.ln):.2f}")
        press(page)
        expect(page.get_by_role("heading", name="Right")).to_be_visible()
        tab_to(page, "Next problem" if len(problem.drawn) == 1 else "Start my work")
        press(page)

    loads, met = [], Counter()
    page.on("load", lambda _: loads.append(page.url))
    while "/work/next" in page.url:
        datum = page.locator("h1").inner_text()
        met[datum] += 1
        number = int(datum[1:])
        key_in(page, "war" if number % 3 else "peace", f"{(2 + number % 5) * dice.uniform(0.7, 1.4):.1f}")
        press(page)
    expect(page.get_by_role("heading", name="Nothing is waiting")).to_be_visible()
    rows = case.read(read_estimates)
    assert (len(met), len(rows), len(loads)) == (30, met.total(), met.total())
    assert sum(row.kind == "repeat" and row.blind for row in rows) == met.total() - 30 >= 4

    case.refit()
    follow(page, "See my accuracy")
    expect(page.locator("#consistency")).to_contain_text("Measured")
    assert_accessible(page)


def test_every_way_of_answering_is_read_back_live_on_a_phone(case, new_page, sign_in):
    page = sign_in(new_page(**PHONE), "ann")
    page.goto("/work/next")
    says, times = page.locator(".says"), page.get_by_label("How many times likelier?")
    right = page.locator(".sides label").last.inner_text().split()[-1]

    page.get_by_role("slider").fill("1")
    expect(says).to_contain_text(f"10 times likelier if “{right}”")
    page.get_by_role("radio", name="If war").tap()
    page.get_by_role("radio", name="3 somewhat").tap()
    expect(says).to_have_text("3 times likelier if “war” than if “peace”.")
    page.get_by_text("Give two probabilities instead").tap()
    page.get_by_label("Chance of this datum if war").fill("10%")
    page.get_by_label("Chance of this datum if peace").fill("0,6")
    expect(says).to_have_text("6 times likelier if “peace” than if “war”.")

    page.get_by_role("radio", name="If war").tap()
    times.fill("1,000")
    page.get_by_role("button", name="I mean 1000").tap()
    page.get_by_role("button", name="Save and go on").tap()
    expect(page.get_by_role("checkbox", name="Yes, I mean it")).to_be_focused()
    assert not case.read(read_estimates)
    assert_accessible(page)
    page.keyboard.press("Space")
    page.get_by_role("button", name="Save and go on").dblclick()
    expect(page.get_by_text("1 done")).to_be_visible()
    assert case.odds("naive") == pytest.approx(1000)

    page.go_back()
    expect(times).to_have_value("")
    assert len(case.read(read_estimates)) == 1


def test_several_hypotheses_take_one_screen_and_only_the_keyboard(db, page, sign_in):
    case = Case(db, priors=dict.fromkeys(["fire", "flood", "theft", "storm", "fraud", "wear"], 1))
    sign_in(page, "ann").set_viewport_size({"width": 1366, "height": 768})
    page.goto("/work/next")
    expect(page.get_by_role("button", name="Save and go on")).to_be_in_viewport()
    for keys in ("ArrowLeft 2 Enter", "ArrowRight 3 Enter", "= Enter", "ArrowLeft 4 Enter", "ArrowRight 5"):
        for key in keys.split():
            page.keyboard.press(key)
    expect(page.locator(".implied li")).to_have_count(10)
    expect(page.locator(".implied")).to_contain_text("20 times likelier")
    assert_accessible(page)
    press(page)
    chances = case.probabilities("naive")
    assert max(chances) / min(chances) == pytest.approx(20)
    skipped = page.locator("h1").inner_text()
    page.keyboard.type("s")
    press(page)
    assert page.locator("h1").inner_text() != skipped


def test_the_form_works_without_scripts(case, new_page, sign_in):
    page = sign_in(new_page(java_script_enabled=False), "ann")
    page.goto("/work/next")
    page.get_by_role("radio", name="If peace").check()
    page.get_by_role("radio", name="10 much").check()
    page.get_by_role("button", name="Save and go on").click()
    expect(page.locator(".says")).to_have_text("10 times likelier if “peace” than if “war”.")
    page.get_by_role("button", name="Save and go on").click()
    page.get_by_text("I cannot judge this").click()
    page.get_by_label("Why not?").fill("Not my field")
    press(page)
    expect(page.get_by_text("2 done, about 1 to go")).to_be_visible()
    assert case.odds("naive") == pytest.approx(0.1)


def test_an_answer_outlives_the_login(db, case, page, sign_in):
    with db.write() as tx:
        store_password(tx, "ann", PASSWORD)
    sign_in(page, "ann").goto("/work/next")
    key_in(page, "war", "4")
    expect(page.locator(".says")).to_contain_text("4 times")
    with db.write() as tx:
        tx.execute(delete(credentials))
    press(page)
    page.get_by_label("Name").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    press(page)
    page.get_by_role("button", name="Send it again").click()
    expect(page.get_by_text("1 done")).to_be_visible()
    assert case.odds("naive") == pytest.approx(4)


def test_the_pages_around_the_queue_are_accessible_on_a_phone(case, new_page, sign_in):
    case.rate("ann", 0, 4, note="Because")
    for name, paths in {"ann": ["answers", "answers/0", "answers/0/correct"], "sam": ["work"]}.items():
        page = sign_in(new_page(**PHONE), name)
        for path in paths:
            assert page.goto(f"/scenarios/{case.id}/{path}").ok
            assert_accessible(page)
