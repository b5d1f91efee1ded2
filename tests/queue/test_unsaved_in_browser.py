"""What an analyst enters is neither lost nor misread: not to the network, a finger, or a stray key."""

import pytest
from playwright.sync_api import expect

from pipserver.ledger.rows import read_estimates
from pipserver.queue.skips import skipped
from pipserver.scenarios.data import Wording, reword_datum
from tests.queue.test_in_browser import PHONE, key_in, press
from tests.support.browser import assert_accessible

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("refitter")]

FAILURES = {
    "no network": lambda route: route.abort(),
    "bad gateway": lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>Bad Gateway</h1>"),
    "reply lost": lambda route: (route.fetch(), route.abort()),
}


@pytest.fixture
def ann(case, new_page, sign_in):
    """At her first item, with 4 for war read back."""
    page = sign_in(new_page(unreliable=True), "ann")
    page.goto("/work/next")
    key_in(page, "war", "4")
    expect(page.locator(".says")).to_contain_text("4 times")
    return page


def fail_posts(page, how):
    page.route("**/*", lambda route: FAILURES[how](route) if route.request.method == "POST" else route.continue_())


def skips(db):
    with db.read() as conn:
        return len(skipped(conn, "ann"))


@pytest.mark.parametrize("how", FAILURES)
def test_a_save_that_gets_no_answer_stays_on_the_form_and_can_be_sent_again(case, ann, how):
    fail_posts(ann, how)
    ann.get_by_role("button", name="Save and go on").click()
    expect(ann.get_by_role("alert")).to_contain_text("Not saved.")
    expect(ann.get_by_label("How many times likelier?")).to_have_value("4")
    assert_accessible(ann)
    ann.unroute("**/*")
    ann.get_by_role("button", name="Save and go on").click()
    expect(ann.get_by_text("1 done")).to_be_visible()
    assert (len(case.read(read_estimates)), case.odds("naive")) == (1, pytest.approx(4))


def test_a_read_back_that_fails_no_longer_shows_the_answer_before(case, ann):
    ann.context.set_offline(True)
    ann.keyboard.type("0")
    expect(ann.locator(".says")).to_contain_text("cannot be read back")
    ann.keyboard.press("Enter")
    expect(ann.get_by_role("alert")).to_contain_text("Not saved.")
    ann.context.set_offline(False)
    expect(ann.locator(".says")).to_contain_text("40 times likelier if “war”")
    press(ann)
    assert case.odds("naive") == pytest.approx(40)


def test_a_draft_outlives_its_page_until_it_is_saved(case, ann):
    ann.get_by_text("Add your reasoning").click()
    ann.get_by_label("Your reasoning").fill("The convoy")
    ann.goto("/work")
    ann.goto("/work/next")
    expect(ann.get_by_role("alert")).to_contain_text("unsaved draft")
    expect(ann.locator(".says")).to_contain_text("4 times likelier if “war”")
    expect(ann.get_by_label("Your reasoning")).to_be_visible()
    ann.get_by_role("button", name="Save and go on").click()
    expect(ann.get_by_text("1 done")).to_be_visible()
    assert [row.note for row in case.read(read_estimates)] == ["The convoy"]
    assert "convoy" not in ann.evaluate("JSON.stringify(sessionStorage)")


def test_a_draft_is_never_shown_to_somebody_else(case, new_page, sign_in):
    page = sign_in(new_page(), "ann")
    page.goto(f"/scenarios/{case.id}/answers/matrix")
    page.keyboard.type("4321")
    assert "4321" in page.evaluate("JSON.stringify(sessionStorage)")
    sign_in(page, "bob").goto(page.url)
    expect(page.get_by_label("If war: d0")).to_have_value("")
    assert "4321" not in page.evaluate("JSON.stringify(sessionStorage)")
    page.keyboard.type("8765")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in*")
    assert "8765" not in page.evaluate("JSON.stringify(sessionStorage)")


@pytest.mark.parametrize("how", ["no network", "bad gateway"])
def test_any_form_stays_while_the_server_is_away_and_is_then_sent_once(case, new_page, sign_in, how):
    page, sent = sign_in(new_page(unreliable=True), "sam"), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.goto(f"/scenarios/{case.id}/rounds")
    page.get_by_label("What is it about?").fill("The convoy")
    page.route("**/*", FAILURES[how])
    page.get_by_role("button", name="Open a round").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The server cannot be reached.")
    expect(page.get_by_label("What is it about?")).to_have_value("The convoy")
    assert_accessible(page)
    page.unroute("**/*")
    page.get_by_role("button", name="Open a round").dblclick()
    expect(page.get_by_role("button", name="End the round")).to_be_visible()
    assert len(sent) == 1


