import pytest

from pipserver.accounts.events import list_events

pytestmark = pytest.mark.sqlite


@pytest.fixture
def settings(settings, request):
    return settings.but(allowed_hosts=("pip.test",), trusted_proxies=("127.0.0.0/30",), **getattr(request, "param", {}))


def test_only_our_own_host_names_are_answered(client):
    hosts = {
        "PIP.test:81": 200,
        "127.0.0.1:8000": 200,
        "[::1]:80": 200,
        "x.test": 400,
        "pip.test.x.test": 400,
        "[": 400,
    }
    for host, status in hosts.items():
        assert client.get("/sign-in", environ_overrides={"HTTP_HOST": host}).status_code == status, host


@pytest.mark.parametrize(
    ("peer", "forwarded", "believed"),
    [
        ("127.0.0.1", "127.9.9.9, 127.0.5.5, 127.0.0.2", "127.0.5.5"),
        ("127.0.7.7", "127.0.5.5", "127.0.7.7"),
        ("127.0.0.1", "127.0.5.5:50123, 127.0.0.2:443", "127.0.5.5"),
        ("127.0.0.1", "[2001:db8::7]:50123", "2001:db8::7"),
        ("127.0.0.1", "2001:db8::7", "2001:db8::7"),
        ("127.0.0.1", "nonsense", "127.0.0.1"),
    ],
)
def test_forwarded_addresses_are_believed_only_from_trusted_proxies(client, db, cast, peer, forwarded, believed):
    client.environ_base.update(REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)
    client.post("/sign-in", data={"name": "ann", "password": "wrong"})
    with db.read() as conn:
        assert list_events(conn, cast.ada, limit=1)[0][0].detail == f"from {believed}"


@pytest.mark.parametrize(
    ("settings", "peer", "secure"),
    [({}, "127.0.0.1", True), ({}, "127.0.7.7", False), ({"public_url": "https://pip.test"}, "127.0.7.7", True)],
    indirect=["settings"],
)
def test_cookies_are_secure_behind_tls(client, peer, secure):
    headers = client.get("/sign-in", headers={"X-Forwarded-Proto": "https"}, environ_base={"REMOTE_ADDR": peer}).headers
    cookie = headers["Set-Cookie"]
    assert [cookie.startswith("__Host-"), "; Secure" in cookie, "Strict-Transport-Security" in headers] == [secure] * 3
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
