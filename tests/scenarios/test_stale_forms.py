"""A form that was left open never undoes what a colleague did meanwhile."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from pipserver.briefings.reader import set_reader
from pipserver.casefile.due import set_due
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.fitting.pins import pin
from pipserver.inference.panel import Pins
from pipserver.ledger.rows import read_datum
from pipserver.ledger.setup import Reader
from pipserver.queue.planning import plan_work
from pipserver.scenarios.closing import reopen, resolve, sign_off
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.defining import describe_scenario
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.given import set_given
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import reword_hypothesis, set_priors
from pipserver.scenarios.members import set_member
from pipserver.scenarios.sources import rate_source
from tests.support.pages import faults, seen

pytestmark = pytest.mark.sqlite

KNOWN = {"_form": "known", "ratios.0.hypothesis": "war", "ratios.0.versus": "peace"}
PROFILE = {"false_alarm": "1 in 20", "miss": "5%", "primacy": "0.8"}
# The page, where its form goes, what is sent, and what a colleague does while it is open.
CLASHES = {
    "background": ("setup", "", {"name": "Border", "description": "Mine"}, (describe_scenario, "Border", "Theirs")),
    "priors": ("priors", "", {"priors.0": "50%", "priors.1": "50%"}, (set_priors, {0: 9}, "News")),
    "hypothesis": ("hypotheses/0/edit", "", {"name": "raid"}, (reword_hypothesis, 0, "invasion", "", "Clearer")),
    "datum": ("data/0/edit", "", {"_form": "wording", "name": "mine"}, (reword_datum, 0, Wording("theirs"), "Typo")),
    "ratio": ("data/0/edit", "", KNOWN | {"ratios.0.lr": "2"}, (set_known, 0, [Given("war", "peace", "7")])),
    "pins": ("parameters", "", {"_form": "pins", "sigma_l2": "0.5"}, (pin, Pins(sigma_l2=0.1), "Agreed")),
    "member": ("members", "", {"_form": "row", "name": "bob", "role": "analyst"}, (set_member, "bob", None)),
    "group": ("groups/dissolve?label=One", "", {}, (group_data, "One", [0], "The same fact")),
    "given": ("data/0/given", "", {}, (set_given, 0, [1])),
    "source": ("sources/rating", "", {"name": "Spy", "reliability": "B"}, (rate_source, "Spy", 0.5, "Caught out")),
    "outcome": ("sign-off", "resolution", {"hypothesis": "0"}, (resolve, "none of these")),
    "plan": ("work", "", {"_form": "plan", "raters": "1"}, (plan_work, 2, None)),
    "due": ("work", "", {"_form": "due", "due": "2999-01-01"}, (set_due, datetime(2998, 1, 1, tzinfo=UTC))),
    "reader": ("briefing/reader", "", PROFILE, (set_reader, Reader(0.01, 0.01, 1))),
}


@pytest.mark.parametrize(("page", "action", "typed", "change"), CLASHES.values(), ids=CLASHES)
def test_a_clash_is_refused_and_can_then_be_overruled_knowingly(case, login, page, action, typed, change):
    case.do(group_data, "One", [1, 2], "One fact")
    sam, base = login("sam"), f"/scenarios/{case.id}"
    opened = sam.get(f"{base}/{page}")
    head = case.do(*change).head
    refused = sam.post(f"{base}/{action or page}", data=typed | seen(opened) | {"reason": "Mine"})
    assert (refused.status_code, case.now.head) == (409, head)
    assert "while the page was open" in refused.text
    sam.post(f"{base}/{action or page}", data=typed | seen(refused) | {"reason": "Mine"})
    assert case.now.head == head + 1


def test_changes_to_different_fields_are_both_kept(case, login):
    sam, url = login("sam"), f"/scenarios/{case.id}/data/0/edit"
    case.do(reword_datum, 0, Wording("d0", "Two\nlines"), "Fuller")
    opened = sam.get(url)
    case.do(reword_datum, 0, Wording("d0", "Theirs", "Radar"), "Checked")
    typed = {"_form": "wording", "name": "Echo", "description": "Two\r\nlines", "source": ""}
    # The form is first refused for another cause, and what it shows then is up to date.
    refused = sam.post(url, data=typed | seen(opened))
    assert set(faults(refused)) == {"reason"} and "Theirs</textarea>" in refused.text
    sam.post(url, data=typed | seen(opened) | {"reason": "Shorter"})
    row = case.read(read_datum, 0)
    assert (row.name, row.description, row.source) == ("Echo", "Theirs", "Radar")


def test_a_stale_plan_keeps_the_part_that_a_colleague_changed(case, login):
    sam, url = login("sam"), f"/scenarios/{case.id}/work"
    opened = sam.get(url)
    case.do(plan_work, 2, None)
    sam.post(url, data={"_form": "plan", "raters": "", "repeat_share": "25"} | seen(opened))
    assert (case.now.setup.raters, case.now.setup.repeat_share) == (2, 0.25)


def test_a_look_at_the_effect_tells_of_a_colleagues_change(case, login):
    sam, url, typed = login("sam"), f"/scenarios/{case.id}/priors", {"priors.0": "60%", "priors.1": "40%"}
    opened = sam.get(url)
    case.do(set_priors, {0: 9}, "News")
    previewed = sam.post(url, data=typed | seen(opened) | {"preview": ""})
    assert previewed.status_code == 409 and "90% for “war”" in previewed.text


def test_work_on_something_else_does_not_make_a_form_stale(case, login):
    sam, url = login("sam"), f"/scenarios/{case.id}/priors"
    opened = sam.get(url)
    case.rate("ann", 0, 1)
    case.do(describe_scenario, "Renamed", "")
    sam.post(url, data={"priors.0": "80%", "priors.1": "20%", "reason": "Mine"} | seen(opened))
    assert case.odds("naive") == pytest.approx(4)


def test_a_stale_page_cannot_reopen_a_later_sign_off(case, login):
    case.do(sign_off)
    opened = login("sam").get(f"/scenarios/{case.id}/sign-off")
    case.do(reopen, "News")
    case.do(sign_off)
    refused = login("sam").post(f"/scenarios/{case.id}/reopening", data=seen(opened) | {"reason": "Mine"})
    assert (refused.status_code, case.now.setup.status) == (409, "signed")


def test_a_stale_page_cannot_restore_what_was_excluded_again_for_another_reason(case, login):
    sam, url = login("sam"), f"/scenarios/{case.id}/data/0/exclusion"
    case.do(exclude, Subject(0), "Unchecked")
    opened = sam.get(url)
    case.do(exclude, Subject(0), "Checked", restore=True)
    case.do(exclude, Subject(0), "Forged")
    refused = sam.post(url, data=seen(opened) | {"restore": "yes", "reason": "Mine"})
    assert (refused.status_code, case.now.setup.excluded_data) == (409, {0: "Forged"})


@pytest.mark.usefixtures("refitter")
def test_renaming_in_a_browser_keeps_the_background_that_a_colleague_wrote(case, new_page, sign_in):
    case.do(describe_scenario, "Border", "First\ndraft")
    page = sign_in(new_page(), "sam")
    page.goto(f"/scenarios/{case.id}/setup")
    case.do(describe_scenario, "Border", "Theirs")
    page.get_by_label("Name", exact=True).fill("Frontier")
    page.get_by_role("button", name="Save the wording").click()
    expect(page.get_by_role("status").first).to_contain_text("Saved")
    assert (case.now.name, case.now.setup.description) == ("Frontier", "Theirs")
