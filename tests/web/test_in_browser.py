import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("sample_routes")]


def test_a_refused_form_is_accessible_on_a_phone(new_page, sign_in):
    page = sign_in(new_page(viewport={"width": 375, "height": 700}), "ada")
    page.goto("/sample")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("alert")).to_be_focused()
    assert_accessible(page)
    page.get_by_role("link", name="Enter a name.").click()
    expect(page.get_by_label("Name")).to_be_focused()


def test_the_api_can_be_tried_from_its_docs_page_under_the_policy(page):
    page.goto("/api/v1/docs")
    page.get_by_placeholder("Filter by tag").fill("sample")
    page.locator("#operations-sample-sample_create button").first.click()
    expect(page.get_by_text("Who may call it: Anyone with an account.")).to_be_visible()
