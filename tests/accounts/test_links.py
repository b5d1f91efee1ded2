from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from pipserver.accounts.credentials import Credential
from pipserver.accounts.links import first_admin_link, invite, redeem
from pipserver.accounts.people import add_people
from pipserver.accounts.users import find_user, set_active, set_role
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials
from pipserver.errors import NotFound
from tests.support.clients import PASSWORD, credential

CHOSEN = {"password": PASSWORD, "password_again": PASSWORD}
SPACED_OR_COMMON = ["a" + " " * 11 + "b", "xq7" + "\u3000" * 9 + "z#k", "Xantria10315", "friend  of emily"]


def invitation(db, actor, name="new"):
    with db.write() as conn:
        return invite(conn, actor, name).path


def test_the_first_link_creates_one_admin_and_then_there_are_no_more(db, client):
    first, second = first_admin_link(db), first_admin_link(db)
    assert client.post(first, data={"name": "Root", **CHOSEN}).status_code == 302
    assert client.get("/admin").status_code == 200
    assert [client.post(link, data={"name": "x", **CHOSEN}).status_code for link in (first, second)] == [404, 404]
    assert first_admin_link(db) is None


def test_the_first_link_dies_once_an_admin_has_come_another_way(db, client, run):
    link = first_admin_link(db)
    client.post(run("user", "add", "root", "--role", "admin").stdout.strip().partition(":8000")[2], data=CHOSEN)
    assert client.get(link).status_code == 404


@pytest.mark.sqlite
def test_a_refused_password_does_not_spend_the_link(db, cast, client):
    link = invitation(db, cast.sam, "Wilhelmina Oakes")
    for weak in [
        "short one",
        "password1234",
        "a" * 40,
        "qwertyuiop123",
        "wilhelmina oakes",
        "x7" * 200,
        *SPACED_OR_COMMON,
    ]:
        answer = client.post(link, data={"password": weak, "password_again": weak})
        assert (answer.status_code, weak in answer.text) == (422, False)
    assert client.post(link, data={**CHOSEN, "password_again": "other"}).status_code == 422
    assert client.post(link, data={**CHOSEN, "name": "ada"}).status_code == 302
    assert "signed in as Wilhelmina Oakes" in client.get("/account").text


def test_a_link_works_once_even_when_raced(db, cast):
    secret = invitation(db, cast.ada).rpartition("/")[2]
    with ThreadPoolExecutor(4) as pool:
        outcomes = [pool.submit(redeem, db, secret, PASSWORD) for _ in range(4)]
    assert sorted(isinstance(outcome.exception(), NotFound) for outcome in outcomes) == [False, True, True, True]


@pytest.mark.parametrize(
    "change",
    [
        lambda conn, ada: conn.execute(update(credentials).values(expires=now())),
        lambda conn, ada: invite(conn, ada, "new"),
        lambda conn, ada: set_role(conn, ada, "new", ada.role),
        lambda conn, ada: set_active(conn, ada, "new", False),
        lambda conn, ada: set_active(conn, ada, "sam", False),
    ],
    ids=["expired", "replaced", "promoted", "deactivated", "its maker deactivated"],
)
@pytest.mark.sqlite
def test_a_link_does_not_outlast_the_state_it_was_made_in(db, cast, client, change):
    link = invitation(db, cast.sam)
    assert client.get(link).status_code == 200
    with db.write() as conn:
        change(conn, cast.ada)
    assert client.post(link, data=CHOSEN).status_code == 404


def test_a_supervisor_invites_new_analysts_and_can_become_nobody_else(db, api):
    with db.write() as conn:
        add_people(conn, ["imported"])
    sam = api("sam")
    asked = [{"name": "new"}, {"name": "new"}, {"name": "Imported"}, {"name": "ada"}, {"name": "x", "role": "admin"}]
    assert [sam.post("/api/v1/users", json=body).status_code for body in asked] == [201, 201, 422, 422, 403]


def test_a_reset_ends_logins_and_lifts_a_block(signs_in, login, db, api, client):
    old = login("ann")
    for _ in range(5):
        signs_in("ann", "wrong")
    with db.read() as conn:
        ann = find_user(conn, "ann")
    assert client.post(api("ada").post(f"/api/v1/users/{ann.id}/link").json["url"], data=CHOSEN).status_code == 302
    assert old.get("/account").status_code == 302
    assert signs_in("ann")[1].status_code == 302


@pytest.mark.sqlite
def test_one_kind_of_secret_never_serves_as_another(db, cast, client):
    token = credential(db, Credential.TOKEN, "ann")
    link = invitation(db, cast.ada).rpartition("/")[2]
    assert client.get(f"/welcome/{token}").status_code == 404
    assert client.get("/api/v1/me", headers={"Authorization": f"Bearer {link}"}).status_code == 401
    client.set_cookie("pipserver", token)
    assert client.get("/account").status_code == 302


def test_a_supervisor_replaces_only_a_link_that_nobody_but_they_have_made(db, cast, login, client):
    first = invitation(db, cast.sam)
    assert "Make a new link" in login("sam").get("/invite").text
    assert login("otto").post("/invite", data={"name": "new"}).status_code == 422
    second = invitation(db, cast.sam)
    assert [client.get(link).status_code for link in (first, second)] == [404, 200]
    invitation(db, cast.ada)
    assert login("sam").post("/invite", data={"name": "new"}).status_code == 422


def test_inviting_someone_again_takes_no_rights_away(db, login, api):
    ada = login("ada")
    ada.post("/invite", data={"name": "new", "role": "supervisor"})
    assert "role of supervisor" in ada.post("/invite", data={"name": "new", "role": "analyst"}).text
    assert api("ada").post("/api/v1/users", json={"name": "new", "role": "analyst"}).status_code == 422
    with db.read() as conn:
        assert find_user(conn, "new").role == "supervisor"


@pytest.mark.sqlite
@pytest.mark.usefixtures("signs_in")
@pytest.mark.parametrize(
    "name",
    [
        *(f"a{unseen}nn" for unseen in "\u200b\u200d\u2060\xad\ufeff\u3164\U000e0041"),
        "\u202eann",
        "\u0430nn",
        "\uff41nn",
        "\u0391\u039d\u039d",
        "(s\u0435rver)",
        "\u200b",
    ],
    ids=ascii,
)
def test_nobody_new_looks_like_someone_known_or_like_nobody(api, name):
    assert api("ada").post("/api/v1/users", json={"name": name}).status_code == 422


@pytest.mark.sqlite
def test_a_new_name_loses_invisible_characters_but_keeps_those_that_spell_it(api):
    persian = "علی\u200cرضا"
    for given, stored in [("\ufeffzoe\u200b", "zoe"), (persian, persian), ("Анна", "Анна"), ("zoé", "zoé")]:
        assert api("ada").post("/api/v1/users", json={"name": given}).json["name"] == stored


def test_a_stored_name_with_an_invisible_character_still_signs_in_as_itself(db, cast, client, signs_in):
    with db.write() as conn:
        add_people(conn, ["ann\u200b"])
    client.post(invitation(db, cast.ada, "ann\u200b"), data=CHOSEN)
    assert "signed in as ann\u200b," in signs_in("ann\u200b")[0].get("/account").text
    assert "signed in as ann," in signs_in("ann")[0].get("/account").text
