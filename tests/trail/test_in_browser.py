"""A supervisor reviews the demo, from the home page to a signed report."""

import re

import pytest

from pipserver.accounts.actors import Actor, Role
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.fitting.latest import latest
from pipserver.fitting.refitting import refit
from pipserver.inference.model.repeats import analyst_error
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import find
from pipserver.notation.display import figure
from pipserver.ops import demo
from pipserver.results.result import report
from pipserver.scenarios.members import set_member
from tests.support.browser import assert_accessible

pytestmark = pytest.mark.sqlite

DATUM, ANALYST = demo.INVERTED


@pytest.fixture
def supervisor(db, page, sign_in):
    demo.fill(db)
    return sign_in(page, demo.SUPERVISOR.name)


def tab(page, name, *then):
    page.get_by_role("navigation", name="This scenario").get_by_role("link", name=name).click()
    for beneath in then:
        page.get_by_role("link", name=beneath, exact=True).click()


def posteriors(page):
    return page.get_by_role("region", name="Posteriors", exact=True).inner_text().split()


def repeat_wildly_elsewhere(db):
    """Returns the analyst's σ_L² before and after."""
    with db.write() as tx:
        before, paper = latest(tx).team, find(tx, demo.PAPER).id
        set_member(tx, demo.SUPERVISOR, paper, ANALYST, "analyst")
        for datum in range(20):
            for kind, lr in ((Kind.FIRST, "1.2"), (Kind.REPEAT, str(20 + 5 * datum))):
                save_estimate(tx, Actor(ANALYST, Role.ANALYST), paper, Answer(datum, [Given("war", "peace", lr)], kind))
    refit(db)
    with db.read() as conn:
        return [analyst_error(team, ANALYST).sigma_l2 for team in (before, latest(conn).team)]


def test_a_supervisor_finds_a_slip_excludes_it_and_signs_figures_that_then_stay_put(supervisor, db):
    page = supervisor
    page.goto("/")
    page.get_by_role("link", name="the wrong way round").click()
    slip = page.locator("section", has=page.get_by_role("link", name=DATUM))
    assert slip.locator(".alert strong").all_inner_texts() == [ANALYST]
    slip.get_by_role("link", name="Exclude this estimate").click()
    page.get_by_role("textbox").fill("Typed the wrong way round")
    page.get_by_role("button", name="Exclude").click()
    refit(db)
    page.goto("/")
    assert "wrong way round" not in page.inner_text("main")

    page.get_by_role("link", name=demo.RIVER).first.click()
    tab(page, "Decisions")
    with db.read() as conn:
        decision, _ = report(conn, find(conn, demo.RIVER))["decisions"]
    assert f"σL² = {figure(decision['tolerable_sigma_l2'])}" in page.text_content("main")

    tab(page, "Report", "Sign-off")
    page.get_by_label("Your statement").fill("The slip is out, and the rest holds.")
    page.get_by_role("button", name="Sign off").click()
    signed, kept = posteriors(page), page.locator("main code").inner_text()

    before, after = repeat_wildly_elsewhere(db)
    assert after > 1.2 * before
    page.reload()
    assert posteriors(page) == signed
    page.get_by_role("link", name="Open the report").click()
    assert posteriors(page) == signed
    assert kept in page.inner_text("header") and f"σL² = {figure(after)}" not in page.inner_text("main")
    page.go_back()
    page.get_by_role("link", name="check", exact=True).click()
    page.get_by_label("A hash kept elsewhere").fill(kept)
    page.get_by_role("button", name="Verify").click()
    assert "The record is sound." in page.inner_text("main")

    # It was the signature that held them still.
    tab(page, "Report", "Sign-off")
    page.get_by_text("Reopen the scenario").click()
    page.get_by_label("Why").fill("To see what the new repeats do")
    page.get_by_role("button", name="Reopen").click()
    refit(db)
    page.reload()
    assert posteriors(page) != signed


def test_the_pages_of_a_review_are_accessible_on_a_phone(supervisor):
    supervisor.set_viewport_size({"width": 375, "height": 700})
    paths = ["trail?datum=3", "trail/20", "trail/compare", "trail/past", "verify", "inverted", "sign-off", "report"]
    for path in ("/", "/attention", *(f"/scenarios/2/{path}" for path in paths)):
        assert supervisor.goto(path).ok
        assert_accessible(supervisor)


def test_a_saved_report_draws_its_charts_and_prints_without_the_server(supervisor, browser, tmp_path):
    supervisor.goto("/scenarios/1/sign-off")
    supervisor.get_by_role("button", name="Sign off").click()
    with supervisor.expect_download() as download:
        supervisor.get_by_role("link", name="Download it").click()
    download.value.save_as(tmp_path / "report.html")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator(".plot:visible").count() == 3
        assert page.evaluate("getComputedStyle(document.querySelector('table')).borderCollapse") == "collapse"
        assert all(figure in page.inner_text("main") for figure in ("77.9:1", "96.6:1", "0.00836"))
        assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 8
