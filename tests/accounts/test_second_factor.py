import re
import time
from concurrent.futures import ThreadPoolExecutor

import pyotp
import pytest

from pipserver.accounts.links import reset_link
from pipserver.accounts.second_factor import new_key
from pipserver.accounts.users import find_user
from tests.support.clients import PASSWORD

PAGE = "/account/second-factor"


def is_in(browser):
    return browser.get("/account").status_code == 200


def next_code(key):
    """The code of the next half minute, since setting up has spent the present one."""
    return pyotp.TOTP(key).at(time.time() + 30)


def recovery_codes(answer):
    return re.findall(r"(?:[a-z2-7]{4}-){5}[a-z2-7]{4}", answer.text)


def gives(browser, code, **fields):
    return browser.post("/sign-in/code", data={"code": code, **fields})


@pytest.fixture
def set_up(signs_in):
    def for_person(name):
        browser, key = signs_in(name)[0], new_key()
        answer = browser.post(PAGE, data={"key": key, "code": pyotp.TOTP(key).now(), "current_password": PASSWORD})
        return browser, key, recovery_codes(answer)

    return for_person


def test_setting_up_needs_the_password_and_a_code_from_the_app(signs_in):
    browser, key = signs_in("ann")[0], new_key()
    for password, code in [("wrong", pyotp.TOTP(key).now()), (PASSWORD, pyotp.TOTP(key).at(0))]:
        answer = browser.post(PAGE, data={"key": key, "code": code, "current_password": password})
        assert (answer.status_code, key in answer.text) == (422, True)
    assert is_in(signs_in("ann")[0])


def test_the_password_alone_opens_nothing_and_a_code_works_once(signs_in, set_up):
    earlier = signs_in("ann")[0]
    _, key, _ = set_up("ann")
    browsers, code = [signs_in("ann")[0] for _ in range(3)], next_code(key)
    assert not any(map(is_in, [earlier, *browsers]))
    assert gives(browsers[0], pyotp.TOTP(key).at(time.time() + 120)).status_code == 422
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda browser: gives(browser, code, next="/account"), browsers))
    assert [answer.location for answer in answers if answer.location] == ["/account"]
    assert sorted(map(is_in, browsers)) == [False, False, True]


def test_a_recovery_code_works_once_and_only_for_its_owner_until_it_is_replaced(signs_in, set_up):
    def opens(code):
        browser = signs_in("ann")[0]
        gives(browser, code)
        return is_in(browser)

    (ann, _, codes), (_, _, bobs) = set_up("ann"), set_up("bob")
    assert [opens(code) for code in (codes[0].upper(), codes[0], bobs[0])] == [True, False, False]
    assert "9 recovery codes left" in ann.get(PAGE).text
    renewal = {"current_password": PASSWORD, "once": "x"}
    new = recovery_codes(ann.post(PAGE, data=renewal))
    assert [opens(codes[1]), opens(new[1])] == [False, True]
    assert recovery_codes(ann.post(PAGE, data=renewal)) == new  # a reload
    assert not opens(new[1])


def test_knowing_the_password_buys_no_more_guesses_and_no_new_key(signs_in, set_up):
    _, key, _ = set_up("ann")
    assert [gives(signs_in("ann")[0], "x").status_code for _ in range(6)] == [422] * 5 + [429]
    browser, other = signs_in("ann")[0], new_key()
    assert gives(browser, next_code(key)).status_code == 429
    assert gives(browser, pyotp.TOTP(other).now(), key=other).status_code == 403


def test_a_reset_link_does_not_get_round_it(db, cast, client, set_up):
    _, key, _ = set_up("ann")
    with db.write() as conn:
        link = reset_link(conn, cast.ada, "ann").path
    client.post(link, data={"password": PASSWORD, "password_again": PASSWORD})
    assert not is_in(client)
    gives(client, next_code(key))
    assert is_in(client)


def test_requiring_it_signs_out_those_who_lack_it_now_or_on_promotion(signs_in, set_up, api, run):
    def require():
        return api("ada").put("/api/v1/sign-in-policy", json={"second_factor": "supervisors"}).status_code

    sam, ann = signs_in("sam")[0], signs_in("ann")[0]
    assert require() == 409
    ada, _, _ = set_up("ada")
    assert require() == 200
    assert [is_in(ada), is_in(sam), is_in(ann)] == [True, False, True]
    run("user", "role", "ann", "supervisor")
    assert not is_in(ann)
    (sam, answer), key = signs_in("sam"), new_key()
    assert "Set up a second factor" in answer.text and not is_in(sam)
    assert len(recovery_codes(gives(sam, pyotp.TOTP(key).now(), key=key))) == 10
    assert is_in(sam)
    assert run("user", "require-second-factor", "nobody").exit_code == 0
    assert is_in(signs_in("ann")[0])


def test_its_owner_removes_it_with_the_password_and_an_admin_when_it_is_lost(db, signs_in, set_up, api, run):
    ann, bob, sam = (set_up(name)[0] for name in ("ann", "bob", "sam"))
    assert ann.post(PAGE, data={"remove": "yes"}).status_code == 422
    ann.post(PAGE, data={"remove": "yes", "current_password": PASSWORD})
    with db.read() as conn:
        api("ada").delete(f"/api/v1/users/{find_user(conn, 'bob').id}/second-factor")
    run("user", "remove-second-factor", "sam")
    assert [is_in(ann), is_in(bob), is_in(sam)] == [True, False, False]
    assert all(is_in(signs_in(name)[0]) for name in ("ann", "bob", "sam"))
