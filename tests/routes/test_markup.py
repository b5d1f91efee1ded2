"""Names and notes stay text on every page and chart, and in every download's name."""

from xml.etree import ElementTree

import pytest

from tests.support.walking import ANALYST, MARKUP, Page, crawl

pytestmark = pytest.mark.sqlite


def faults_of(page):
    answer = page.answer
    for tag, attributes in page.elements:
        if tag == "planted" or "planted" in attributes:
            yield "markup was not escaped"
        inline = tag == "style" or "style" in attributes or any(name.startswith("on") for name in attributes)
        script = tag == "script" and "src" not in attributes and attributes.get("type") != "application/json"
        if script or (inline and answer.mimetype == "text/html" and "attachment" not in str(answer.headers)):
            yield f"inline script or style in <{tag}>"
    if "&lt;planted" in "".join(page.words):
        yield "escaped twice"
    if answer.mimetype == "image/svg+xml":
        ElementTree.fromstring(answer.data)
    if "<" in answer.headers.get("Content-Disposition", ""):
        yield "markup in the name of a download"
    if not (answer.cache_control.no_store or answer.cache_control.private or page.url.startswith("/static/")):
        yield "a shared cache may keep it"


@pytest.mark.parametrize("who", ["ada", "sam", ANALYST], ids=["admin", "supervisor", "analyst"])
def test_markup_stays_text_wherever_links_lead(who, app, marked_case, login):
    pages = list(crawl(login(who), app, each=2 if who == "sam" else 1))
    assert any(MARKUP in "".join(page.words) for page in pages)
    assert sorted({f"{page.url}: {fault}" for page in pages for fault in faults_of(page)}) == []


def test_markup_stays_text_in_the_answer_to_every_form(app, marked_case, login):
    forms = [form for page in crawl(login("sam"), app) for form in page.forms if form.url != "/sign-out"]
    sam, wrong = login("sam"), set()
    for form in forms:
        typed = {name: value or MARKUP for name, value in form.fields.items()}
        where = {"data": typed} if form.method == "POST" else {"query_string": typed}
        url = form.url if form.method == "POST" else form.url.partition("?")[0]
        answer = sam.open(url, method=form.method, follow_redirects=True, buffered=True, **where)
        wrong |= {f"{form.url}: {fault}" for fault in faults_of(Page(form.url, answer))}
    assert sorted(wrong) == []


def test_the_check_itself_sees_markup_that_was_not_escaped(app):
    for html in (f"<p>{MARKUP}</p>", f"<p title='{MARKUP}'>"):
        assert "markup was not escaped" in faults_of(Page("/", app.response_class(html)))
