import pytest

from pipserver.http import rates

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("sample_routes")]


@pytest.fixture
def settings(settings, monkeypatch):
    monkeypatch.setattr(rates, "WINDOW", 3600)
    return settings.but(requests_per_minute=5, anonymous_requests_per_minute=3)


def statuses(client, path, times, **options):
    return [client.get(path, **options).status_code for _ in range(times)]


def test_a_person_has_one_allowance_for_all_their_tokens_and_browsers_until_the_minute_ends(api, login, monkeypatch):
    assert statuses(login("sam"), "/sample", 3) + statuses(api("sam"), "/api/v1/sample/1", 3) == [200] * 5 + [429]
    refused = api("sam").get("/api/v1/sample/1")
    assert (refused.json["code"], "5 a minute" in refused.json["message"]) == (429, True)
    assert int(refused.headers["Retry-After"]) > 0
    assert statuses(api("ada"), "/api/v1/sample/1", 1) == [200]
    monkeypatch.setattr(rates, "WINDOW", 0)
    assert statuses(api("sam"), "/api/v1/sample/1", 1) == [200]


def test_a_strangers_flood_shuts_out_neither_people_at_that_address_nor_monitors(client, login):
    wrong_token = {"headers": {"Authorization": "Bearer wrong"}}
    assert statuses(client, "/api/v1/sample/1", 2, **wrong_token) + statuses(client, "/no", 2) == [401, 401, 404, 429]
    assert statuses(client, "/sign-in", 1) == [429]
    assert statuses(client, "/sign-in", 1, environ_base={"REMOTE_ADDR": "192.0.2.1"}) == [200]
    assert statuses(login("ann"), "/sample", 1) + statuses(client, "/healthz", 1) == [200, 200]


def test_the_addresses_of_one_ipv6_network_count_together(client):
    sent = [client.get("/sign-in", environ_base={"REMOTE_ADDR": f"2001:db8::{n}"}).status_code for n in range(4)]
    assert sent == [200, 200, 200, 429]


def test_a_form_sent_past_the_limit_is_kept(login):
    ann = login("ann")
    statuses(ann, "/sample", 5)
    answer = ann.post("/sample", data={"name": "Long thought"})
    assert (answer.status_code, "Long thought" in answer.text) == (429, True)
