import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.indicators import Patient

pytestmark = pytest.mark.sqlite
FINDINGS = "/scenarios/1/findings"


def button(page, indicator, result):
    return page.get_by_role("form", name=indicator).get_by_role("button", name=result)


def test_a_published_table_leads_to_a_decision_by_keyboard(db, page, sign_in):
    patient = Patient(db)
    sign_in(page, "sam").goto("/scenarios/1/indicators/table")
    page.get_by_label("Table").fill("Sign\tSensitivity\tSpecificity\nCough\t60%\t50%\nFever\t90%\t80%\nRash\t50%\t99%")
    page.get_by_role("button", name="Read the table").click()
    assert_accessible(page)
    page.get_by_role("button", name="Save the indicators").click()
    page.get_by_role("link", name="what to collect next").click()
    assert_accessible(page)

    page.goto(FINDINGS)
    page.get_by_role("link", name="Fever").press("Enter")
    for key in ("2", "ArrowUp", "1", "ArrowUp", "ArrowUp", "1", "n"):  # with a slip, and without waiting
        page.keyboard.press(key)
    expect(page.locator("#so-far")).to_contain_text("64.3%")
    expect(button(page, "Rash", "not done")).to_be_focused()
    page.keyboard.press("1")
    expect(page.locator("#so-far")).to_contain_text("Met Treat")
    assert patient.results == {"Cough": "present", "Fever": "present", "Rash": "present"}
    assert_accessible(page)


@pytest.mark.parametrize("scripts", [True, False])
def test_findings_are_ticked_on_a_phone(patient, new_page, sign_in, scripts):
    page = sign_in(new_page(viewport={"width": 360, "height": 640}, java_script_enabled=scripts), "sam")
    page.goto(FINDINGS)
    button(page, "Scan", "shadow").click()
    expect(page.get_by_text("80.0%")).to_be_in_viewport()
    button(page, "Scan", "not done").click()
    expect(page.get_by_text("75.0%")).to_be_in_viewport()
    if scripts:
        assert_accessible(page)


def test_a_finding_that_was_not_saved_says_so(patient, new_page, sign_in):
    page = sign_in(new_page(unreliable=True), "ann")
    page.goto(FINDINGS)
    patient.find(Fever="absent")
    button(page, "Fever", "present").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone set “Fever” to “absent”")
    expect(button(page, "Fever", "absent")).to_have_attribute("aria-pressed", "true")

    page.context.set_offline(True)
    button(page, "Rash", "present").click()
    expect(page.get_by_role("alert")).to_contain_text("No confirmation came for “Rash”")
    expect(button(page, "Rash", "present")).to_have_attribute("aria-pressed", "false")
