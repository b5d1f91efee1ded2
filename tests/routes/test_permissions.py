"""Every route against every kind of person, by the rule that the route declares."""

import re

import pytest
from sqlalchemy import update

from pipserver.accounts.tokens import create_token
from pipserver.db.tables.accounts import users
from pipserver.http.allow import Rule
from tests.support.walking import CONFIDENTIAL, crawl, everything_stored, routes, valid_request

pytestmark = pytest.mark.sqlite
SCENARIO_RULES = {Rule.MEMBER, Rule.READER, Rule.SCENARIO_SUPERVISOR}
# The status with which each person is refused. Outsiders are not told that the scenario exists.
REFUSED = {
    "ada": {},
    "sam": {Rule.ADMIN: 403},
    "sue": {Rule.ADMIN: 403, Rule.READER: 403, Rule.SCENARIO_SUPERVISOR: 403},
    "ann": {Rule.ADMIN: 403, Rule.READER: 403, Rule.SCENARIO_SUPERVISOR: 403, Rule.SUPERVISOR: 403},
    "otto": {Rule.ADMIN: 403, Rule.READER: 404, Rule.SCENARIO_SUPERVISOR: 404, Rule.MEMBER: 404},
}
PUBLIC = {
    "/static/<path:filename>",
    "/sign-in",
    "/sign-in/code",
    "/sign-in/sso",
    "/sign-in/sso/return",
    "/sign-out",
    "/welcome/<secret>",
    "/healthz",
    "/api/v1/openapi.json",
    "/api/v1/docs",
}


@pytest.fixture
def guarded(app, marked_case):
    return [route for route in routes(app) if route.rule is not Rule.PUBLIC]


@pytest.fixture
def send(client):
    document = client.get("/api/v1/openapi.json").json

    def request(route, browser, script):
        if route.is_api:
            return script.open(route.url, method=route.method, buffered=True, **valid_request(document, route))
        return browser.open(route.url, method=route.method, buffered=True)

    return request


def test_every_route_has_a_rule_that_fits_its_address(app, marked_case):
    every = list(routes(app))
    assert [str(route) for route in every if route.rule is None] == []
    assert [str(route) for route in every if ("scenario_id>" in route.pattern) != (route.rule in SCENARIO_RULES)] == []
    assert {route.pattern for route in every if route.rule is Rule.PUBLIC} == PUBLIC


@pytest.mark.parametrize("who", ["anonymous", "deactivated"])
def test_without_a_login_in_force_every_route_asks_for_one(who, guarded, send, client, login, api, db):
    clients = (client, client) if who == "anonymous" else (login("ada"), api("ada"))
    with db.write() as conn:  # directly, so that the credentials themselves stay in force
        conn.execute(update(users).where(users.c.name == "ada").values(active=False))
    before = everything_stored(db)
    for route in guarded:
        answer = send(route, *clients)
        assert answer.status_code == 401 or (answer.location or "").startswith("/sign-in"), str(route)
    assert everything_stored(db) == before


@pytest.mark.parametrize("who", ["sam", "sue", "ann", "otto"])
def test_a_route_refuses_those_whom_its_rule_leaves_out(who, guarded, send, login, api, db):
    clients, before, wrong = (login(who), api(who)), everything_stored(db), []
    for route in guarded:
        if status := REFUSED[who].get(route.rule):
            answer = send(route, *clients)
            if answer.status_code != status or CONFIDENTIAL.encode() in answer.data:
                wrong.append(f"{route}: {answer.status_code}")
    assert wrong == []
    assert everything_stored(db) == before


@pytest.mark.parametrize("who", ["ada", "sam", "ann"])
def test_a_route_admits_those_whom_its_rule_names(who, guarded, send, login, api, db, cast):
    wrong = []
    for route in sorted(guarded, key=lambda route: route.method != "GET"):
        if route.rule in REFUSED[who]:
            continue
        if "token_id>" in route.pattern:
            with db.write() as tx:
                own, _ = create_token(tx, cast[who], days=1, label="To revoke")
            route = route._replace(url=route.url.replace("/tokens/1", f"/tokens/{own.id}"))
        answer = send(route, login(who), api(who))
        status = answer.status_code
        # An admin can read a scenario, but only members estimate in it; and they meet only in a discussion round.
        barred = route.rule is Rule.MEMBER and (who == "ada" or "/discussion/" in route.url)
        if status in (401, 429, 500) or (status == 403 and not barred):
            wrong.append(f"{route}: {status}")
        # Outsiders get 404 too. It passes only where it is about something in the scenario, which they never hear of.
        if status == 404 and message(answer) == message(send(route, login("otto"), api("otto"))):
            wrong.append(f"{route}: {message(answer)}")
    assert wrong == []


def message(answer):
    return answer.json["message"] if answer.is_json else re.findall(r'<p class="prose">(.*?)</p>', answer.text)


@pytest.mark.parametrize("who", ["sue", "otto"])
def test_a_supervisors_filled_in_forms_do_nothing_for_anyone_else(who, app, marked_case, login, db):
    inside = f"/scenarios/{marked_case.id}/"
    forms = [form for page in crawl(login("sam"), app) for form in page.forms]
    forms = [form for form in forms if form.method == "POST" and form.url.startswith(inside)]
    browser, before, addresses = login(who), everything_stored(db), app.url_map.bind("localhost")
    assert forms
    for form in forms:
        rule = app.view_functions[addresses.match(form.url.partition("?")[0], "POST")[0]].rule
        if status := REFUSED[who].get(rule):
            answer = browser.post(form.url, data={name: value or "2" for name, value in form.fields.items()})
            assert (answer.status_code, CONFIDENTIAL in answer.text) == (status, False), form.url
    assert everything_stored(db) == before


def test_no_route_shows_an_outsider_a_word_of_the_scenario(app, marked_case, guarded, send, login, api):
    clients = login("otto"), api("otto")
    answers = {route.url: send(route, *clients) for route in guarded if route.method == "GET"}
    answers |= {page.url: page.answer for page in crawl(clients[0], app)}
    assert [url for url, answer in answers.items() if CONFIDENTIAL.encode() in answer.data] == []


def test_no_form_is_taken_without_its_token(app, marked_case, login, db):
    ada, before = login("ada"), everything_stored(db)
    for route in routes(app):
        if route.method != "GET" and not route.is_api:
            answer = ada.open(route.url, method=route.method, csrf=False, data={"csrf_token": "wrong"})
            assert (answer.status_code, "Nothing was saved" in answer.text) == (400, True), str(route)
    assert everything_stored(db) == before
