import json

import pytest
from sqlalchemy import update

from pipserver.accounts.people import add_people
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials
from tests.support.clients import PASSWORD
from tests.support.scenarios import Case


def account_of(admin, name):
    [found] = admin.get("/api/v1/users", query_string={"q": name}).json["items"]
    return f"/api/v1/users/{found['id']}"


def status_with(client, token):
    return client.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"}).status_code


def test_deactivation_ends_logins_and_tokens_for_good(api, login):
    ada, browser, script = api("ada"), login("ann"), api("ann")
    for active, status in [(False, "deactivated"), (True, "no login")]:
        assert ada.patch(account_of(ada, "ann"), json={"active": active}).json["status"] == status
        assert (browser.get("/account").status_code, script.get("/api/v1/me").status_code) == (302, 401)


def test_a_new_role_holds_at_once_and_is_logged(api):
    ada, sam = api("ada"), api("sam")
    ada.patch(account_of(ada, "sam"), json={"role": "analyst"})
    assert sam.post("/api/v1/users", json={"name": "new"}).status_code == 403
    [entry] = ada.get("/api/v1/account-events?subject=sam").json["items"]
    assert (entry["event"], entry["actor"], entry["detail"]) == ("role_changed", "ada", "from supervisor to analyst")


def test_an_admin_cannot_take_away_their_own_rights(api):
    ada = api("ada")
    for change in [{"active": False}, {"role": "analyst"}]:
        assert ada.patch(account_of(ada, "ada"), json=change).status_code == 409


@pytest.mark.usefixtures("signs_in")
def test_a_token_is_seen_and_revoked_by_its_owner_or_an_admin_only(api, client):
    ann, sam, ada = api("ann"), api("sam"), api("ada")
    for revoker in (ann, ada):
        made = ann.post("/api/v1/tokens", json={"label": "nightly", "days": 2, "current_password": PASSWORD}).json
        assert now(hours=47) < made["expires"] < now(hours=49)
        assert "nightly" not in sam.get("/api/v1/tokens").text
        assert sam.get("/api/v1/tokens?everyone=true").status_code == 403
        assert "nightly" in ada.get("/api/v1/tokens?everyone=true").text
        assert sam.delete(f"/api/v1/tokens/{made['id']}").status_code == 404
        assert status_with(client, made["token"]) == 200
        assert revoker.delete(f"/api/v1/tokens/{made['id']}").status_code == 204
        assert status_with(client, made["token"]) == 401


def test_a_token_expires(api, db):
    ann = api("ann")
    with db.write() as conn:
        conn.execute(update(credentials).values(expires=now()))
    assert ann.get("/api/v1/me").status_code == 401


def test_user_add_gives_an_imported_analyst_the_login(run, db):
    with db.write() as conn:
        add_people(conn, ["Ann Lee"])
    added = run("user", "add", "ann lee", "--role", "supervisor", env={"PIPSERVER_PUBLIC_URL": "https://pip.test/"})
    assert added.stdout.startswith("https://pip.test/welcome/")
    listed = json.loads(run("user", "list", "--json").stdout)
    assert listed == [{"name": "Ann Lee", "role": "supervisor", "status": "invited"}]


def test_token_create_prints_only_a_token_that_works_until_revoked(run, cast, client):
    made = run("token", "create", "ann")
    assert (made.stderr, status_with(client, made.stdout.strip())) == ("", 200)
    [listed] = json.loads(run("token", "list", "ANN", "--json").stdout)
    assert run("token", "revoke", listed["id"]).exit_code == 0
    assert status_with(client, made.stdout.strip()) == 401
    assert "token_revoked" in run("user", "events", "ann").stdout


@pytest.mark.sqlite
@pytest.mark.usefixtures("signs_in")
def test_commands_name_the_cause_of_a_refusal(run):
    assert run("user", "deactivate", "bob").exit_code == 0
    refused = {
        "token create zed": "Nobody is called",
        "token create bob": "deactivated",
        "token create ann --days 0": "days",
        "token revoke 99": "no such token",
        "user add ann --role admin": "already has an account",
        "user add (server)": "kept for the trail",
        "user reset bob": "deactivated",
    }
    for command, cause in refused.items():
        result = run(*command.split())
        assert (result.exit_code, result.stdout, cause in result.stderr) == (1, "", True), command


@pytest.mark.usefixtures("signs_in")
def test_a_token_needs_the_password_and_lasts_a_year_at_most(api, login):
    script, browser = api("ann"), login("ann")
    for password, days in [("", 1), ("wrong", 1), (PASSWORD, 366)]:
        asked = {"current_password": password, "days": days}
        assert script.post("/api/v1/tokens", json=asked).status_code == 422
        assert browser.post("/account/tokens", data=asked).status_code == 422
    assert script.get("/api/v1/tokens").json["total"] == 1
    assert script.post("/api/v1/tokens", json={"current_password": PASSWORD, "days": 365}).status_code == 201


@pytest.mark.sqlite
def test_an_admin_is_told_when_a_scenario_loses_its_last_supervisor(db, cast, api, login, run):
    name = Case(db).now.name
    assert f"“{name}” now has no working supervisor" in run("user", "role", "sam", "analyst").stderr
    run("user", "role", "sam", "supervisor")
    page = account_of(api("ada"), "sam").replace("/api/v1/users", "/admin/people")
    assert "no working supervisor" not in login("ada").get(page).text
    assert "no working supervisor" in login("ada").post(page, data={"active": "no"}, follow_redirects=True).text
