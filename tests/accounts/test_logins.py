from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, select, update

from pipserver.accounts import throttle
from pipserver.accounts.events import list_events
from pipserver.accounts.users import set_active
from pipserver.db.stamps import now
from pipserver.db.tables import metadata
from pipserver.db.tables.accounts import credentials, password_attempts
from pipserver.web.cookies import COOKIE
from tests.support.clients import PASSWORD

NEW = {"password": "velvet anchor mild tuesday", "password_again": "velvet anchor mild tuesday"}


def is_in(browser):
    return browser.get("/account").status_code == 200


def test_signing_in_ignores_case_and_replaces_the_browsers_secret(signs_in):
    browser, answer = signs_in("  ANN ", next="/account")
    assert answer.location == "/account"
    assert is_in(browser)
    assert browser.get_cookie(COOKIE).value != "visitor"
    assert browser.get_cookie(COOKIE).http_only


def test_a_wrong_password_an_unknown_name_and_a_closed_account_look_alike(signs_in, db, cast):
    with db.write() as conn:
        set_active(conn, cast.ada, "bob", False)
    tries = {"ann": signs_in("ann", "wrong"), "zed": signs_in("zed"), "bob": signs_in("bob")}
    assert len({answer.text.replace(f'value="{name}"', "") for name, (_, answer) in tries.items()}) == 1
    assert not any(is_in(browser) for browser, _ in tries.values())


@pytest.mark.sqlite
def test_signing_in_never_leads_to_another_site(signs_in):
    for target in ["https://x.test", "//x.test", "/\\x.test", "/\t/x.test", "javascript:1", "/a\r\nb: c"]:
        assert signs_in("ann", next=target)[1].location == "/"


def test_a_copy_of_the_cookie_is_useless_after_signing_out(signs_in, client):
    browser, _ = signs_in("ann")
    client.set_cookie(COOKIE, browser.get_cookie(COOKIE).value)
    assert is_in(client)
    browser.post("/sign-out")
    assert not is_in(client)


@pytest.mark.parametrize(
    ("column", "minutes", "lasts"), [("expires", 1, 0), ("last_used", 61, 0), ("last_used", 59, 1)]
)
def test_a_login_ends_with_age_or_idleness(login, db, column, minutes, lasts):
    ann = login("ann")
    with db.write() as conn:
        conn.execute(update(credentials).values({column: now(minutes=-minutes)}))
    assert [is_in(ann), is_in(ann)] == [lasts, lasts]


def test_only_the_first_of_a_run_of_requests_writes_anything(app, api):
    ann, commits = api("ann"), []
    event.listen(app.extensions["db"].writer, "commit", commits.append)
    ann.get("/api/v1/me")
    assert ann.get("/api/v1/me").json == {"name": "ann", "role": "analyst"}
    assert len(commits) == 1


def test_changing_a_password_needs_the_old_one_and_ends_other_logins(signs_in, api):
    (here, _), (there, _), script = signs_in("ann"), signs_in("ann"), api("ann")
    assert here.post("/account/password", data={"current_password": "wrong", **NEW}).status_code == 422
    assert is_in(there)
    here.post("/account/password", data={"current_password": PASSWORD, "keep_tokens": "yes", **NEW})
    assert (is_in(here), is_in(there), script.get("/api/v1/me").status_code) == (True, False, 200)
    assert not is_in(signs_in("ann")[0])
    back = {"current_password": NEW["password"], "password": PASSWORD}
    assert script.put("/api/v1/me/password", json=back).status_code == 204
    assert (is_in(here), script.get("/api/v1/me").status_code) == (False, 401)


@pytest.mark.usefixtures("signs_in")
def test_other_browsers_are_signed_out_only_with_the_password(login):
    here, there, someone_else = login("ann"), login("ann"), login("bob")
    assert "Sign them all out" in here.get("/account").text
    assert (here.post("/account/other-logins/end").status_code, is_in(there)) == (422, True)
    here.post("/account/other-logins/end", data={"current_password": PASSWORD})
    assert (is_in(here), is_in(there), is_in(someone_else)) == (True, False, True)


def test_guessing_blocks_that_address_for_a_while_and_is_logged(signs_in, db, cast):
    assert [signs_in("ann", "wrong")[1].status_code for _ in range(6)] == [422] * 5 + [429]
    assert signs_in("Ann")[1].status_code == 429
    with db.read() as conn:
        assert [entry.event for entry in list_events(conn, cast.ada, limit=2)[0]] == ["locked_out", "wrong_password"]
    assert is_in(signs_in("ann", address="127.0.0.2")[0])
    assert is_in(signs_in("bob")[0])
    with db.write() as conn:
        conn.execute(update(password_attempts).values(time=now(minutes=-16)))
    assert is_in(signs_in("ann")[0])


@pytest.mark.parametrize(
    ("name", "address", "allowed"),
    [("ann", "127.0.0.1", 5), ("ann", "2001:db8::{}", 5), ("ann", "127.0.1.{}", 25), ("name {}", "127.0.0.1", 100)],
)
def test_guesses_sent_at_once_stay_within_each_limit(db, name, address, allowed):
    def guess(number):
        try:
            return throttle.spend_a_try(db, name.format(number), address.format(number)) >= 0
        except throttle.Throttled:
            return False

    assert all(map(guess, range(allowed - 2)))
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(guess, range(allowed, allowed + 8))) <= 2


def test_no_secret_is_stored_as_it_is(signs_in, api, db):
    browser, _ = signs_in("ann")
    signs_in(PASSWORD)  # typed into the wrong box
    ada, key = api("ada"), {"Idempotency-Key": "k"}
    made = ada.post("/api/v1/tokens", json={"current_password": PASSWORD}, headers=key).json
    secrets = [PASSWORD, browser.get_cookie(COOKIE).value, made["token"]]
    secrets.append(ada.post("/api/v1/users", json={"name": "new"}, headers=key).json["url"].rpartition("/")[2])
    with db.read() as conn:
        stored = str([tuple(row) for table in metadata.sorted_tables for row in conn.execute(select(table))])
    assert "$argon2id$" in stored
    assert not [secret for secret in secrets if secret in stored]


def test_a_new_password_revokes_tokens_unless_they_are_kept(signs_in, api):
    (browser, _), script = signs_in("ann"), api("ann")
    browser.post("/account/password", data={"current_password": PASSWORD, **NEW})
    assert script.get("/api/v1/me").status_code == 401
