"""Five people run a case from their own browsers, by links and buttons alone."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from pipserver.accounts.people import add_people
from pipserver.ledger.history import read_entries
from pipserver.ledger.rows import Kind, read_estimates
from tests.support.browser import assert_accessible
from tests.support.case_file import png
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite

PHONE = {"viewport": {"width": 360, "height": 700}}
# How many times likelier each analyst finds each datum under war than under peace.
RATIOS = {
    "ann": {"Convoy at the bridge": 20, "Leave cancelled": 3},
    "bob": {"Convoy at the bridge": 15, "Leave cancelled": 3},
    "cy": {"Convoy at the bridge": 1.5, "Leave cancelled": 4},
}
DISSENT = "The convoy runs every spring, so it tells us little."


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def shows(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)


def open_tab(page, *links):
    """For a supervisor: from the home page into the scenario."""
    page.goto("/")
    page.get_by_role("link", name="Border", exact=True).first.click()
    for name in links:
        page.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()


def open_notice(page, words):
    page.goto("/")
    follow(page, "Inbox")
    page.get_by_text(words).first.click()


def key_in_ratio(page, times):
    page.locator(".pair .sides label", has_text="war").click()
    page.locator(".pair").get_by_role("textbox").fill(str(times))


def form_the_team(sam):
    open_tab(sam, "Set-up", "Members")
    for role, names in (("Analyst", RATIOS), ("Reader", ["rita"])):
        for name in names:
            sam.get_by_role("checkbox", name=name).check()
        sam.get_by_label("Role").select_option(label=role)
        press(sam, "Add them")
    open_tab(sam, "Teamwork")
    sam.get_by_label("Analysts on each datum").fill("3")
    press(sam, "Save the plan")
    sam.get_by_label("To be signed off by").fill(str(date.today() + timedelta(days=7)))
    press(sam, "Save the date")
    shows(sam, "It is due by")
    assert_accessible(sam)


def submit(page, name, **more):
    page.goto("/")
    follow(page, "Submit evidence", "Submit a datum")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Description").fill(more.get("description", ""))
    page.get_by_label("Files").set_input_files(more.get("files", []))
    page.get_by_label("Links").fill(more.get("links", ""))
    assert_accessible(page)
    press(page, "Submit it")
    shows(page, "It is submitted.")


def gather_evidence(sam, ann, bob, cy):
    photograph = {"name": "bridge.png", "mimeType": "image/png", "buffer": png(640, 400)}
    report = {"name": "patrol report.txt", "mimeType": "text/plain", "buffer": b"Forty lorries."}
    submit(ann, "Convoy at the bridge", description="Forty lorries crossed at dawn.", files=[photograph, report])
    submit(bob, "Leave cancelled, so war is near", links="https://example.org/notice The garrison's notice")
    submit(cy, "A rumour in the market")

    sam.goto("/")
    follow(sam, "3 submissions await review")
    assert_accessible(sam)
    follow(sam, "Convoy at the bridge")
    assert_accessible(sam)
    press(sam, "Accept")
    follow(sam, "Leave cancelled, so war is near")
    sam.get_by_label("Name").fill("Leave cancelled")
    press(sam, "Accept")
    shows(sam, "Say why you changed it.")
    sam.get_by_label("Reason").fill("The name gave your view.")
    press(sam, "Accept")
    follow(sam, "A rumour in the market")
    sam.get_by_label("Why not?").fill("It has no source.")
    press(sam, "Decline")
    follow(sam, "Files")
    assert_accessible(sam)

    open_notice(cy, "declined your submission")
    shows(cy, "It has no source.")
    assert_accessible(cy)


def estimate(page, ratios):
    page.goto("/")
    shows(page, "Due ")
    assert_accessible(page)
    follow(page, "Next item")
    for _ in ratios:
        expect(page.get_by_role("button", name="Save and go on")).to_be_enabled()
        datum = page.locator("#datum h1").inner_text()
        if datum == "Convoy at the bridge":
            expect(page.get_by_role("img", name="bridge.png")).to_have_js_property("naturalWidth", 640)
            with page.expect_download() as fetched:
                follow(page, "patrol report.txt")
            assert fetched.value.path().read_bytes() == b"Forty lorries."
            assert_accessible(page)
        else:
            shows(page, "link to example.org")
        key_in_ratio(page, ratios[datum])
        with page.expect_navigation():
            press(page, "Save and go on")
    shows(page, "Nothing is waiting")


def hold_a_round(sam, ann, bob, cy):
    open_tab(sam, "Teamwork", "Rounds")
    sam.get_by_label("How many data, at most?").fill("1")
    press(sam, "Open a round")
    expect(sam.get_by_role("article")).to_contain_text("Convoy at the bridge")  # where they disagree most

    open_notice(cy, "round")
    cy.get_by_label("Your comment").fill("@ann does it not cross every spring?")
    press(cy, "Post the comment")
    press(cy, "Confirm my answer")
    open_notice(ann, "mentioned you")
    shows(ann, "every spring")
    open_notice(ann, "round")
    follow(ann, "Revise my answer")
    key_in_ratio(ann, 8)
    ann.get_by_label("What changed your mind?").fill("It may be routine.")
    with ann.expect_navigation():
        press(ann, "Save the revision")
    open_notice(bob, "round")
    press(bob, "Confirm my answer")

    sam.reload()
    shows(sam, "Nobody is left to confirm or revise.")
    press(sam, "End the round")


def test_three_analysts_and_a_reader_go_from_submitted_evidence_to_a_sign_off_with_a_dissent(db, new_page, sign_in):
    case = Case(db, data=0, analysts=())
    with db.write() as tx:
        add_people(tx, ["cy", "rita"])
    sam, ann, bob, rita = (sign_in(new_page(), name) for name in ("sam", "ann", "bob", "rita"))
    cy = sign_in(new_page(**PHONE), "cy")

    form_the_team(sam)
    gather_evidence(sam, ann, bob, cy)
    for page, ratios in zip((ann, bob, cy), RATIOS.values(), strict=True):
        estimate(page, ratios)
    hold_a_round(sam, ann, bob, cy)

    open_tab(sam, "Report", "Sign-off")
    sam.get_by_label("Your statement").fill("War is the likelier.")
    press(sam, "Sign off")
    shows(sam, "The result is signed off.")
    signed = case.now
    open_notice(cy, "signed")
    cy.get_by_label("Your dissent").fill(DISSENT)
    press(cy, "Attach my dissent")
    shows(cy, DISSENT)

    rita.goto("/")
    follow(rita, "Border", "Report", "Sign-off")
    expect(rita.get_by_role("main").get_by_role("button")).to_have_count(0)
    follow(rita, "Open the report")
    for words in ("War is the likelier.", DISSENT, signed.head_hash):
        expect(rita.locator("body")).to_contain_text(words)

    # The naive odds multiply each datum's geometric mean, with ann's revision in the place of her first answer.
    assert case.odds("naive") == pytest.approx((8 * 15 * 1.5) ** (1 / 3) * (3 * 3 * 4) ** (1 / 3))
    assert [(row.kind, row.blind) for row in case.read(read_estimates)].count((Kind.FIRST, 1)) == 6
    assert case.now.posterior() == signed.posterior()
    assert "rita" not in {entry.actor for entry in case.read(read_entries)}
    assert case.findings() == []
