"""The guide's way from a published table to a decided case, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.playbooks.clinic import past_cases
from tests.support.browser import assert_accessible

pytestmark = pytest.mark.sqlite
PUBLISHED = """Sign\tLR+ (95% CI)\tLR− (95% CI)\tCost
Fever\t4.5 (3.1–6.5)\t0.13 (0.07–0.24)\t1
Rash\t3.4 (2.4–4.8)\t0.32 (0.21–0.49)\t1
Scan\t12 (7.0–21)\t0.42 (0.30–0.59)\t40"""


def press(page, name, role="button"):
    assert_accessible(page)
    page.get_by_role(role, name=name, exact=True).click()


def as_file(text):
    return {"name": "cases.csv", "mimeType": "text/csv", "buffer": text.encode()}


def test_a_published_table_leads_to_a_decided_case(page, sign_in):
    sign_in(page, "sam").goto("/playbooks")
    press(page, "New playbook", "link")
    page.get_by_label("Name", exact=True).fill("Clinic")
    for row, (hypothesis, prior) in enumerate([("ill", "25%"), ("well", "75%")], 1):
        page.get_by_label(f"Hypothesis {row}", exact=True).fill(hypothesis)
        page.get_by_label(f"Prior of hypothesis {row}", exact=True).fill(prior)
    press(page, "Create the playbook")
    press(page, "Add from a table", "link")
    page.get_by_label("Paste the table").fill(PUBLISHED)
    press(page, "Save as a new version")
    expect(page.get_by_role("row", name="Scan")).to_contain_text("present favours “ill” by 12 to 1")
    press(page, "Add decisions", "link")
    page.get_by_label("Action").first.fill("Treat")
    page.get_by_label("Reaches").first.fill("90%")
    press(page, "Save as a new version")

    page.get_by_role("link", name="Start a case").click()
    page.get_by_label("Name of the case").fill("Bed 4")
    press(page, "Start the case")
    for best, posterior in (("Fever", "60.0%"), ("Scan", "94.7%")):
        expect(page.locator("#best-next")).to_have_text(best)
        page.get_by_role("form", name=best).get_by_role("button", name="present").click()
        expect(page.locator("#so-far")).to_contain_text(posterior)

    page.goto("/playbooks/1/cases")
    expect(page.get_by_role("row", name="Bed 4")).to_contain_text("Treat")
    assert_accessible(page)


def test_a_backlog_is_learned_imported_and_triaged_on_a_phone(new_page, sign_in):
    page = sign_in(new_page(viewport={"width": 360, "height": 640}), "sam")
    page.goto("/playbooks/new")
    page.get_by_label("Name of the learned playbook").fill("Clinic")
    page.get_by_label("Table of past cases").set_input_files(as_file(past_cases(100, copies=2)))
    press(page, "Learn the playbook")
    expect(page.get_by_text("the findings partly repeat each other")).to_be_visible()
    press(page, "Cases", "link")
    page.get_by_label("Table of cases").set_input_files(as_file("case,outcome,s0\nLow,,no\nHigh,,yes\nOld,ill,yes"))
    press(page, "Preview")
    press(page, "Import")
    page.goto("/playbooks/1/cases")
    expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(["High", "Low"])
    for tab in ("Against outcomes", "Versions"):
        press(page, tab, "link")
    assert_accessible(page)
