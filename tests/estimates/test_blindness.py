"""These walk the application's own map of routes, so they cover routes that do not exist yet."""

import re
from io import BytesIO
from zipfile import ZipFile, is_zipfile

import pytest
from sqlalchemy import delete, event, func, select

from pipserver.db.tables.queue import sightings
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.http.blindness import WITHOUT_NUMBERS
from pipserver.ledger.rows import Kind
from pipserver.queue.discussion import set_discussion
from pipserver.scenarios.members import set_member
from tests.support.forms import opened
from tests.support.scenarios import Case
from tests.support.walking import crawl, routes, valid_request

pytestmark = pytest.mark.sqlite

# Times, random choices and form tokens, and marks of how far the trail has come.
PASSING = re.compile(
    r'\d{4}-\d\d-\d\d[T ][\d:.]+|(?<=set=)\d+|ticket"(: ?| value=)"[\d.]+|name="(once|csrf_token|_seen)" value="[\w.-]+'
)


def colleague_says(case, lr, note, **options):
    for datum in range(3):
        case.rate("bob", datum, lr + datum, note=note, **options)
    case.do(set_known, 1, [Given("war", "peace", str(lr))])
    case.refit()


def everything_readable(app, pages, scripts):
    scripts.get("/api/v1/me")  # the account page says whether a token has been used
    document = scripts.get("/api/v1/openapi.json").json
    replies = {page.url: page.answer for page in crawl(pages, app) if "/static/" not in page.url}
    for route in routes(app):
        if route.is_api and route.method == "GET":
            replies[route.url] = scripts.get(route.url, buffered=True, **valid_request(document, route))
    return {url: (reply.status_code, PASSING.sub("", content(reply))) for url, reply in replies.items()}


def content(reply):
    body = reply.get_data()
    if is_zipfile(BytesIO(body)):
        with ZipFile(BytesIO(body)) as workbook:
            body = b"".join(map(workbook.read, workbook.namelist()))
    return body.decode("latin-1").replace(reply.headers["X-Request-ID"], "")


@pytest.mark.parametrize("name", ["ann", "otto"])
def test_nothing_that_an_analyst_can_read_depends_on_colleagues_numbers(app, case, login, api, name):
    case.do(set_member, name, "analyst")  # otto supervises elsewhere
    case.rate(name, 0, 3)
    colleague_says(case, 7.25, "Alpha")
    clients = login(name), api(name)
    before, odds = everything_readable(app, *clients), case.odds("naive")
    colleague_says(case, 0.0625, "Beta", kind=Kind.CORRECTION, reason="Gamma")
    after = everything_readable(app, *clients)
    assert odds > 1 > case.odds("naive")
    assert sum(status == 200 for status, _ in before.values()) > 20
    differing = [url for url in before.keys() & after.keys() if before[url] != after[url]]
    # A supervisor's account may read the analysts' error across all scenarios, which holds no estimate.
    assert not [url for url in differing if name == "ann" or "/analyst" not in url]


def test_no_reply_to_a_write_quotes_a_colleague(app, case, login, api):
    colleague_says(case, 7.3125, "Zqxjvk")
    pages, scripts = login("ann"), api("ann")
    document = scripts.get("/api/v1/openapi.json").json
    typed = opened(pages).filled(3, 1).fields | {"reason": "x"}
    writes = [route for route in routes(app) if route.method != "GET" and "sign-out" not in route.url]
    for route in writes:
        client, sent = (scripts, valid_request(document, route)) if route.is_api else (pages, {"data": typed})
        reply = client.open(route.url, method=route.method, **sent)
        assert not re.search(r"Zqxjvk|7\.31|\"(naive|adjusted)\"", reply.text), route
    assert len(writes) > 30


def test_a_discussion_round_shows_colleagues_answers_and_no_posterior(case, login, api):
    colleague_says(case, 7.25, "Alpha")
    page, call = f"/scenarios/{case.id}/answers/0", f"/api/v1/scenarios/{case.id}/discussion/0"
    ann, script = login("ann"), api("ann")
    for on in (False, True, False):
        case.do(set_discussion, on)
        for reply in (ann.get(page), script.get(call)):
            assert ("7.25" in reply.text, "Alpha" in reply.text) == (on, on)
        assert ann.get(f"/scenarios/{case.id}").status_code == 403


def test_whatever_shows_a_supervisor_the_numbers_ends_their_blindness(app, db, case, login, api):
    """A reply shows them if it changes with them."""
    pages, scripts = login("sam"), api("sam")
    colleague_says(case, 7.25, "Alpha")
    before = everything_readable(app, pages, scripts)
    colleague_says(case, 0.0625, "Beta", kind=Kind.CORRECTION, reason="Gamma")
    after = everything_readable(app, pages, scripts)
    showing = [url for url in before.keys() & after.keys() if before[url] != after[url]]
    assert len(showing) > 5
    for url in showing:
        with db.write() as tx:
            tx.execute(delete(sightings))
        (scripts if url.startswith("/api/") else pages).get(url, buffered=True)
        with db.read() as conn:
            assert conn.scalar(select(func.count()).where(sightings.c.what < 0)), url


def test_the_routes_that_spare_blindness_exist(app):
    assert {*app.blueprints, *app.view_functions} >= WITHOUT_NUMBERS


def test_only_a_supervisors_first_look_of_the_day_is_a_write(app, case, login):
    case.rate("ann", 0, 4)
    sam, commits = login("sam"), []
    sam.get(f"/scenarios/{case.id}")
    event.listen(app.extensions["db"].writer, "begin", commits.append)
    assert [sam.get(url).status_code for url in (f"/scenarios/{case.id}", "/analysts")] == [200, 200]
    assert not commits
    assert not case.rate("sam", 1, 4).blind


def test_a_repeat_looks_like_any_other_item(db, login):
    Case(db, data=14)
    page, met, looks = opened(login("ann")), [], set()
    while page.action:
        met.append(page.title)
        if len(met) > 1:
            looks.add(re.sub(r"\d+|war|peace", "", page.reply.request.url + page.reply.text))
        page = page.answer(3, 1)
    assert (len(met), len(set(met)), len(looks)) == (18, 14, 1)
    assert met[:10] != sorted(met[:10], key=lambda name: int(name[1:]))
