import math

import pytest
from playwright.sync_api import expect

from pipserver.fitting.refitting import refit
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import propose_hypothesis
from tests.support.browser import assert_accessible
from tests.support.scenarios import Case

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("refitter")]


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).first.click()


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()


def answer(page, path, hypothesis, times):
    page.goto(path)
    page.get_by_role("radio", name=f"If {hypothesis}").check()
    page.get_by_label("How many times likelier?").fill(times)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("status").first).to_contain_text("Saved")


def test_a_team_goes_from_a_new_scenario_to_its_posteriors_and_trail(db, new_page, sign_in):
    sam = sign_in(new_page(java_script_enabled=False), "sam")
    sam.goto("/scenarios/new")
    sam.get_by_label("Name", exact=True).fill("Will the border hold?")
    for row, (name, prior) in enumerate([("war", "1"), ("peace", "5")], 1):
        sam.get_by_label(f"Hypothesis {row}", exact=True).fill(name)
        sam.get_by_label(f"Prior of hypothesis {row}", exact=True).fill(prior)
    press(sam, "Create the scenario")
    base = sam.url.removesuffix("/setup")
    follow(sam, "Add data")
    sam.get_by_label("One datum a line").fill("Troops mass\nEnvoy recalled")
    press(sam, "Add the list")
    follow(sam, "Members")
    for name in ("ann", "bob"):
        sam.get_by_role("checkbox", name=name).check()
    press(sam, "Add them")

    # The first datum pools ann's √(4 × 9) = 6 and bob's √(20 × 28.8) = 24 as 12, and the second 1/2 and 8 as 2.
    for name, first, other, repeat in [("ann", "4", ("peace", "2"), "9"), ("bob", "20", ("war", "8"), "28.8")]:
        analyst = sign_in(new_page(), name)
        answer(analyst, f"{base}/answers/0/new", "war", first)
        answer(analyst, f"{base}/answers/1/new", *other)
        answer(analyst, f"{base}/answers/0/again", "war", repeat)
        assert analyst.goto(base).status == 403
    refit(db)

    follow(sam, "Overview")
    naive, adjusted = (sam.locator(f".posteriors td.{which} small").first for which in ("naive", "adjusted"))
    expect(naive).to_have_text("4.8:1")
    expect(adjusted).not_to_have_text("4.8:1")
    follow(sam, "Set-up", "Parameters")
    sam.get_by_label("Analysts' error").fill("0.1")
    sam.get_by_label("Strength of the evidence").fill("0.5")
    sam.get_by_label("Reason").fill("Our standard")
    press(sam, "Save the pins")
    follow(sam, "Overview")
    # Repeats made at once are not blind, so each datum's error is that of two estimates.
    by_hand = math.exp(math.log(12 * 2) * 0.5 / (0.5 + 0.1 / 2)) / 5
    expect(adjusted).to_have_text(f"{by_hand:.3g}:1")

    sam.goto(f"{base}/trail?for=0")
    entries = sam.locator(".trail tbody tr").filter(has_not_text="Adopted a new fit")  # those come at any time
    expect(entries.locator("td.naive")).to_have_text(
        [
            "4.8:1",
            *["4.38:1 → 4.8:1", "1.1:1 → 4.38:1", "1:1.67 → 1.1:1"],
            *["1:2.5 → 1:1.67", "1:1.25 → 1:2.5", "1:5 → 1:1.25"],
            *["1:5"] * 4,
        ]
    )
    expect(entries.first).to_contain_text("Why: Our standard")
    expect(entries.nth(1)).to_contain_text("Repeated the estimate of “Troops mass”: 28.8 times likelier if “war”")
    expect(entries.nth(1)).to_contain_text("bob")

    follow(sam, "Export")
    with sam.expect_download() as download:
        follow(sam, "Estimates as CSV")
    assert download.value.suggested_filename == "Will-the-border-hold-estimates.csv"
    assert len(download.value.path().read_text().splitlines()) == 1 + 6


def test_the_set_up_pages_are_accessible_on_a_phone(db, new_page, sign_in):
    case = Case(db, priors={"war": 1, "peace": 2, "W" * 80: 1})
    case.rate("ann", 0, 4, 2)
    case.rate("bob", 0, 9, 2)
    case.do(add_data, [Wording("Radar echo", source="Radar"), Wording("radar-echo")])
    case.do(group_data, "One fact", [1, 2], "One source")
    case.do(exclude, Subject(0, "bob", 1), "Rushed")
    case.do(propose_hypothesis, Hypothesis("truce"), "Talks")
    page = sign_in(new_page(viewport={"width": 360, "height": 700}), "sam")
    paths = [
        "setup",
        "priors",
        "data",
        "data/new",
        "members",
        "exclusions",
        "data/0/exclusion",
        "groups",
        "groups/leave/1",
        "data/published",
        "data/0/given",
        "sources",
        "sources/show?name=Radar",
        "sources/rating?name=Radar",
        "sources/scale",
        "parameters",
        "export",
    ]
    for url in ["/scenarios/new", "/scenarios/new?example=fire", *(f"/scenarios/{case.id}/{path}" for path in paths)]:
        assert page.goto(url).status == 200
        assert_accessible(page)
