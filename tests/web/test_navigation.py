import re

import pytest

from tests.support.browser import assert_accessible
from tests.support.walking import crawl

pytestmark = pytest.mark.sqlite


def test_every_page_of_a_scenario_lights_one_tab(app, marked_case, login):
    pages = [page for page in crawl(login("sam"), app) if page.answer.mimetype == "text/html"]
    rows = [
        (page.url, row)
        for page in pages
        for row in re.findall('(?s)<nav class="(?:tabs|pills)".*?</nav>', page.answer.text)
    ]
    assert len(rows) > 30
    assert [url for url, row in rows if row.count("aria-current") != 1] == []


def test_no_sentence_runs_into_the_next(app, marked_case, login):
    """A tag within a line adds no space, but any other starts a new line."""
    joined = []
    for page in crawl(login("ada"), app):
        if page.answer.mimetype == "text/html":
            flowing = re.sub(r"</?(a|b|strong|em|sub|time)\b[^>]*>", "", page.answer.text)
            joined += [
                (page.url, found)
                for found in re.findall(r"\w*[a-z%”)][.?!][A-Z“][a-z ]\w*", re.sub("<[^>]*>", " ", flowing))
            ]
    assert joined == []


def test_a_line_of_text_that_ends_in_a_tag_keeps_its_space(app):
    template = "{% if true %}One.{% endif %}\n{% if true %}\nTwo.\n{% endif %}\n"
    assert app.jinja_env.from_string(template).render() == "One.\nTwo.\n"


def test_on_a_phone_each_navigation_is_one_row_that_the_keyboard_can_walk(case, new_page, sign_in):
    page = sign_in(new_page(viewport={"width": 320, "height": 640}), "sam")
    page.goto(f"/scenarios/{case.id}/setup")
    in_view = "link => { const box = link.getBoundingClientRect(); return box.left >= 0 && box.right <= innerWidth }"
    assert page.locator(".tabs [aria-current]").evaluate(in_view)
    for row in (".masthead nav", ".tabs", ".pills"):
        links = page.locator(f"{row} a").all()
        assert len({link.bounding_box()["y"] for link in links}) == 1
        links[0].focus()
        for link in links[1:]:
            page.keyboard.press("Tab")
            assert link.evaluate("link => link === document.activeElement") and link.evaluate(in_view)
    assert_accessible(page)
