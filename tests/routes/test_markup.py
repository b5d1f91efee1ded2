"""Names and notes stay text on every page and chart, and in every download's name."""

from xml.etree import ElementTree

import pytest

from pipserver.queue.discussion import set_discussion
from pipserver.scenarios.closing import resolve
from tests.support.walking import ANALYST, MARKUP, Page, crawl, keep_open

pytestmark = pytest.mark.sqlite


def faults_of(page):
    answer = page.answer
    for tag, attributes in page.elements:
        if tag == "planted" or "planted" in attributes:
            yield "markup was not escaped"
        allowed_by_its_hash = "style-src 'sha256-" in answer.headers.get("Content-Security-Policy", "")
        inline = (
            (tag == "style" and not allowed_by_its_hash)
            or "style" in attributes
            or any(name.startswith("on") for name in attributes)
        )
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


@pytest.mark.parametrize("who", ["ada", ANALYST], ids=["admin", "analyst"])
def test_markup_stays_text_wherever_links_lead(who, app, marked_case, login):
    pages = list(crawl(login(who), app, each=2 if who == "ada" else 1))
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
        keep_open(marked_case)

    # What those forms stored, and the pages of a discussion and of a closed scenario.
    if not marked_case.now.setup.discussion:
        marked_case.do(set_discussion, True, MARKUP)
    pages = list(crawl(login(ANALYST), app))
    marked_case.do(resolve, marked_case.now.setup.active[0], MARKUP)
    pages += crawl(sam, app)
    assert sorted(wrong | {f"{page.url}: {fault}" for page in pages for fault in faults_of(page)}) == []


def test_the_check_itself_sees_markup_that_was_not_escaped(app):
    for html in (f"<p>{MARKUP}</p>", f"<p title='{MARKUP}'>"):
        assert "markup was not escaped" in faults_of(Page("/", app.response_class(html)))
