"""Against a real OpenID Connect provider, which each test starts on loopback."""

import threading
from urllib.parse import parse_qs, urlencode, urlsplit

import flask
import oidc_provider_mock
import pytest
import requests
from joserfc.jwk import KeySet, RSAKey
from playwright.sync_api import expect
from werkzeug.serving import make_server

from pipserver.accounts import provider as protocol
from pipserver.accounts.links import invite, reset_link
from pipserver.accounts.people import add_people
from pipserver.accounts.users import find_user, set_active
from tests.support.browser import QuietHandler
from tests.support.clients import PASSWORD
from tests.support.walking import Page, everything_stored

# The provider, not pipserver, uses parts of Authlib that are deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class Provider:
    def __init__(self):
        self.app, self.instead = oidc_provider_mock.app(require_nonce=True), {}
        self.app.before_request(lambda: self.instead.get(flask.request.path, lambda: None)())
        self.server = make_server("127.0.0.1", 0, self.app, threaded=True, request_handler=QuietHandler)
        self.url = f"http://127.0.0.1:{self.server.port}"

    def knows(self, subject, name, *groups):
        claims = {"preferred_username": name, "realm": {"groups": list(groups)}}
        requests.put(f"{self.url}/users/{subject}", json=claims, timeout=5).raise_for_status()

    def answer(self, address, **form):
        """Where the provider sends the browser back to."""
        return requests.post(address, data=form, allow_redirects=False, timeout=5).headers["Location"]


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # the provider insists on TLS otherwise
    provider = Provider()
    thread = threading.Thread(target=provider.server.serve_forever, args=[0.01])
    thread.start()
    provider.knows("1", "zoe", "staff")
    yield provider
    provider.server.shutdown()
    thread.join()


@pytest.fixture
def settings(settings, provider):
    return settings.but(
        oidc_issuer=provider.url,
        oidc_client_id="pipserver",
        oidc_client_secret="shared",
        oidc_groups_claim="realm.groups",
        oidc_admin_groups=("it",),
        oidc_supervisor_groups=("leads",),
        oidc_analyst_groups=("staff",),
    )


@pytest.fixture
def arrives(app, provider):
    """Signs in at the provider as a subject. Returns the browser, and the answer to its return."""

    def visit(subject, browser=None, start=None):
        browser = browser or app.test_client()
        start = start or browser.get("/sign-in/sso?next=/account")
        address = start.location or next(link for link in Page("/", start).links if link.startswith(provider.url))
        return browser, browser.get(provider.answer(address, sub=subject))

    return visit


def who(browser):
    page = browser.get("/account")
    return page.text.partition("signed in as ")[2].partition(".")[0] if page.status_code == 200 else None


def test_the_subject_finds_the_account_and_the_groups_give_the_role(provider, arrives):
    browser, answer = arrives("1")
    assert (answer.location, who(browser)) == ("/account", "zoe, with the role of analyst")
    provider.knows("1", "renamed", "staff", "it")
    assert who(arrives("1")[0]) == "zoe, with the role of admin"
    provider.knows("1", "zoe", "leads")
    assert who(arrives("1")[0]) == "zoe, with the role of supervisor"


def test_leaving_the_groups_or_being_deactivated_closes_the_door(provider, arrives, db, cast, api):
    (earlier, _), script = arrives("1"), api("zoe")
    provider.knows("1", "zoe", "visitors")
    browser, answer = arrives("1")
    assert (answer.status_code, who(browser), who(earlier)) == (403, None, None)
    assert script.get("/api/v1/me").status_code == 401
    provider.knows("1", "zoe", "staff")
    with db.write() as conn:
        set_active(conn, cast.ada, "zoe", False)
    assert "deactivated" in arrives("1")[1].text


@pytest.mark.sqlite
@pytest.mark.parametrize("name", ["ada", "ADA", "a\u200bda", "\u0430da", "(server)", "x" * 300], ids=ascii)
def test_a_name_alone_gives_nobody_an_account_that_exists(provider, arrives, db, cast, name):
    provider.knows("2", name, "it")
    before = everything_stored(db)
    browser, answer = arrives("2")
    assert (answer.status_code, who(browser), everything_stored(db)) == (409, None, before)


def test_a_link_gives_an_imported_analyst_their_account_once(provider, arrives, db, cast, client):
    with db.write() as conn:
        add_people(conn, ["Zoe Lane"])
        link = invite(conn, cast.ada, "Zoe Lane").path
    arrives("1", client, client.post(link, data={"single_sign_on": "yes"}))
    assert who(client) == who(arrives("1")[0]) == "Zoe Lane, with the role of analyst"
    assert client.get(link).status_code == 404
    with db.write() as conn:
        other = invite(conn, cast.ada, "other").path
    assert arrives("1", client, client.post(other, data={"single_sign_on": "yes"}))[1].status_code == 409
    assert client.get(other).status_code == 200


def test_an_account_has_a_password_or_an_identity_and_never_both(arrives, signs_in, db, cast, client):
    ann, _ = signs_in("ann")
    assert ann.post("/account/single-sign-on", data={"current_password": "wrong"}).status_code == 422
    arrives("1", ann, ann.post("/account/single-sign-on", data={"current_password": PASSWORD}))
    assert who(ann) == who(arrives("1")[0]) == "ann, with the role of analyst"
    assert who(signs_in("ann")[0]) is None
    with db.write() as conn:
        link = reset_link(conn, cast.ada, "ann").path
    client.post(link, data={"password": PASSWORD, "password_again": PASSWORD})
    assert who(arrives("1")[0]).startswith("zoe")


