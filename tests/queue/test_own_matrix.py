"""The analyst's own matrix: the same use case as the form, under the same rules."""

import re

import pytest
from playwright.sync_api import expect

from pipserver.ledger.rows import Kind, read_estimates
from pipserver.ledger.setup import Hypothesis
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.hypotheses import propose_hypothesis
from tests.queue.test_in_browser import PHONE
from tests.queue.test_queue import numbers, work
from tests.support.browser import assert_accessible
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite

THREE = dict.fromkeys(("war", "peace", "truce"), 1)


def hidden_fields(reply):
    return dict(re.findall(r'type="hidden" name="(_ticket|_wording|_read)" value="(.*?)"', reply.text))


def send_row(client, case, datum, *cells, opened=None, **more):
    """As a browser without scripts would: once to have it read back, and again to save it."""
    url = f"/scenarios/{case.id}/answers/matrix"
    typed = {f"cell_{number}": text for number, text in enumerate(cells)} | more
    reply = client.post(f"{url}/{datum}", data=hidden_fields(opened or client.get(url)) | typed)
    return client.post(f"{url}/{datum}", data=hidden_fields(reply) | typed) if reply.status_code == 200 else reply


@pytest.mark.parametrize(
    "cells", [("4", "1", "5"), ("40%", "1 in 10", "0.5"), ("0,8", "1/5", "1"), ("8 of 100", "2%", "10 %")]
)
def test_a_row_is_read_on_any_one_scale(db, login, cells):
    case = Case(db, priors=THREE)
    assert send_row(login("ann"), case, 0, *cells).status_code == 303
    assert case.probabilities("naive") == pytest.approx([0.4, 0.1, 0.5])
    assert [(row.kind, row.blind) for row in case.read(read_estimates)] == [("first", 1)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("4", ""), "Say how likely the datum is if “peace”"),
        (("80%", "20"), "write “20” as one too"),
        (("80%", "0%"), "rule a hypothesis out"),
        (("4", "0"), "rule a hypothesis out"),
        (("1,000", "1"), "could mean 1000 or 1.000"),
        (("1e90", "1e-90"), "out of range"),
        (("200", "1"), "Tick the box"),
    ],
)
def test_a_row_that_could_be_misread_is_refused_with_what_was_typed(case, login, cells, message):
    reply = send_row(login("ann"), case, 0, *cells)
    assert (reply.status_code, message in reply.text, f'value="{cells[0]}"' in reply.text) == (422, True, True)
    assert not case.read(read_estimates)


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda case: case.rate("ann", 0, 9),
        lambda case: case.do(reword_datum, 0, Wording("The opposite"), "Misreported"),
        lambda case: case.do(propose_hypothesis, Hypothesis("truce"), "New"),
        lambda case: case.do(sign_off),
    ],
    ids=["answered", "reworded", "hypothesis added", "signed off"],
)
def test_a_stale_row_is_not_saved(case, login, meanwhile):
    ann = login("ann")
    opened = ann.get(f"/scenarios/{case.id}/answers/matrix")
    meanwhile(case)
    head, reply = case.now.head, send_row(ann, case, 0, "4", "1", opened=opened)
    assert (reply.status_code, case.now.head, 'value="4"' in reply.text) == (409, head, True)


def test_answers_are_shown_only_on_request_only_ones_own_and_at_the_cost_of_blindness(case, login):
    ann, url = login("ann"), f"/scenarios/{case.id}/answers/matrix"
    case.rate("ann", 0, 37), case.rate("ann", 1, 41), case.rate("bob", 0, 53), case.rate("bob", 2, 59)
    assert not re.findall(r">(37|41|53|59)<", ann.get(url).text)
    assert re.findall(r">(37|41|53|59)<", ann.get(f"{url}?numbers=yes&q=d0").text) == ["37"]
    assert [case.rate("ann", datum, 2, kind=Kind.REPEAT).blind for datum in (0, 1)] == [0, 1]


def test_a_supervisor_who_works_in_the_matrix_stays_blind(case, login):
    case.rate("ann", 0, 4)
    send_row(login("sam"), case, 0, "4", "1")
    assert [row.blind for row in case.read(read_estimates)] == [1, 1]


def test_rows_earn_blind_repeats_in_the_queue(db, login):
    case, ann = Case(db, data=20), login("ann")
    for datum in range(20):
        send_row(ann, case, datum, "2", "1")
    repeats = work(db)
    assert len(numbers(repeats, "repeat")) == len(repeats) == 6
    assert all(row.blind for _, row in repeats)


@pytest.mark.parametrize("window", [{}, PHONE], ids=["desktop", "phone"])
@pytest.mark.usefixtures("refitter")
def test_the_matrix_is_filled_in_from_the_keyboard_on_one_page(db, new_page, sign_in, window):
    case, page = Case(db, priors=THREE), sign_in(new_page(**window), "ann")
    page.goto(f"/scenarios/{case.id}/answers/matrix")
    page.on("load", lambda _: pytest.fail("The page was left"))
    page.keyboard.type("4\n1\n4")
    said = "If “war”, it is as likely as if “truce” and 4 times likelier than if “peace”."
    expect(page.locator("#says-0")).to_have_text(said)
    page.keyboard.press("Enter")
    expect(page.get_by_label("If war: d1")).to_be_focused()
    expect(page.locator(".just-saved")).to_have_text(said)

    page.keyboard.type("80%\n20\n10%\n")
    expect(page.get_by_label("If peace: d1")).to_be_focused()
    assert_accessible(page)
    page.keyboard.type("20%\n\n")
    expect(page.get_by_label("If war: d2")).to_be_focused()

    page.keyboard.type("1\n1\n200\n")
    expect(page.get_by_role("checkbox", name="Yes, I mean it")).to_be_focused()
    page.keyboard.type(" \n")
    expect(page.get_by_role("link", name="see what it still holds")).to_be_focused()
    expect(page.locator(".just-saved")).to_have_count(1)
    assert case.probabilities("naive") == pytest.approx([32 / 834, 2 / 834, 800 / 834])


@pytest.mark.usefixtures("refitter")
def test_the_names_of_hypotheses_and_data_stay_in_view_in_a_large_matrix(db, page, sign_in):
    case = Case(db, priors={f"Hypothesis {number}": 1 for number in range(12)}, data=40)
    sign_in(page, "ann").goto(f"/scenarios/{case.id}/answers/matrix")
    for key in ["ArrowDown"] * 25 + ["Enter"] * 11:
        page.keyboard.press(key)
    expect(page.get_by_label("If Hypothesis 11: d25")).to_be_focused()
    expect(page.get_by_label("If Hypothesis 11: d25")).to_be_in_viewport()
    expect(page.get_by_role("columnheader", name="Hypothesis 11")).to_be_in_viewport()
    expect(page.get_by_role("rowheader", name="d25")).to_be_in_viewport()
