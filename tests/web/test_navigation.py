import re

import pytest

from pipserver.scenarios.members import set_member
from tests.support.browser import assert_accessible
from tests.support.rated import rated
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


def menu(reply, label):
    row = re.search(f'(?s)<nav[^>]* aria-label="{label}">(.*?)</nav>', reply.text)[1]
    return {text.strip(): url for url, text in re.findall('<a href="([^"]*)"[^>]*>([^<]*)', row)}


def test_an_admin_has_five_sections_and_six_tabs(case, login):
    page = login("ada").get(f"/scenarios/{case.id}")
    assert (len(menu(page, "Main")), len(menu(page, "This scenario"))) == (5, 6)


def test_a_reader_is_offered_only_the_results(case, login):
    case.do(set_member, "bob", "reader")
    bob = login("bob")
    page = bob.get(f"/scenarios/{case.id}")
    tabs = menu(page, "This scenario")
    assert list(tabs) == ["Overview", "Evidence", "Decisions", "Report"]
    assert {bob.get(url).status_code for url in (tabs | menu(page, "Main")).values()} == {200}


SPLIT_WORDS_AND_HIDDEN_COLUMNS = """main => {
  const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT), word = document.createRange(), faults = [];
  for (let text; (text = texts.nextNode()); ) {
    if (!text.parentElement.checkVisibility() || text.parentElement.closest("thead, .visually-hidden, .hash")) continue;
    for (const found of text.data.matchAll(/[a-z]+|[0-9][0-9,.]*[0-9]/gi)) {
      word.setStart(text, found.index);
      word.setEnd(text, found.index + found[0].length);
      if (word.getClientRects().length > 1) faults.push(found[0]);
    }
  }
  const tables = [...main.querySelectorAll(".table-responsive")].filter(table => table.checkVisibility());
  return [...faults, ...tables.filter(table => table.scrollWidth > table.clientWidth).map(table => table.ariaLabel)];
}"""


def test_on_a_phone_no_name_is_broken_and_no_column_is_hidden(db, new_page, sign_in):
    priors = {"Misconfiguration": 1, "Counterintelligence": 1, "Ransomware": 1}
    case = rated(db, [(8, 2), (3, 5)], priors=priors, name="Telecommunications outage")
    case.refit()
    page = sign_in(new_page(viewport={"width": 375, "height": 700}), "sam")
    within = ("", "/matrix", "/by-datum", "/error", "/data/0", "/challenge", "/trail/compare", "/trail/1", "/setup")
    faults = {}
    for path in ("/", "/analysts", *(f"/scenarios/{case.id}{path}" for path in within)):
        assert page.goto(path).ok
        faults[path] = page.locator("main").evaluate(SPLIT_WORDS_AND_HIDDEN_COLUMNS)
    assert {path: found for path, found in faults.items() if found} == {}