@pytest.mark.sqlite
def test_a_token_needs_the_same_person_to_sign_in_afresh(provider, arrives):
    provider.knows("2", "yan", "staff")
    zoe, _ = arrives("1")
    for subject, status in [("2", 422), ("1", 200)]:
        start = zoe.get("/sign-in/sso?confirm=yes")
        assert "prompt=login" in start.location
        arrives(subject, zoe, start)
        assert zoe.post("/account/tokens", data={"days": 1}).status_code == status


@pytest.mark.sqlite
def test_a_provider_that_only_remembered_the_person_confirms_nothing(arrives, monkeypatch):
    monkeypatch.setattr("oidc_provider_mock._storage.AuthorizationCode.get_auth_time", lambda code: 1_700_000_000)
    zoe, _ = arrives("1")
    assert "not asked to sign in again" in arrives("1", zoe, zoe.get("/sign-in/sso?confirm=yes"))[1].text
    assert zoe.post("/account/tokens", data={"days": 1}).status_code == 422


@pytest.mark.sqlite
def test_passwords_can_be_turned_off(app, arrives, signs_in, db, cast, client):
    app.extensions["settings"].password_sign_in = False
    with db.write() as conn:
        link = invite(conn, cast.ada, "new").path
    assert signs_in("ann")[1].status_code == 403
    assert client.post(link, data={"password": PASSWORD, "password_again": PASSWORD}).status_code == 403
    assert 'type="password"' not in client.get("/sign-in").text + client.get(link).text
    assert who(arrives("1")[0])


@pytest.mark.sqlite
def test_an_answer_counts_once_and_only_in_the_browser_that_asked(provider, app, client):
    back, other = provider.answer(client.get("/sign-in/sso").location, sub="1"), app.test_client()
    assert other.get(back).status_code == 403
    other.get("/sign-in/sso")
    assert (other.get(back).status_code, who(other)) == (403, None)
    assert [client.get(back).status_code, client.get(back).status_code] == [302, 403]


@pytest.mark.sqlite
def test_a_token_made_for_another_attempt_is_refused(provider, client):
    address = urlsplit(client.get("/sign-in/sso").location)
    query = urlencode(parse_qs(address.query) | {"nonce": "another"}, doseq=True)
    answer = client.get(provider.answer(address._replace(query=query).geturl(), sub="1"))
    assert (answer.status_code, who(client)) == (403, None)


@pytest.mark.sqlite
def test_the_provider_may_refuse(provider, client):
    answer = client.get(provider.answer(client.get("/sign-in/sso").location, action="deny"))
    assert (answer.status_code, "You were not signed in" in answer.text, who(client)) == (403, True, None)


def described_as(issuer):
    paths = {"token_endpoint": "oauth2/token", "jwks_uri": "jwks"}
    return {"issuer": issuer} | {name: flask.request.host_url + path for name, path in paths.items()}


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("path", "instead", "status"),
    [
        ("/oauth2/token", lambda: ("down", 500), 503),
        ("/oauth2/token", lambda: "<html>", 403),
        ("/oauth2/token", lambda: ({"error": "invalid_client"}, 401), 403),
        ("/oauth2/token", lambda: {"access_token": "x", "token_type": "Bearer"}, 403),
        ("/oauth2/token", lambda: [], 403),
        ("/jwks", lambda: KeySet([RSAKey.generate_key(2048)]).as_dict(), 403),
        ("/.well-known/openid-configuration", lambda: described_as("http://127.0.0.1/another"), 403),
        ("/.well-known/openid-configuration", lambda: described_as(flask.request.host_url), 403),
    ],
    ids=["fails", "not JSON", "wrong secret", "no ID token", "a list", "other keys", "other issuer", "other iss"],
)
def test_a_provider_that_fails_signs_nobody_in(provider, client, db, path, instead, status):
    back = provider.answer(client.get("/sign-in/sso").location, sub="1")
    provider.instead[path] = instead
    assert (client.get(back).status_code, who(client)) == (status, None)
    with db.read() as conn:
        assert find_user(conn, "zoe") is None


@pytest.mark.sqlite
@pytest.mark.parametrize("path", ["/.well-known/openid-configuration", "/oauth2/token"])
def test_a_provider_that_hangs_is_given_up_on(provider, client, signs_in, monkeypatch, path):
    back, over = provider.answer(client.get("/sign-in/sso").location, sub="1"), threading.Event()
    monkeypatch.setattr(protocol, "PATIENCE", 0.3)
    provider.instead[path] = lambda: (over.wait(30), "")[1]
    answer = client.get(back)
    over.set()
    assert (answer.status_code, "is not answering" in answer.text) == (503, True)
    assert who(signs_in("ann")[0])


@pytest.mark.sqlite
def test_a_real_browser_signs_in_and_makes_a_token(provider, browser, live_server):
    # The provider's own form loads styles from the internet, so it answers at once instead.
    provider.instead["/oauth2/authorize"] = lambda: (
        flask.redirect(provider.answer(flask.request.url, sub="1")) if flask.request.method == "GET" else None
    )
    with browser.new_context(base_url=live_server) as context:
        page = context.new_page()
        page.goto("/account/tokens")
        page.get_by_role("link", name="Sign in with your organisation").click()
        page.get_by_role("link", name="First confirm that it is you").click()
        page.get_by_role("button", name="Make the token").click()
        expect(page.locator("#secret")).to_contain_text("pip_")
