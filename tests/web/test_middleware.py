import io
import re
import sqlite3
from contextlib import closing
from html import unescape

import pytest

from pipserver.accounts.people import find_person
from pipserver.db import database
from pipserver.web.templating import static
from tests.support.clients import PASSWORD

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("sample_routes")]
TYPED = {"_form": "add", "name": "new", "note": "my <note>", "size": "2", "tags": "b"}


def hidden_fields(answer):
    form = answer.text.partition("<main")[2]
    return {name: unescape(value) for name, value in re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form)}


def is_stored(db):
    with db.read() as conn:
        return find_person(conn, "new") is not None


def test_a_route_without_a_rule_is_refused_even_to_an_admin(login):
    assert login("ada").get("/sample/unruled").status_code == 403


@pytest.mark.parametrize(("name", "status", "message"), [(" ", 422, "Enter a name."), ("bob", 409, "is taken")])
def test_a_refused_form_keeps_what_was_typed_and_leaves_other_forms_alone(login, name, status, message):
    answer = login("ann").post("/sample", data={**TYPED, "name": name})
    assert answer.status_code == status
    for shown in [message, "my &lt;note&gt;</textarea>", '"2" selected', '"b" checked', 'value="untouched"']:
        assert shown in answer.text
    assert answer.text.count(" checked") == 1


def test_extra_keywords_of_a_field_become_its_attributes(login):
    page = login("ann").get("/sample").text
    assert ' autocomplete="off">' in page
    assert ' data-x="&lt;">' in page


def test_the_page_for_an_unknown_address_keeps_the_navigation(login):
    answer = login("ann").get("/nothing")
    assert (answer.status_code, "Sign out" in answer.text) == (404, True)


def test_a_locked_database_says_try_again_and_keeps_the_form(login, db, monkeypatch):
    ann = login("ann")
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    with closing(sqlite3.connect(db.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        answer = ann.post("/sample", data=TYPED)
    assert (answer.status_code, "Try again" in answer.text, "my &lt;note&gt;" in answer.text) == (503, True, True)


def test_a_form_is_kept_even_when_nobody_can_be_recognised(login, db):
    ann = login("ann")
    with db.write() as conn:
        conn.exec_driver_sql("ALTER TABLE credentials RENAME TO away")
    answer = ann.post("/sample", data=TYPED)
    with db.write() as conn:
        conn.exec_driver_sql("ALTER TABLE away RENAME TO credentials")
    assert answer.status_code == 503
    ann.post("/sample", data=hidden_fields(answer), csrf=False)
    assert is_stored(db)


def test_a_form_with_another_browsers_token_is_not_taken_but_can_be_sent_again(login, db):
    ann, stale = login("ann"), hidden_fields(login("ann").get("/sample"))["csrf_token"]
    answer = ann.post("/sample", data={**TYPED, "csrf_token": stale}, csrf=False)
    assert (answer.status_code, is_stored(db)) == (400, False)
    assert "Added." in ann.post("/sample", data=hidden_fields(answer), csrf=False, follow_redirects=True).text
    assert "Added." not in ann.get("/sample").text


def test_a_second_tab_keeps_its_form_after_the_first_has_signed_in(client, login):
    sign_in_form = {**hidden_fields(client.post("/sample", data=TYPED)), "name": "ann", "password": PASSWORD}
    answer = login("ann").post("/sign-in", data=sign_in_form, csrf=False)
    assert hidden_fields(answer).items() >= TYPED.items()
    assert PASSWORD not in answer.text


def test_a_password_is_never_written_back_into_a_page(client, login):
    for browser in (client, login("ann")):
        assert PASSWORD not in browser.post("/account/password", data={"password": PASSWORD}, csrf=False).text


@pytest.mark.parametrize("headers", [{"Sec-Fetch-Site": "cross-site"}, {"Origin": "http://x.test"}, {"Origin": "null"}])
def test_a_form_from_another_site_is_neither_taken_nor_offered_again(login, client, headers):
    for browser in (login("ann"), client):
        answer = browser.post("/sample", data=TYPED, headers=headers)
        assert (answer.status_code, "note" in answer.text) == (403, False)


def test_only_upload_routes_take_large_bodies_and_only_up_to_the_setting(login, settings):
    ann, large = login("ann"), b"x" * 3 * 2**20
    assert ann.post("/sample", data={"note": large.decode()}).status_code == 413
    assert ann.post("/sample/upload", data=large).text == str(len(large))
    settings.max_upload_mb = 2
    assert "2 MB" in ann.post("/sample/upload", data=large).text


def test_a_body_of_unstated_length_is_refused_at_the_limit_and_never_cut_short(login, db):
    body = io.BytesIO(b"name=new&note=" + b"x" * 3 * 2**20)
    chunked = {"wsgi.input": body, "wsgi.input_terminated": True, "CONTENT_LENGTH": ""}
    answer = login("ann").post("/sample", content_type="application/x-www-form-urlencoded", environ_overrides=chunked)
    assert (answer.status_code, is_stored(db)) == (413, False)


def test_a_fault_gets_a_page_that_does_not_show_its_cause(app, login):
    app.testing = False
    app.view_functions["sample.unruled"] = lambda: 1 / 0
    app.view_functions["sample.unruled"].rule = app.view_functions["sample.form"].rule
    answer = login("ann").get("/sample/unruled")
    assert (answer.status_code, "Something went wrong" in answer.text, "division" in answer.text) == (500, True, False)


def test_navigation_offers_only_what_the_role_may_open(login):
    for name in ("ann", "sam", "ada"):
        browser = login(name)
        navigation = browser.get("/sample").text.partition('aria-label="Main"')[2].partition("</nav>")[0]
        links = re.findall('href="(.*?)"', navigation)
        assert ("/admin" in links) == (name == "ada")
        assert {browser.get(link).status_code for link in links} == {200}


def test_pages_are_never_stored_and_static_files_are_kept(client):
    for path in ["/sign-in", "/nothing", "/api/v1/me"]:
        headers = client.get(path).headers
        assert headers["Cache-Control"] == "no-store"
        assert "default-src 'none'" in headers["Content-Security-Policy"]
    with client.get(static("theme.css")) as answer:
        assert answer.cache_control.max_age > 10**7
    assert client.get("/static/../templating.py").status_code == 404


def test_a_form_of_countless_fields_is_neither_read_nor_sent_back(login, client):
    form = {"data": "name=new" + "&a=1" * 400_000, "content_type": "application/x-www-form-urlencoded"}
    assert login("ann").post("/sample", **form).status_code == 413
    answer = client.post("/sample", **form)
    assert (answer.status_code, len(answer.data) < 20_000) == (401, True)
