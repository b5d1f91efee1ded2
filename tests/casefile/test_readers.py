"""A reader sees a scenario's results, and changes nothing."""

import pytest

from pipserver.accounts.people import add_people
from pipserver.briefings.issuing import issue_briefing
from pipserver.errors import Forbidden, Invalid
from pipserver.http.allow import Rule
from pipserver.queue.outstanding import outstanding
from pipserver.queue.planning import assign
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.members import set_member
from tests.support.importing import import_text
from tests.support.pages import words
from tests.support.scenarios import Case
from tests.support.walking import crawl, everything_stored, routes, valid_request


@pytest.fixture
def case(db, cast):
    """Bob reads it."""
    case = Case(db, analysts=("ann",))
    case.do(set_member, "bob", "reader")
    case.rate("ann", 0, 4)
    return case


@pytest.mark.sqlite
def test_a_reader_is_admitted_by_the_readers_routes_and_by_no_other(app, db, case, login, api):
    pages, scripts = login("bob"), api("bob")
    document, before, wrong = scripts.get("/api/v1/openapi.json").json, everything_stored(db), []
    for route in routes(app):
        if "scenario_id>" not in route.pattern:
            continue
        client, sent = (scripts, valid_request(document, route)) if route.is_api else (pages, {})
        status = client.open(route.url, method=route.method, buffered=True, **sent).status_code
        if route.rule is Rule.READER or str(route) == "GET /api/v1/scenarios/<int:scenario_id>":
            is_right = route.method == "GET" and status in (200, 404)  # 404: entry 2 is no briefing
        else:
            is_right = status == 403
        if not is_right:
            wrong.append(f"{route}: {status}")
    assert wrong == []
    assert everything_stored(db) == before


@pytest.mark.sqlite
@pytest.mark.parametrize("signed", [False, True])
def test_a_readers_pages_show_the_result_and_offer_nothing_that_is_refused(app, case, login, signed):
    case.do(issue_briefing, "The director")
    if signed:
        case.do(sign_off)
    bob, inside = login("bob"), f"/scenarios/{case.id}"
    shown = [page for page in crawl(bob, app) if page.answer.status_code == 200]
    links = {link.partition("#")[0] for page in shown for link in page.links if link.startswith(inside)}
    assert {inside, f"{inside}/briefing", f"{inside}/decisions", f"{inside}/sign-off"} <= links
    assert [link for link in links if bob.get(link, buffered=True).status_code != 200] == []
    forms = [form for page in shown for form in page.forms if form.method == "POST"]
    assert [form.url for form in forms if form.url.startswith(inside)] == []
    assert "80.0%" in words(bob.get(inside))
    assert f'href="{inside}"' in bob.get("/", follow_redirects=True).text


def test_a_reader_is_given_no_work_and_can_bring_none(db, case, cast, api):
    assert list(case.read(outstanding).waiting) == ["sam", "ann"]
    assert api("bob").get("/api/v1/queue").json["total"] == 0
    with pytest.raises(Invalid):
        case.do(assign, "bob", 1)
    with pytest.raises(Forbidden):
        case.rate("bob", 1, 2)
    with pytest.raises(Forbidden, match="As a reader"):
        import_text(db, "scenario,datum,analyst,hypothesis,versus,lr\nBorder,d1,bob,war,peace,2", actor=cast.bob)


@pytest.mark.parametrize("page", [None, "", "/briefing", "/report"])
def test_a_reader_who_has_looked_is_not_blind_here_as_an_analyst_and_stays_blind_elsewhere(db, case, login, page):
    other = Case(db, "Elsewhere")
    other.rate("ann", 0, 2)
    login("bob").get("/work" if page is None else f"/scenarios/{case.id}{page}", buffered=True)
    case.do(set_member, "bob", "analyst")
    assert case.rate("bob", 1, 2).blind == (page is None)
    assert other.rate("bob", 0, 2).blind


def test_a_reader_stays_one_in_a_copy_and_in_the_trail(db, case, api):
    with db.write() as tx:
        add_people(tx, ["rita"])
    sam = api("sam")
    sam.post(f"/api/v1/scenarios/{case.id}/members", json={"name": "rita", "role": "reader"})
    copy = sam.post(f"/api/v1/scenarios/{case.id}/copies", json={"name": "Again"}).json
    assert {"name": "rita", "role": "reader"} in copy["members"]
    assert [one["role"] for one in api("bob").get("/api/v1/scenarios").json["items"]] == ["reader", "reader"]
    assert not case.findings()