@pytest.mark.parametrize("how", ["no network", "bad gateway"])
def test_any_form_that_fails_on_its_way_is_refilled_on_return(case, new_page, sign_in, how):
    page = sign_in(new_page(unreliable=True), "sam")
    page.goto(f"/scenarios/{case.id}/rounds")
    page.get_by_label("What is it about?").fill("The convoy")
    fail_posts(page, how)
    with page.expect_event("framenavigated"):
        page.get_by_role("button", name="Open a round").click()
    page.wait_for_load_state()
    page.unroute("**/*")
    if how == "bad gateway":
        page.go_back()
    else:  # the browser's own error page has taken the form's place in the history
        page.goto(f"/scenarios/{case.id}/rounds")
    expect(page.get_by_text("unsaved draft")).to_be_visible()
    expect(page.get_by_label("What is it about?")).to_have_value("The convoy")
    page.get_by_role("button", name="Open a round").click()
    page.get_by_role("button", name="End the round").click()
    expect(page.get_by_label("What is it about?")).to_have_value("")


@pytest.mark.parametrize("as_a_draft", [False, True])
def test_a_datum_reworded_meanwhile_is_shown_before_the_answer_is_taken(case, ann, as_a_draft):
    datum = int(ann.locator("h1").inner_text()[1:])
    case.do(reword_datum, datum, Wording("No troops moved"), "It was misreported")
    if as_a_draft:
        ann.reload()
        expect(ann.locator(".says")).to_contain_text("4 times")
    ann.get_by_role("button", name="Save and go on").click()
    expect(ann.locator(".error-summary")).to_contain_text("was reworded")
    expect(ann.locator("h1")).to_have_text("No troops moved")
    expect(ann.get_by_label("How many times likelier?")).to_have_value("4")
    assert not case.read(read_estimates)
    ann.get_by_role("button", name="Save and go on").click()
    expect(ann.get_by_text("1 done")).to_be_visible()


def swipe(page, slider, start, across, down):
    """A finger that lands `start` of the way along the slider."""
    slider.evaluate("slider => slider.scrollIntoView({block: 'center', behavior: 'instant'})")
    box, finger = slider.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + start * box["width"], box["y"] + box["height"] / 2
    for step in range(11):
        point = {"x": x + across * step / 10, "y": y + down * step / 10}
        finger.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.parametrize(("across", "down"), [(0, -120), (40, 120), (-70, -90)])
def test_a_scroll_that_starts_on_the_slider_leaves_the_answer_alone(case, new_page, sign_in, across, down):
    page = sign_in(new_page(**PHONE, is_mobile=True), "ann")
    page.goto("/work/next")
    page.get_by_role("radio", name="If war").tap()
    page.get_by_role("radio", name="3 somewhat").tap()
    expect(page.locator(".says")).to_contain_text("3 times")
    swipe(page, page.get_by_role("slider"), 0.75, across, down)
    assert abs(float(page.get_by_role("slider").input_value())) == 0.5
    page.get_by_role("button", name="Save and go on").click()
    expect(page.get_by_text("1 done")).to_be_visible()
    assert case.odds("naive") == pytest.approx(3)


@pytest.mark.parametrize(("start", "across"), [(0.5, 200), (0.995, 0)], ids=["drag", "tap"])
def test_a_finger_can_still_move_the_slider(case, new_page, sign_in, start, across):
    page = sign_in(new_page(**PHONE, is_mobile=True), "ann")
    page.goto("/work/next")
    swipe(page, page.get_by_role("slider"), start, across, 0)
    expect(page.get_by_label("How many times likelier?")).to_have_value("100")


def test_a_double_click_skips_one_datum_though_the_next_has_come_between_the_clicks(db, ann):
    skip = ann.get_by_role("button", name="Skip for now")
    with ann.expect_navigation():
        skip.click()
    skip.hover()
    ann.mouse.down(click_count=2)
    ann.mouse.up(click_count=2)
    ann.get_by_label("How many times likelier?").fill("2")
    expect(ann.locator(".says")).not_to_be_empty()
    assert skips(db) == 1


@pytest.mark.parametrize(("typed", "ratio"), [("somewhat", 3), ("Very much", 30), ("4x", 4), ("4 times", 4)])
def test_words_typed_on_the_sides_are_an_answer_and_skip_nothing(db, case, page, sign_in, typed, ratio):
    sign_in(page, "ann").goto("/work/next")
    key_in(page, "war", typed)
    press(page)
    assert (skips(db), case.odds("naive")) == (0, pytest.approx(ratio))


def test_a_phone_offers_the_keys_that_the_hints_need(case, new_page, sign_in):
    page = sign_in(new_page(**PHONE), "ann")
    page.goto("/work/next")
    expect(page.locator(".judgment [inputmode], .judgment [type=number]")).to_have_count(0)
    page.get_by_text("Give two probabilities instead").tap()
    page.get_by_label("Chance of this datum if war").fill("8 of 10")
    page.get_by_label("Chance of this datum if peace").fill("1 in 20")
    expect(page.locator(".says")).to_have_text("16 times likelier if “war” than if “peace”.")
